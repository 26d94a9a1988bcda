import { selfSigned } from "../../e2e/stack/certificate.js";
import { cluster, extension, inline, listener, managerFilter } from "../world.js";
import { each, loading, pairs } from "./case.js";

const [ours, theirs] = [selfSigned("a.example"), selfSigned("b.example")];
const pair = (cert = ours.cert, key = ours.key) => ({ certificate_chain: inline(cert), private_key: inline(key) });
const secret = (name) => ({ name, sds_config: { ads: {} } });
const socket = (side, fields) => ({
  transport_socket: extension(`transport_sockets.tls.v3.${side}TlsContext`, fields),
});
const client = (common_tls_context, more = {}) => cluster(socket("Upstream", { common_tls_context, ...more }));
const server = (common_tls_context) =>
  listener({ default_filter_chain: { filters: [managerFilter()], ...socket("Downstream", { common_tls_context }) } });
const parameter = (field) => (names) => client({ tls_params: { [field]: [names].flat() } });
const trusting = (fields) => ({ validation_context: { trusted_ca: inline(theirs.cert), ...fields } });
const san = { match_typed_subject_alt_names: [{ san_type: "DNS", matcher: { exact: "b.example" } }] };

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
];
