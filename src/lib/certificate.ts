import { createECDH, createHash, createPrivateKey, createPublicKey, type KeyObject } from "node:crypto";
import { AsnConvert, OctetString } from "@peculiar/asn1-schema";
import * as x509 from "@peculiar/asn1-x509";
import forge from "node-forge";

/*
 * node-forge signs only with RSA, and in JavaScript, which is too slow for one certificate per Secret, so these are P-256.
 * They are built from the library's RFC 5280 structures, as its generator is asynchronous and always signs at random.
 */
export type Signer = (body: Buffer) => Buffer;

const ecdsaWithSha256 = new x509.AlgorithmIdentifier({ algorithm: "1.2.840.10045.4.3.2" });
const [notBefore, notAfter] = [new Date("2000-01-01T00:00:00Z"), new Date("9999-12-31T23:59:59Z")];

function commonName(name: string): x509.Name {
  const value = new x509.AttributeValue({ utf8String: name });
  const attribute = new x509.AttributeTypeAndValue({ type: "2.5.4.3", value });
  return new x509.Name([new x509.RelativeDistinguishedName([attribute])]);
}

const der = (structure: object): Buffer => Buffer.from(AsnConvert.serialize(structure));
const pem = (type: string, structure: object): string =>
  forge.pem.encode({ type, body: der(structure).toString("binary") });
const signatureOf = (body: object, signer: Signer): ArrayBuffer => Uint8Array.from(signer(der(body))).buffer;

/** A self-issued certificate that never expires, as PEM. */
export function certificate(host: string, publicKey: KeyObject, signer: Signer): string {
  const names = new x509.SubjectAlternativeName([
    new x509.GeneralName(host.includes("://") ? { uniformResourceIdentifier: host } : { dNSName: host }),
  ]);
  const keyInfo = publicKey.export({ type: "spki", format: "der" });
  const tbsCertificate = new x509.TBSCertificate({
    version: x509.Version.v3,
    serialNumber: Uint8Array.of(1).buffer,
    signature: ecdsaWithSha256,
    issuer: commonName(host),
    validity: new x509.Validity({ notBefore, notAfter }),
    subject: commonName(host),
    subjectPublicKeyInfo: AsnConvert.parse(keyInfo, x509.SubjectPublicKeyInfo),
    extensions: new x509.Extensions([
      new x509.Extension({ extnID: x509.id_ce_subjectAltName, extnValue: new OctetString(der(names)) }),
    ]),
  });
  const signatureValue = signatureOf(tbsCertificate, signer);
  return pem(
    "CERTIFICATE",
    new x509.Certificate({ tbsCertificate, signatureAlgorithm: ecdsaWithSha256, signatureValue }),
  );
}

export function emptyRevocationList(issuer: string, signer: Signer): string {
  const tbsCertList = new x509.TBSCertList({
    version: x509.Version.v2,
    signature: ecdsaWithSha256,
    issuer: commonName(issuer),
    thisUpdate: new x509.Time(notBefore),
    nextUpdate: new x509.Time(notAfter),
  });
  const signature = signatureOf(tbsCertList, signer);
  return pem("X509 CRL", new x509.CertificateList({ tbsCertList, signatureAlgorithm: ecdsaWithSha256, signature }));
}

/** An unsigned certificate or list under another name of the same length. This is ten times as fast as building it. */
export function renamed(unsignedPem: string, from: string, to: string): string {
  return forge.pem
    .decode(unsignedPem)
    .map(({ type, body }) => forge.pem.encode({ type, body: body.replaceAll(from, to) }))
    .join("");
}

export const pemOf = (privateKey: KeyObject): string => privateKey.export({ type: "pkcs8", format: "pem" }).toString();

/** Stand-ins guard nothing. A fixed key and no signature make them the same in every round and every process. */
export function fixedKeyPair(seed: string): { publicKey: KeyObject; pem: string } {
  const curve = createECDH("prime256v1");
  curve.setPrivateKey(createHash("sha256").update(seed).digest());
  const point = curve.getPublicKey();
  const [x, y, d] = [point.subarray(1, 33), point.subarray(33), curve.getPrivateKey()].map((part) =>
    part.toString("base64url"),
  );
  const privateKey = createPrivateKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y, d } });
  return { publicKey: createPublicKey(privateKey), pem: pemOf(privateKey) };
}

export const unsigned: Signer = () => Buffer.alloc(64);
