import { createHash } from "node:crypto";
import { qualifiedName, type KubeObject } from "../../../kube/object.js";
import { certificate, emptyRevocationList, fixedKeyPair, renamed, unsigned } from "../../../lib/certificate.js";
import { standIn } from "../../../lib/stand-in.js";
import { madeUp } from "../kinds.js";

/** How the objects of a view use one Secret. */
export interface SecretUse {
  readonly namespace: string;
  readonly name: string;
  /** Every key of such a Secret becomes a client, so it cannot have the usual ones. */
  readonly onlyApiKeys?: boolean;
  /** Keys that references pick by name. */
  readonly keys?: readonly string[];
}

const sha256 = (text: string): Buffer => createHash("sha256").update(text).digest();
const base64 = (text: string): string => Buffer.from(text).toString("base64");

const keyPair = fixedKeyPair(standIn);

const idOf = (name: string): string => `${standIn}-${sha256(name).toString("hex", 0, 8)}`;
const templateId = idOf("");
const certificateTemplate = certificate(`${templateId}.invalid`, keyPair.publicKey, unsigned);
const revocationListTemplate = emptyRevocationList(templateId, unsigned);

/** Every key that Envoy Gateway reads. No two values are equal: equal API keys would fail their policy. */
function usualData(id: string): Record<string, string> {
  // A name that two certificates share would drop h2 from ALPN, or the second certificate from its listener.
  const chain = renamed(certificateTemplate, templateId, id);
  return {
    "tls.crt": chain,
    "tls.key": `${keyPair.pem}${id}\n`,
    "ca.crt": `${chain}\n`,
    "ca.crl": renamed(revocationListTemplate, templateId, id),
    ".htpasswd": `${id}:{SHA}${Buffer.alloc(20).toString("base64")}`,
    ...Object.fromEntries(
      ["client-id", "client-secret", "hmac-secret", "credential"].map((key) => [key, `${id}-${key}`]),
    ),
  };
}

const made = new Map<string, KubeObject>();
const mostKept = 10_000;

/** A Secret that passes for whatever its references expect. */
export function standInSecret(use: SecretUse): KubeObject {
  const { namespace, name, onlyApiKeys, keys = [] } = use;
  const recipe = JSON.stringify([namespace, name, onlyApiKeys, keys]);
  const known = made.get(recipe);
  if (known) return known;

  const id = idOf(qualifiedName(namespace, name));
  const data = {
    ...(onlyApiKeys ? { [id]: id } : usualData(id)),
    // Envoy Gateway decodes an ext auth context value once more (getContextExtensionValueFromRef).
    ...Object.fromEntries(keys.map((key) => [key, base64(`${id}-${key}`)])),
  };
  const secret = madeUp(
    "Secret",
    { namespace, name },
    {
      type: "kubernetes.io/tls",
      data: Object.fromEntries(Object.entries(data).map(([key, value]) => [key, base64(value)])),
    },
  );
  if (made.size >= mostKept) made.clear();
  made.set(recipe, secret);
  return secret;
}

export const mergeUses = (a: SecretUse | undefined, b: SecretUse): SecretUse => ({
  ...b,
  onlyApiKeys: (a ?? b).onlyApiKeys && b.onlyApiKeys,
  keys: [...new Set([...(a?.keys ?? []), ...(b.keys ?? [])])].sort(),
});
