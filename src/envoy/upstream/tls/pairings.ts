import { objectAt, stringAt, type JsonObject, type Path } from "../../../lib/json.js";
import { quoted } from "../../../lib/text.js";
import type { ResourceChange, Snapshot } from "../../../xds/snapshot.js";
import { walk } from "../../../xds/walk.js";
import type { ResourceFault } from "../../across.js";
import { has, selectMessages } from "../../compose.js";
import { deferred } from "../../deferred.js";
import { notesOn, type InspectContext } from "../../inspect.js";
import type { Fault } from "../../rule.js";
import { isInert } from "../../slots.js";
import { isNoSequence, isReal } from "./certificates.js";
import { trustFix } from "./contexts.js";
import { unanchoredSettings } from "./validation.js";

const users = ["Listener", "Cluster"] as const;

/** What a TLS context and the Secrets that it takes from Envoy Gateway have wrong together. */
export function secretPairings(
  changes: readonly ResourceChange[],
  config: Snapshot,
  context: InspectContext,
): ResourceFault[] {
  const { schema, budget } = context;
  const secretsChanged = changes.some(({ type }) => type === "Secret");
  const faults: ResourceFault[] = [];
  for (const type of users) {
    const resources = secretsChanged
      ? config.all(type).map((after) => ({ after, before: undefined }))
      : changes.filter((change) => change.type === type);
    for (const { after, before } of resources) {
      if (!after) continue;
      const name = stringAt(after, "name") ?? "";
      walk(after, schema.resource(type), { schema, budget, previous: before }, ({ node, message, path, field }) => {
        if (message.name === "HttpConnectionManager" || isInert(field)) return false;
        if (message.name !== "UpstreamTlsContext" && message.name !== "DownstreamTlsContext") return true;
        const staples = message.name === "DownstreamTlsContext" ? stapleFaults(node, config) : [];
        for (const fault of [...pairingFaults(node, config), ...staples, ...defaultsFaults(node, config, context)])
          faults.push({ ...fault, type, name, path: [...path, ...fault.path] });
        return false;
      });
    }
  }
  return faults;
}

function* secretsAt(
  tlsContext: JsonObject,
  pattern: string,
  config: Snapshot,
): Generator<{ name: string; secret: JsonObject; path: Path }> {
  for (const { value, path } of selectMessages(tlsContext, pattern)) {
    const name = stringAt(value, "name") ?? "";
    const secret = has(value, "sds_config.ads") ? config.get("Secret", name) : undefined;
    if (secret) yield { name: quoted(name), secret, path };
  }
}

/** Envoy builds a combined context's defaults only when it has the secret to merge them with, whose own CA or CRL wins. */
function defaultsFaults(tlsContext: JsonObject, config: Snapshot, context: InspectContext): Fault[] {
  const path = ["common_tls_context", "combined_validation_context", "default_validation_context"];
  const defaults = objectAt(tlsContext, ...path);
  if (!defaults) return [];
  const [secret] = secretsAt(
    tlsContext,
    "common_tls_context.combined_validation_context.validation_context_sds_secret_config",
    config,
  );
  const type = context.schema.message("envoy.extensions.transport_sockets.tls.v3.CertificateValidationContext");
  return notesOn(defaults, type, context)
    .filter(
      ({ stage, path: [field = ""] }) => stage === "build" && !objectAt(secret?.secret, "validation_context", field),
    )
    .map(({ code, path: inner, cause, fix }) => ({ code, path: [...path, ...inner], cause, fix }))
    .map((fault) => (secret?.secret.validation_context ? fault : deferred(fault, "its secret arrives")));
}

/** Only a server parses the OCSP response of a certificate. */
const stapleFaults = (tlsContext: JsonObject, config: Snapshot): Fault[] =>
  [...secretsAt(tlsContext, "common_tls_context.tls_certificate_sds_secret_configs.*", config)]
    .filter(({ secret }) => isNoSequence(objectAt(secret, "tls_certificate", "ocsp_staple")))
    .map(({ name, path }) => ({
      code: "PW251",
      path,
      cause: `the ocsp_staple of the secret ${name} is not an OCSP response`,
      fix: "give the response in DER",
    }));

function* pairingFaults(tlsContext: JsonObject, config: Snapshot): Generator<Fault> {
  for (const { name, secret, path } of secretsAt(
    tlsContext,
    "common_tls_context.tls_certificate_sds_secret_configs.*",
    config,
  )) {
    if (!secret.tls_certificate)
      yield {
        code: "PW251",
        path,
        cause: `the secret ${name} holds no certificate`,
        fix: "name a tls_certificate secret",
      };
    const certificate = objectAt(secret, "tls_certificate");
    if (
      tlsContext.ocsp_staple_policy === "MUST_STAPLE" &&
      isReal(certificate?.certificate_chain) &&
      !certificate?.ocsp_staple
    )
      yield {
        code: "PW216",
        path: ["ocsp_staple_policy"],
        cause: `MUST_STAPLE needs an OCSP response, and the secret ${name} has none`,
        fix: "add tls.ocsp-staple to the Secret, or relax ocsp_staple_policy",
      };
  }
  const defaults = objectAt(
    tlsContext,
    "common_tls_context",
    "combined_validation_context",
    "default_validation_context",
  );
  const holder = defaults ? "common_tls_context.combined_validation_context" : "common_tls_context";
  for (const { name, secret, path } of secretsAt(
    tlsContext,
    `${holder}.validation_context_sds_secret_config`,
    config,
  )) {
    for (const setting of unanchoredSettings(
      [defaults ?? {}, objectAt(secret, "validation_context") ?? {}],
      tlsContext,
    ))
      yield {
        code: "PW252",
        path,
        cause: `${setting} is set, and the secret ${name} has no trusted CA`,
        fix: trustFix,
      };
  }
}
