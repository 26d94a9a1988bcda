import { generateKeyPairSync, sign } from "node:crypto";
import { certificate, pemOf, type Signer } from "../../lib/certificate.js";

/** One certificate that serves as authority, server and client between patchwarden and its twin. */
export interface Identity {
  readonly host: string;
  readonly certificate: string;
  readonly key: string;
}

export function newIdentity(host = "envoy-gateway"): Identity {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const signer: Signer = (body) => sign("sha256", body, privateKey);
  return { host, certificate: certificate(host, publicKey, signer), key: pemOf(privateKey) };
}
