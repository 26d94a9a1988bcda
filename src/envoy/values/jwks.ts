import { createPublicKey } from "node:crypto";
import { objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import { must, type Check } from "../compose.js";
import { parseJson } from "./json-text.js";

function bytesAt(key: JsonObject, name: string): Buffer | undefined {
  const text = stringAt(key, name)?.replace(/\s/g, "");
  return text && /^[\w-]+[=.]{0,2}$/.test(text) ? Buffer.from(text, "base64url") : undefined;
}

const magnitude = (bytes: Buffer | undefined): bigint => BigInt(`0x0${bytes?.toString("hex") ?? ""}`);

const curves: Readonly<Record<string, { algorithm: string; bytes: number }>> = {
  "P-256": { algorithm: "ES256", bytes: 32 },
  "P-384": { algorithm: "ES384", bytes: 48 },
  "P-521": { algorithm: "ES512", bytes: 66 },
};

function isOnCurve(key: JsonObject, algorithm: string): boolean {
  const given = stringAt(key, "crv");
  const [crv, curve] =
    Object.entries(curves).find(
      ([name, known]) => (!given || name === given) && (!algorithm || known.algorithm === algorithm),
    ) ?? [];
  if (!curve) return false;
  const [x, y] = ["x", "y"].map((name) => {
    const digits = magnitude(bytesAt(key, name)).toString(16);
    return Buffer.from(digits.padStart(curve.bytes * 2, "0"), "hex").toString("base64url");
  });
  try {
    createPublicKey({ format: "jwk", key: { kty: "EC", crv, x, y } });
    return true;
  } catch {
    return false;
  }
}

/** The checks of Envoy's Jwks::createFromJwksCore. */
function isUsable(key: JsonObject): boolean {
  const algorithm = stringAt(key, "alg") ?? "";
  switch (key.kty) {
    case "oct":
      return /^(HS(256|384|512))?$/.test(algorithm) && bytesAt(key, "k") !== undefined;
    case "RSA": {
      const [modulus, exponent] = [magnitude(bytesAt(key, "n")), magnitude(bytesAt(key, "e"))];
      return (
        /^([RP]S|$)/.test(algorithm) && [3n, 65537n].includes(exponent) && modulus % 2n === 1n && modulus > exponent
      );
    }
    case "EC":
      return isOnCurve(key, algorithm);
    case "OKP":
      return /^(EdDSA)?$/.test(algorithm) && key.crv === "Ed25519" && bytesAt(key, "x")?.length === 32;
    default:
      return false;
  }
}

const hasUsableKey = must(
  // Envoy's JSON parser forgives a trailing comma.
  (text: string) => objectsAt(parseJson(text.replace(/,\s*(?=[\]}])/g, "")), "keys").some(isUsable),
  "the JWKS has no key that Envoy can use",
  'give JSON of the form {"keys": [...]} with a valid RSA, EC, OKP or oct key',
);

export const jwks: Check<string> = (text, context) => {
  context.budget.spend(text.length);
  if (text !== "") hasUsableKey(text, context);
};
