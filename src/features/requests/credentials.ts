import { generateKeyPairSync, sign } from "node:crypto";
import { newIdentity, type Identity } from "../../adapters/twin/identity.js";
import { objectAt, objectsAt, stringAt, without, type Json, type JsonObject, type Path } from "../../lib/json.js";

/** The made-up certificates and keys of one run of Envoy. They guard nothing. */
export class Credentials {
  readonly server = newIdentity();
  readonly clients: ReadonlyMap<string, Identity>;
  readonly #signing = generateKeyPairSync("ec", { namedCurve: "P-256" });
  readonly #header = { alg: "ES256", kid: "patchwarden" };

  constructor(clientNames: readonly string[]) {
    this.clients = new Map(clientNames.map((name) => [name, newIdentity(name)]));
  }

  /** A key set that has our key, besides those of `written`. */
  keySet(written: Json = {}): string {
    const ours = { ...this.#signing.publicKey.export({ format: "jwk" }), ...this.#header };
    return JSON.stringify({ keys: [...objectsAt(written, "keys"), ours] });
  }

  token(claims: JsonObject): string {
    const signed = [this.#header, claims]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    const signature = sign("sha256", Buffer.from(signed), { key: this.#signing.privateKey, dsaEncoding: "ieee-p1363" });
    return `${signed}.${signature.toString("base64url")}`;
  }

  get certificate(): JsonObject {
    const { certificate, key } = this.server;
    return { certificate_chain: { inline_string: certificate }, private_key: { inline_string: key } };
  }

  /** `context` with our clients as its authorities. What it asks of their names stays. */
  trusting(context: JsonObject): JsonObject {
    const authorities = [this.server, ...this.clients.values()].map(({ certificate }) => certificate).join("");
    return { ...without(context, "crl", "watched_directory"), trusted_ca: { inline_string: authorities } };
  }

  /** A secret of the sort that the field at `path` asks for. `served` is the config's own, if it has one. */
  secret(path: Path, served: JsonObject | undefined): JsonObject {
    const field = String(path.findLast((key) => typeof key === "string"));
    if (field.startsWith("tls_certificate")) return { tls_certificate: this.certificate };
    if (field.startsWith("validation_context"))
      return { validation_context: this.trusting(objectAt(served, "validation_context") ?? {}) };
    if (field.startsWith("session_ticket"))
      return { session_ticket_keys: { keys: [{ inline_string: "k".repeat(80) }] } };
    return { generic_secret: { secret: { inline_string: "patchwarden-stand-in-for-secrets" } } };
  }
}

/** The text of a DataSource that holds it inline. */
export function inlineText(source: Json | undefined): string | undefined {
  const bytes = stringAt(source, "inline_bytes");
  return bytes === undefined ? stringAt(source, "inline_string") : Buffer.from(bytes, "base64").toString();
}
