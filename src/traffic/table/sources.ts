import type { Path } from "../../lib/json.js";
import type { ProtectionKind } from "./types.js";

/** The kind of object, and the field of its spec, by which Envoy Gateway is asked for each protection. */
export const protectionSources: Readonly<Record<ProtectionKind, { readonly kind: string; readonly field: Path }>> = {
  tls: { kind: "Gateway", field: ["listeners"] },
  "client-certificate": { kind: "ClientTrafficPolicy", field: ["tls", "clientValidation"] },
  jwt: { kind: "SecurityPolicy", field: ["jwt"] },
  oidc: { kind: "SecurityPolicy", field: ["oidc"] },
  "basic-auth": { kind: "SecurityPolicy", field: ["basicAuth"] },
  "api-key": { kind: "SecurityPolicy", field: ["apiKeyAuth"] },
  "ext-auth": { kind: "SecurityPolicy", field: ["extAuth"] },
  rbac: { kind: "SecurityPolicy", field: ["authorization"] },
  "local-rate-limit": { kind: "BackendTrafficPolicy", field: ["rateLimit", "local"] },
  "global-rate-limit": { kind: "BackendTrafficPolicy", field: ["rateLimit", "global"] },
};
