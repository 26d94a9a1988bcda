import { generateKeyPair, randomBytes } from "node:crypto";
import { isIP } from "node:net";
import { promisify } from "node:util";
import forge from "node-forge";

/** Both in PEM. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

export interface Validity {
  readonly now: number;
  readonly lifetimeMs: number;
}

export const day = 24 * 60 * 60 * 1000;
/** The API server's clock may be behind ours. */
export const backdatingMs = 60 * 60 * 1000;

const altNameTypes = { dns: 2, ip: 7 };

async function unsigned(commonName: string, { now, lifetimeMs }: Validity) {
  const { publicKey, privateKey } = await promisify(generateKeyPair)("rsa", {
    modulusLength: 2048,
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs8", format: "pem" },
  });
  const certificate = forge.pki.createCertificate();
  certificate.publicKey = forge.pki.publicKeyFromPem(publicKey);
  // Go refuses a serial number that is negative or has a leading zero.
  certificate.serialNumber = `01${randomBytes(15).toString("hex")}`;
  certificate.validity = { notBefore: new Date(now - backdatingMs), notAfter: new Date(now + lifetimeMs) };
  certificate.setSubject([{ name: "commonName", value: commonName }]);
  return { certificate, key: privateKey };
}

function signed(certificate: forge.pki.Certificate, issuer: forge.pki.Certificate, issuerKey: string): string {
  certificate.setIssuer(issuer.subject.attributes);
  certificate.sign(forge.pki.privateKeyFromPem(issuerKey), forge.md.sha256.create());
  return forge.pki.certificateToPem(certificate).replaceAll("\r\n", "\n");
}

export async function issueAuthority(validity: Validity): Promise<KeyPair> {
  // Two CAs share a bundle during a rotation, and OpenSSL tries only the first of a name.
  const { certificate, key } = await unsigned(`patchwarden CA ${randomBytes(4).toString("hex")}`, validity);
  certificate.setExtensions([
    { name: "basicConstraints", critical: true, cA: true, pathLenConstraint: 0 },
    { name: "keyUsage", critical: true, keyCertSign: true },
    { name: "subjectKeyIdentifier" },
  ]);
  return { cert: signed(certificate, certificate, key), key };
}

/** `names` are DNS names or IP addresses. */
export async function issueLeaf(authority: KeyPair, names: readonly string[], validity: Validity): Promise<KeyPair> {
  const issuer = forge.pki.certificateFromPem(authority.cert);
  const { certificate, key } = await unsigned("patchwarden", validity);
  const altNames = names.map((name) =>
    isIP(name) ? { type: altNameTypes.ip, ip: name } : { type: altNameTypes.dns, value: name },
  );
  certificate.setExtensions([
    { name: "basicConstraints", critical: true, cA: false },
    { name: "keyUsage", critical: true, digitalSignature: true, keyEncipherment: true },
    { name: "extKeyUsage", serverAuth: true },
    { name: "subjectAltName", altNames },
    { name: "authorityKeyIdentifier", keyIdentifier: issuer.generateSubjectKeyIdentifier().getBytes() },
  ]);
  return { cert: signed(certificate, issuer, authority.key), key };
}
