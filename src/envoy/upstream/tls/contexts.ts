import { listAt, objectAt, objectsAt, stringAt, type JsonObject } from "../../../lib/json.js";
import {
  all,
  atMostOne,
  fault,
  has,
  messages,
  must,
  notBuilt,
  strings,
  unless,
  unmodelled,
  values,
  when,
  within,
} from "../../compose.js";
import { once } from "../../deferred.js";
import type { Rule, Rules } from "../../rule.js";
import { proxyFile } from "../../values/data-source.js";
import { inlineCertificate, isBlank, secretCertificate, servesSomeName, ticketKeys } from "./certificates.js";
import { certificateVersions, tlsParameters } from "./parameters.js";
import { spiffeValidator, unanchoredSettings, validationContext } from "./validation.js";

const tls = "envoy.extensions.transport_sockets.tls.v3";

export const trustFix = "set trusted_ca, for instance to the file /etc/ssl/certs/ca-certificates.crt";

/** Where the CA comes over SDS, `secretPairings` judges the two together. */
const anchored: Rule = (tlsContext, context) => {
  const common = objectAt(tlsContext, "common_tls_context") ?? {};
  if (has(common, "validation_context_sds_secret_config|combined_validation_context")) return;
  const place = has(common, "validation_context") ? ["common_tls_context", "validation_context"] : [];
  for (const setting of unanchoredSettings([objectAt(common, "validation_context") ?? {}], tlsContext)) {
    const refuse = fault("PW252", `${setting} is set without a trusted CA`, trustFix);
    const waits = setting === "auto_sni_san_validation" && has(common, "tls_certificate_sds_secret_configs");
    (waits ? once("the certificate arrives", refuse) : refuse)(tlsContext, within(context, ...place));
  }
};

const commonContext: Rule = all(
  messages(
    "tls_certificates.*",
    when((certificate) => !isBlank(certificate), inlineCertificate),
  ),
  strings(
    "alpn_protocols.*",
    must(
      (names) => names.split(",").every((name) => Buffer.byteLength(name) < 256),
      "an ALPN name is longer than 255 bytes",
      "shorten it",
    ),
  ),
  strings(
    "key_log.path",
    fault("PW830", "Envoy refuses this unless it can write the key log", "check that the proxy's pod can write there"),
  ),
);

const certificateCount = (tlsContext: JsonObject): number =>
  listAt(tlsContext, "common_tls_context", "tls_certificates").length +
  listAt(tlsContext, "common_tls_context", "tls_certificate_sds_secret_configs").length;

const hasSelector = "common_tls_context.custom_tls_certificate_selector";

const client: Rule = all(
  anchored,
  strings(
    "sni",
    must((name) => !name.includes("\0"), "the name holds a NUL", "remove it"),
  ),
  unless(
    hasSelector,
    must((context) => certificateCount(context) < 2, "a client has more than one certificate", "keep one", "PW215"),
  ),
  // Envoy checks their versions, and then passes them over.
  values("common_tls_context.tls_certificates.*.tls_params", notBuilt),
  messages("common_tls_context", certificateVersions("TLSv1_2")),
  when(hasSelector, unmodelled("a client's certificate selector")),
);

const hasCertificate = (tlsContext: JsonObject): boolean =>
  has(tlsContext, "common_tls_context.tls_certificate_sds_secret_configs") ||
  !objectsAt(tlsContext, "common_tls_context", "tls_certificates").every(isBlank);

const stapled: Rule = all(
  messages(
    "common_tls_context.tls_certificates.*",
    when(
      (certificate) => !isBlank(certificate),
      unless(
        "ocsp_staple",
        fault("PW216", "MUST_STAPLE needs an ocsp_staple for each certificate", "add one, or relax ocsp_staple_policy"),
      ),
    ),
  ),
  when(
    "common_tls_context.tls_certificate_sds_secret_configs",
    values(
      "ocsp_staple_policy",
      fault("PW860", "MUST_STAPLE needs an OCSP response in each certificate's Secret", "check that each has one"),
    ),
  ),
);

const server: Rule = all(
  anchored,
  unless(
    hasSelector,
    must(
      hasCertificate,
      "a server has no certificate",
      "set tls_certificate_sds_secret_configs or tls_certificates",
      "PW216",
    ),
  ),
  when(hasSelector, unmodelled("a certificate selector")),
  messages("common_tls_context", atMostOne("tls_certificates", "tls_certificate_sds_secret_configs")),
  messages("common_tls_context.tls_certificates.*", servesSomeName),
  messages("common_tls_context", certificateVersions("TLSv1_3")),
  when((context) => stringAt(context, "ocsp_staple_policy") === "MUST_STAPLE", stapled),
);

export const tlsRules: Rules = {
  [`${tls}.TlsParameters`]: tlsParameters,
  [`${tls}.CommonTlsContext`]: commonContext,
  [`${tls}.UpstreamTlsContext`]: client,
  [`${tls}.DownstreamTlsContext`]: server,
  [`${tls}.CertificateValidationContext`]: validationContext,
  [`${tls}.SPIFFECertValidatorConfig`]: spiffeValidator,
  [`${tls}.TlsSessionTicketKeys`]: ticketKeys,
  [`${tls}.Secret`]: all(
    messages("tls_certificate", secretCertificate),
    strings("tls_certificate|validation_context.watched_directory.path", proxyFile),
  ),
};
