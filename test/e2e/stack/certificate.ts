import { generateKeyPairSync } from "node:crypto";
import forge from "node-forge";

/** A self-signed certificate for a host name or for none, and its key, as PEM. */
export function selfSigned(host: string | undefined, modulusLength = 2048) {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength });
  const key = privateKey.export({ type: "pkcs1", format: "pem" }).toString();
  const signer = forge.pki.privateKeyFromPem(key);
  const certificate = forge.pki.createCertificate();
  const subject = [host ? { name: "commonName", value: host } : { name: "organizationName", value: "a" }];
  certificate.publicKey = forge.pki.setRsaPublicKey(signer.n, signer.e);
  certificate.serialNumber = "01";
  certificate.validity.notBefore = new Date(Date.now() - 3_600_000);
  certificate.validity.notAfter = new Date(Date.now() + 86_400_000);
  certificate.setSubject(subject);
  certificate.setIssuer(subject);
  if (host) certificate.setExtensions([{ name: "subjectAltName", altNames: [{ type: 2, value: host }] }]);
  certificate.sign(signer, forge.md.sha256.create());
  return { cert: forge.pki.certificateToPem(certificate), key };
}

export function tlsSecret(namespace: string, name: string, host: string) {
  const { cert, key } = selfSigned(host);
  return {
    apiVersion: "v1",
    kind: "Secret",
    type: "kubernetes.io/tls",
    metadata: { name, namespace },
    stringData: { "tls.crt": cert, "tls.key": key },
  };
}
