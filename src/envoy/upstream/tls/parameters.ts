import { stringAt, stringsAt, type JsonObject } from "../../../lib/json.js";
import { quoted } from "../../../lib/text.js";
import { all, messages, must, repeats } from "../../compose.js";
import type { Rule } from "../../rule.js";
import { inEnvoy } from "../../versions.js";
import { cipherListFaults } from "./ciphers.js";

/** Each group holds the names of one algorithm. */
const namesOf = (groups: string): ReadonlyMap<string, string> =>
  new Map(groups.split(/\s+/).flatMap((group) => group.split("=").map((name) => [name, group] as const)));

const curves = "X25519=x25519 P-256=prime256v1 P-384=secp384r1 P-521=secp521r1 X25519MLKEM768 MLKEM1024";

const signatureAlgorithms = `rsa_pkcs1_sha1=RSA+SHA1 rsa_pkcs1_sha256=RSA+SHA256 rsa_pkcs1_sha384=RSA+SHA384 rsa_pkcs1_sha512=RSA+SHA512
  rsa_pss_rsae_sha256=RSA-PSS+SHA256=PSS+SHA256 rsa_pss_rsae_sha384=RSA-PSS+SHA384=PSS+SHA384
  rsa_pss_rsae_sha512=RSA-PSS+SHA512=PSS+SHA512 ecdsa_sha1=ECDSA+SHA1 ecdsa_secp256r1_sha256=ECDSA+SHA256
  ecdsa_secp384r1_sha384=ECDSA+SHA384 ecdsa_secp521r1_sha512=ECDSA+SHA512 rsa_pkcs1_sha256_legacy ed25519`;

const nameListFaults =
  (known: ReadonlyMap<string, string>, what: string) =>
  (list: string): string[] => {
    const names = list.split(":");
    const repeated = repeats(
      names.filter((name) => known.has(name)),
      (name) => known.get(name) ?? name,
    );
    return [
      ...names.filter((name) => !known.has(name)).map((name) => `Envoy does not know the ${what} ${quoted(name)}`),
      ...repeated.map((name) => `the ${what} ${quoted(name)} is listed twice`),
    ];
  };

/** Envoy joins a list with colons, and takes its default when that gives nothing. */
const joined =
  (field: string, faultsOf: (list: string) => string[], examples: string): Rule =>
  (parameters, { report, budget }) => {
    const list = stringsAt(parameters, field).join(":");
    budget.spend(list.length);
    for (const cause of list ? faultsOf(list) : [])
      report("PW250", [field], cause, `use BoringSSL's names, such as ${examples}`);
  };

const algorithms = (curveNames: string, signatureNames: string): Rule =>
  all(
    joined("ecdh_curves", nameListFaults(namesOf(curveNames), "curve"), "X25519, P-256 and P-384"),
    joined(
      "signature_algorithms",
      nameListFaults(namesOf(signatureNames), "signature algorithm"),
      "rsa_pss_rsae_sha256",
    ),
  );

export const tlsParameters: Rule = all(
  joined("cipher_suites", cipherListFaults, "ECDHE-ECDSA-AES128-GCM-SHA256 and ECDHE-RSA-AES256-GCM-SHA384"),
  // The names are those of the BoringSSL that each Envoy is built with (ssl/ssl_key_share.cc and ssl/ssl_privkey.cc).
  inEnvoy({ before: "1.39" }, algorithms(`${curves} X25519Kyber768Draft00`, signatureAlgorithms)),
  inEnvoy({ since: "1.39" }, algorithms(curves, `${signatureAlgorithms} mldsa44 mldsa65 mldsa87`)),
);

/**
 * A certificate's own versions fall back on the context's, and those on Envoy's defaults, of which `highest` differs by
 * side (source/common/tls/context_config_impl.cc). The names of the versions sort in their order.
 */
export const certificateVersions = (highest: string): Rule =>
  inEnvoy({ since: "1.40" }, (common, context) => {
    const bound = (own: JsonObject, field: string): string | undefined =>
      stringAt(own, field) ?? stringAt(common, "tls_params", field);
    const inOrder = must(
      (own: JsonObject) =>
        (bound(own, "tls_minimum_protocol_version") ?? "TLSv1_2") <=
        (bound(own, "tls_maximum_protocol_version") ?? highest),
      "the certificate's lowest version of TLS is above its highest, counting those that it inherits",
      "set both tls_minimum_protocol_version and tls_maximum_protocol_version",
    );
    messages("tls_certificates.*.tls_params", inOrder)(common, context);
  });
