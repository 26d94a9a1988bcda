import { createPrivateKey } from "node:crypto";
import { selfSigned } from "../../e2e/stack/certificate.js";
import { cluster, extension, inline, listener, managerFilter } from "../world.js";
import { each, loading, over, pairs, refused } from "./case.js";

const [ours, theirs] = [selfSigned("a.example"), selfSigned("b.example")];
export const pair = (cert = ours.cert, key = ours.key) => ({
  certificate_chain: inline(cert),
  private_key: inline(key),
});
const secret = (name) => ({ name, sds_config: { ads: {} } });
const socket = (side, fields) => ({
  transport_socket: extension(`transport_sockets.tls.v3.${side}TlsContext`, fields),
});
export const client = (common_tls_context, more = {}) => cluster(socket("Upstream", { common_tls_context, ...more }));
export const server = (common_tls_context, more = {}) =>
  listener({
    default_filter_chain: { filters: [managerFilter()], ...socket("Downstream", { common_tls_context, ...more }) },
  });
export const parameter = (field) => (names) => client({ tls_params: { [field]: [names].flat() } });
const trusting = (fields) => ({ validation_context: { trusted_ca: inline(theirs.cert), ...fields } });
const san = { match_typed_subject_alt_names: [{ san_type: "DNS", matcher: { exact: "b.example" } }] };
const untypedSan = { match_subject_alt_names: [{ exact: "b.example" }] };
const otherName = (oid) =>
  trusting({ match_typed_subject_alt_names: [{ san_type: "OTHER_NAME", oid, matcher: { exact: "a" } }] });
const pkcs8 = (options = {}) => createPrivateKey(ours.key).export({ type: "pkcs8", format: "pem", ...options });
const selfSignedPair = (host, bits?) => {
  const { cert, key } = selfSigned(host, bits);
  return pair(cert, key);
};
const domain = (name) => ({ name, trust_bundle: inline(theirs.cert) });
const spiffe = (...trust_domains) => ({
  validation_context: {
    custom_validator_config: extension(
      "transport_sockets.tls.v3.SPIFFECertValidatorConfig",
      { trust_domains },
      "envoy.tls.cert_validator.spiffe",
    ),
  },
});

