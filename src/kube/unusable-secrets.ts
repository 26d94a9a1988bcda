import { objectAt, objectsAt, stringAt, type JsonObject } from "../lib/json.js";
import { objectKey, type KubeObject } from "./object.js";

const name = "([a-z0-9][a-z0-9.-]*)";

/** How Envoy Gateway words it, in validate.go, tls.go and backendtlspolicy.go of internal/gatewayapi. */
const missing = new RegExp(`secret ${name}/${name} does not exist`, "gi");
const missingCa = new RegExp(`secret ${name} not found in namespace ${name}`, "gi");
const invalidCertificate = new RegExp(`${name}/${name} must (?:contain|be of type)`, "g");

function secretsNamedBy(condition: JsonObject): string[] {
  if (condition.status !== "False") return [];
  const message = stringAt(condition, "message") ?? "";
  const aboutCertificate = stringAt(condition, "reason")?.endsWith("InvalidCertificateRef");
  const qualified = [...message.matchAll(missing), ...(aboutCertificate ? message.matchAll(invalidCertificate) : [])];
  return [
    ...qualified.map(([, namespace, secret = ""]) => [namespace, secret]),
    ...[...message.matchAll(missingCa)].map(([, secret = "", namespace]) => [namespace, secret]),
  ].map(([namespace, secret = ""]) => objectKey("Secret", namespace?.replace(/\.$/, ""), secret));
}

/** The conditions, anywhere in an object's status, in which the real controller says that it cannot use a Secret. */
export function secretConditionsOf(object: KubeObject): JsonObject[] {
  const status = objectAt(object, "status");
  if (!status) return [];
  return [status, ...["listeners", "parents", "ancestors"].flatMap((list) => objectsAt(status, list))]
    .flatMap((entry) => objectsAt(entry, "conditions"))
    .filter((condition) => secretsNamedBy(condition).length > 0);
}

/** The keys of the Secrets that are missing, or hold no valid certificate. patchwarden reads no Secret in a cluster. */
export const unusableSecretsOf = (object: KubeObject): string[] =>
  [...new Set(secretConditionsOf(object).flatMap(secretsNamedBy))].sort();
