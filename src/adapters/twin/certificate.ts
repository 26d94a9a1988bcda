import { generateKeyPairSync, sign, type KeyObject } from "node:crypto";
import forge from "node-forge";

/*
 * node-forge signs only with RSA, and in JavaScript, which is too slow for one certificate per Secret. So these are
 * P-256, put together from its ASN.1 parts (RFC 5280).
 */
const { asn1 } = forge;
type Node = forge.asn1.Asn1;
type Signer = (body: Buffer) => Buffer;

const primitive = (type: forge.asn1.Type, bytes: string): Node => asn1.create(asn1.Class.UNIVERSAL, type, false, bytes);
const sequence = (...items: Node[]): Node => asn1.create(asn1.Class.UNIVERSAL, asn1.Type.SEQUENCE, true, items);
const set = (item: Node): Node => asn1.create(asn1.Class.UNIVERSAL, asn1.Type.SET, true, [item]);
const tagged = (tag: number, value: Node[] | string): Node =>
  asn1.create(asn1.Class.CONTEXT_SPECIFIC, tag, Array.isArray(value), value);
const oid = (id: string): Node => primitive(asn1.Type.OID, asn1.oidToDer(id).getBytes());
const integer = (value: number): Node => primitive(asn1.Type.INTEGER, asn1.integerToDer(value).getBytes());
const der = (node: Node): string => asn1.toDer(node).getBytes();

const ecdsaWithSha256 = sequence(oid("1.2.840.10045.4.3.2"));
const commonName = (name: string): Node => sequence(set(sequence(oid("2.5.4.3"), primitive(asn1.Type.UTF8, name))));
const dnsName = (host: string): Node =>
  sequence(oid("2.5.29.17"), primitive(asn1.Type.OCTETSTRING, der(sequence(tagged(2, host)))));
const always = [primitive(asn1.Type.UTCTIME, "000101000000Z"), primitive(asn1.Type.GENERALIZEDTIME, "99991231235959Z")];

function signed(type: string, body: Node, signer: Signer): string {
  const signature = signer(Buffer.from(der(body), "binary")).toString("binary");
  const whole = sequence(body, ecdsaWithSha256, primitive(asn1.Type.BITSTRING, `\0${signature}`));
  return forge.pem.encode({ type, body: der(whole) });
}

/** A self-issued certificate that never expires, as PEM. */
export function certificate(host: string, publicKey: KeyObject, signer: Signer): string {
  const body = sequence(
    tagged(0, [integer(2)]),
    integer(1),
    ecdsaWithSha256,
    commonName(host),
    sequence(...always),
    commonName(host),
    asn1.fromDer(publicKey.export({ type: "spki", format: "der" }).toString("binary")),
    tagged(3, [sequence(dnsName(host))]),
  );
  return signed("CERTIFICATE", body, signer);
}

export const emptyRevocationList = (issuer: string, signer: Signer): string =>
  signed("X509 CRL", sequence(integer(1), ecdsaWithSha256, commonName(issuer), ...always), signer);

export const pemOf = (privateKey: KeyObject): string => privateKey.export({ type: "pkcs8", format: "pem" }).toString();

/** One certificate that serves as authority, server and client between patchwarden and its twin. */
export interface Identity {
  readonly host: string;
  readonly certificate: string;
  readonly key: string;
}

export function newIdentity(): Identity {
  const host = "envoy-gateway";
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const signer: Signer = (body) => sign("sha256", body, privateKey);
  return { host, certificate: certificate(host, publicKey, signer), key: pemOf(privateKey) };
}
