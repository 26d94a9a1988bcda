import { createHash, generateKeyPairSync, sign } from "node:crypto";

const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
const encoded = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");

export const issuer = "https://idp.example.com";
export const jwks = JSON.stringify({ keys: [{ ...publicKey.export({ format: "jwk" }), alg: "ES256", kid: "one" }] });

const signed = `${encoded({ alg: "ES256", kid: "one" })}.${encoded({ iss: issuer, sub: "user", team: "red" })}`;
const signature = sign("sha256", Buffer.from(signed), { key: privateKey, dsaEncoding: "ieee-p1363" });

export const passwordFile = `user:{SHA}${createHash("sha1").update("password").digest("base64")}`;

/** With these headers, a request passes every protection that is generated. */
export const credentials = {
  "x-token": `${signed}.${signature.toString("base64url")}`,
  authorization: `Basic ${btoa("user:password")}`,
  "x-api-key": "the-key",
};
