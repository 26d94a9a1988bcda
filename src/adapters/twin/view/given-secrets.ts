import { createHmac, randomBytes } from "node:crypto";
import type { KubeObject } from "../../../kube/object.js";
import { objectAt, stringAt } from "../../../lib/json.js";
import { memoised } from "../../../lib/memo.js";
import { madeUp } from "../kinds.js";
import { standIn } from "../../../lib/stand-in.js";

/*
 * A Secret from the user's files is judged by its values, but most of them end up inline in listeners and routes, which
 * commands print. So each is masked in a way that keeps what Envoy Gateway and Envoy look at: which values are equal, which
 * are empty, their white space and their format. Only a private key stays, and that is in a field which is never shown.
 */

const maskKey = randomBytes(32);
const digestOf = (text: string): Buffer => createHmac("sha256", maskKey).update(text, "latin1").digest();
const isBase64 = (text: string): boolean => text.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(text);
const token = (text: string): string => `${standIn}-${digestOf(text).toString("hex", 0, 8)}`;

/** Envoy Gateway decodes an ext auth context value once more, so what is base64 remains so. */
const maskWords = (text: string): string =>
  text.replace(/[!-~\x80-\xff]+/g, (word) => (isBase64(word) ? btoa(token(word)) : token(word)));

/** Envoy checks a hash's length, and Envoy Gateway that it is base64 of 20 bytes. So padding and white space stay. */
function maskHash(hash: string): string {
  const digest = digestOf(hash).toString("hex");
  return hash.replace(/[^=\s]/g, (character, index: number) =>
    /[A-Za-z0-9+/]/.test(character) ? digest.charAt(index % digest.length) : "_",
  );
}

const maskPasswordFile = (text: string): string =>
  text.replace(
    /^(#?)([^:\r\n]*)(:(?:\{SHA\})?|)(.*)$/gm,
    (_, comment: string, user: string, scheme: string, hash: string) =>
      comment + maskWords(user) + scheme + maskHash(hash),
  );

const publicBlock = /(-----BEGIN (?:CERTIFICATE|X509 CRL)-----[^-]*-----END (?:CERTIFICATE|X509 CRL)-----)/;

/** Certificates are public, but a file of them can hold a key too. */
const maskAroundCertificates = (text: string): string =>
  text
    .split(publicBlock)
    .map((part, index) => (index % 2 === 1 ? part : maskWords(part)))
    .join("");

/** Its values are the address of an SDS server and a name there, and the config is named after them. */
const sdsType = "gateway.envoyproxy.io/sds";

function masked(key: string, value: string, type: string): string {
  if (key === "tls.key" || (type === sdsType && (key === "url" || key === "secretName"))) return value;
  return key === ".htpasswd" ? maskPasswordFile(value) : maskAroundCertificates(value);
}

/** Each value's bytes, as Latin-1 text. Undefined where the API server would refuse one. */
function valuesOf(secret: KubeObject): Map<string, string> | undefined {
  const values = new Map<string, string>();
  for (const [key, value] of Object.entries(objectAt(secret, "data") ?? {})) {
    const encoded = value === null ? "" : typeof value === "string" ? value.replace(/[\r\n]/g, "") : undefined;
    if (encoded === undefined || !isBase64(encoded)) return undefined;
    values.set(key, atob(encoded));
  }
  for (const [key, value] of Object.entries(objectAt(secret, "stringData") ?? {})) {
    if (value !== null && typeof value !== "string") return undefined;
    values.set(key, Buffer.from(value ?? "").toString("latin1"));
  }
  return values;
}

/** What SOPS, Flux's substitution or Argo CD's Vault plugin replaces before the Secret is applied. */
const placeholder = /^(ENC\[.*\]|\$\{[^}]+\}|<[^<>]+>)\s*$/s;

/** A Secret from files as the twin sees it. Null if the files do not hold its values, and a stand-in serves better. */
export const givenSecret = memoised((secret: KubeObject): KubeObject | null => {
  const entries = [...(valuesOf(secret) ?? [])];
  if (entries.every(([, value]) => value === "") || entries.some(([, value]) => placeholder.test(value))) return null;
  const { namespace = "", name } = secret.metadata;
  const type = stringAt(secret, "type") ?? "Opaque";
  const data = Object.fromEntries(entries.map(([key, value]) => [key, btoa(masked(key, value, type))]));
  return madeUp("Secret", { namespace, name }, { type, data });
});

/** Each line of a Secret's values as the twin sees it, with the line that it stands for. */
export function unmaskedLines(secret: KubeObject): [masked: string, real: string][] {
  const linesOf = (text: string): string[] =>
    Buffer.from(text, "latin1")
      .toString()
      .split("\n")
      .map((line) => line.trim());
  return [...(valuesOf(secret) ?? [])].flatMap(([key, value]) => {
    const real = linesOf(value);
    return linesOf(masked(key, value, "")).map((line, index): [string, string] => [line, real[index] ?? line]);
  });
}