// prettier-ignore
export const tlsCases = [
  ...each("cipher list", parameter("cipher_suites"), "PW250", [
    "TLS_AES_128_GCM_SHA256", "DHE-RSA-AES128-GCM-SHA256", "ECDHE-RSA-AES256-SHA384", ["HIGH", "!aNULL"], "ALL:!ALL",
    "AES128-SHA, AES256-SHA", ["[AES128-SHA|AES256-SHA]", "!3DES"],
  ]),
  ...each("cipher list", parameter("cipher_suites"), undefined, [
    "[ECDHE-ECDSA-AES128-GCM-SHA256|ECDHE-ECDSA-CHACHA20-POLY1305]", "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
    ["TLS_AES_128_GCM_SHA256", "ECDHE-RSA-AES128-GCM-SHA256"], "ECDHE+AESGCM:!SHA1", "DES-CBC3-SHA", "DEFAULT",
  ]),
  ...each("curve list", parameter("ecdh_curves"), "PW250", ["secp256r1", "X448", ["P-256", "prime256v1"]]),
  ...each("curve list", parameter("ecdh_curves"), undefined, [["X25519MLKEM768", "X25519", "P-256", "secp384r1"]]),
  ...each("signature list", parameter("signature_algorithms"), "PW250", ["rsa_pss_pss_sha256", "ed448"]),
  ...each("signature list", parameter("signature_algorithms"), undefined, [["rsa_pss_rsae_sha256", "ECDSA+SHA256"]]),
  ...pairs(
    client,
    ["names without a CA", "PW252", { validation_context: san }, trusting(san)],
    ["CA on one line", "PW251", trusting({ trusted_ca: inline(theirs.cert.replace(/\s+/g, " ")) }), trusting({ trusted_ca: inline(ours.cert + theirs.cert) })],
    ["short certificate hash", "PW217", trusting({ verify_certificate_hash: ["z".repeat(64)] }), trusting({ verify_certificate_hash: ["a".repeat(64)] })],
    ["client with two certificates", "PW215", { tls_certificates: [pair(), pair()] }, { tls_certificates: [pair()] }],
    ["secret without a source", "PW255", { tls_certificate_sds_secret_configs: [{ name: "a" }] }, { tls_certificate_sds_secret_configs: [secret("a")] }],
    ["CRL that is not parsed", "PW860", trusting({ crl: inline("-----BEGIN X509 CRL-----") }), trusting({})],
  ),
  ...loading("CRL that is not PEM", "PW860", client(trusting({ crl: inline("a") }))),
  ...pairs(
    server,
    ["server without a certificate", "PW216", { alpn_protocols: ["h2"] }, { tls_certificate_sds_secret_configs: [secret("a")] }],
    ["key of another certificate", "PW251", { tls_certificates: [pair(ours.cert, theirs.key)] }, { tls_certificates: [pair(), pair(theirs.cert, theirs.key)] }],
    ["chain that is not PEM", "PW251", { tls_certificates: [pair(btoa(ours.cert))] }, { tls_certificates: [pair(ours.cert + theirs.cert)] }],
  ),
  ...pairs(
    (certificate) => server({ tls_certificates: [certificate] }),
    ["key without a chain", "PW251", { private_key: inline(ours.key) }, pair()],
    ["chain without a key", "PW251", { certificate_chain: inline(ours.cert) }, pair()],
    ["key that is not PEM", "PW251", pair(ours.cert, btoa(ours.key)), pair(ours.cert, pkcs8())],
    ["encrypted key without a password", "PW251", pair(ours.cert, pkcs8({ cipher: "aes-256-cbc", passphrase: "a" })), { ...pair(), password: inline("a") }],
    ["RSA key of 1024 bits", "PW251", selfSignedPair("a.example", 1024), pair()],
    ["certificate for no name", "PW251", selfSignedPair(undefined), pair()],
    ["OCSP response as text", "PW251", { ...pair(), ocsp_staple: inline("a") }, pair()],
  ),
  ...pairs(
    (fields) => server({ tls_certificates: [pair()] }, fields),
    ["stapling without a response", "PW216", { ocsp_staple_policy: "MUST_STAPLE" }, { ocsp_staple_policy: "STRICT_STAPLING" }],
    ["short ticket key", "PW251", { session_ticket_keys: { keys: [inline("a".repeat(48))] } }, { session_ticket_keys: { keys: [inline("a".repeat(80))] } }],
  ),
  ...pairs(
    over(server, { tls_certificates: [pair()] }),
    ["certificates both inline and over SDS", "PW215", { tls_certificate_sds_secret_configs: [secret("a")] }, {}],
    ["long ALPN name", "PW217", { alpn_protocols: ["a".repeat(256)] }, { alpn_protocols: [`${"a".repeat(255)},h2`] }],
    ["public key hash that is not base64", "PW217", trusting({ verify_certificate_spki: ["!".repeat(44)] }), trusting({ verify_certificate_spki: [`${"A".repeat(43)}=`] })],
    ["other name without an OID", "PW217", otherName(undefined), otherName("1.3.6.1.4.1.311.20.2.3")],
    ["trust domain listed twice", "PW218", spiffe(domain("a"), domain("a")), spiffe(domain("a"), domain("b"))],
    ["trust domain without a bundle", "PW216", spiffe({ name: "a" }), spiffe(domain("a"))],
  ),
  ...pairs((sni) => client({}, { sni }), ["server name with a NUL", "PW217", "a\0b", "a.example"]),
  ...pairs((more) => server({ tls_certificates: [{ ...pair(), ...more }] }), ["private key provider that is not built in", "PW203", { private_key_provider: { provider_name: "a", fallback: true } }, {}]),
  ...Object.entries({ ...pair(), private_key_provider: { provider_name: "a" } }).flatMap(([field, value]) =>
    refused(`archive beside ${field}`, field.endsWith("provider") ? ["PW215", "PW860", "PW203"] : ["PW215", "PW860"], server({ tls_certificates: [{ pkcs12: inline("0"), [field]: value }] })),
  ),
  ...pairs(
    client,
    ["expired certificates without a CA", "PW252", { validation_context: { allow_expired_certificate: true } }, trusting({ allow_expired_certificate: true })],
    ["untyped names without a CA", "PW252", { validation_context: untypedSan }, trusting(untypedSan)],
  ),
  ...pairs((common) => client(common, { auto_sni_san_validation: true }), ["check of the server name without a CA", "PW252", {}, trusting({})]),
];
