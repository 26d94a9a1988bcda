import { createPrivateKey, X509Certificate, type KeyObject } from "node:crypto";
import { objectAt, stringAt, type Json, type JsonObject } from "../../../lib/json.js";
import { standIn } from "../../../lib/stand-in.js";
import { quoted } from "../../../lib/text.js";
import {
  all,
  atMostOne,
  fault,
  has,
  messages,
  must,
  strings,
  unless,
  when,
  within,
  type Check,
} from "../../compose.js";
import type { Rule, RuleContext } from "../../rule.js";
import { inlineBytes, inlineText } from "../../values/data-source.js";

/** Parsing a certificate or a key takes about as long as visiting this many nodes. */
const parseCost = 500;

/** A config dump has `[redacted]` in place of a private value, and one that was cleaned for sharing has the like. */
const isRedacted = (source: Json | undefined): boolean => /^\[[a-z]+\]$/.test(inlineText(source) ?? "");

const visibleText = (source: Json | undefined): string | undefined =>
  isRedacted(source) ? undefined : inlineText(source);

/** Whether it is what the proxy will get, and neither hidden, nor in a file, nor made up for the twin. */
export function isReal(source: Json | undefined): boolean {
  const text = visibleText(source);
  if (text === undefined) return false;
  return !text.includes(standIn) && !Buffer.from(text.replace(/-----.*?-----/g, ""), "base64").includes(standIn);
}

/** OpenSSL says why only by throwing, and its reasons can quote the input. */
function parsed<T>(parse: () => T, { budget }: RuleContext): T | undefined {
  budget.spend(parseCost);
  try {
    return parse();
  } catch {
    return undefined;
  }
}

/** The certificates in PEM text, or undefined if one is broken. */
function certificatesIn(text: string, context: RuleContext): X509Certificate[] | undefined {
  const blocks = text
    .split(/^(?=-----BEGIN )/m)
    .filter((block) => /^-----BEGIN (X509 |TRUSTED )?CERTIFICATE-----/.test(block));
  const certificates = blocks.map((block) => parsed(() => new X509Certificate(block), context));
  return certificates.every((certificate) => certificate !== undefined) ? certificates : undefined;
}

const pemFix = "give it as PEM, with its line breaks";

export const trustBundle: Rule = (source, context) => {
  const text = visibleText(source);
  if (!text) return;
  const certificates = certificatesIn(text, context);
  if (certificates && (certificates.length > 0 || text.includes("-----BEGIN X509 CRL-----"))) return;
  context.report("PW251", [], "the trusted CA is not a list of certificates", pemFix);
};

export const revocationList: Check<string> = (text, { report }) => {
  if (text) report("PW860", [], "the CRL is not parsed", "give it as PEM, and try it on a test proxy first");
};

function keyFault(key: KeyObject): string | undefined {
  const { modulusLength = 0, namedCurve = "" } = key.asymmetricKeyDetails ?? {};
  if (key.asymmetricKeyType === "rsa" && modulusLength < 2048) return "an RSA key of under 2048 bits";
  const usable = key.asymmetricKeyType !== "ec" || ["prime256v1", "secp384r1", "secp521r1"].includes(namedCurve);
  return usable ? undefined : `a key on the curve ${namedCurve}`;
}

function leafOf(certificate: JsonObject, context: RuleContext): X509Certificate | undefined {
  const text = visibleText(certificate.certificate_chain);
  if (text === undefined) return undefined;
  const leaf = certificatesIn(text, context)?.[0];
  const publicKey = leaf && parsed(() => leaf.publicKey, context);
  const { report } = within(context, "certificate_chain");
  const weakness = publicKey && keyFault(publicKey);
  if (!publicKey) report("PW251", [], "the chain is not a list of certificates", pemFix);
  else if (weakness)
    report("PW251", [], `the certificate has ${weakness}`, "use RSA-2048 or more, P-256, P-384 or P-521");
  return publicKey && leaf;
}

function privateKeyOf(certificate: JsonObject, context: RuleContext): KeyObject | undefined {
  const text = visibleText(certificate.private_key);
  if (text === undefined) return undefined;
  const { report } = within(context, "private_key");
  // Decrypting would let the author choose how long a review takes.
  if (/BEGIN ENCRYPTED|Proc-Type: 4,ENCRYPTED/.test(text)) {
    if (certificate.password) report("PW860", [], "the key is encrypted", "try it on a test proxy first");
    else report("PW251", [], "the key is encrypted and has no password", "set password, or decrypt the key");
    return undefined;
  }
  const key = parsed(() => createPrivateKey(text), context);
  if (!key) report("PW251", [], "the private key does not parse", pemFix);
  return key;
}

const keyPair =
  (mismatch: Rule): Rule =>
  (certificate, context) => {
    const [leaf, key] = [leafOf(certificate, context), privateKeyOf(certificate, context)];
    if (leaf && (key ? !leaf.checkPrivateKey(key) : isRedacted(certificate.private_key)))
      mismatch(certificate, context);
  };

const present = (pattern: string, what: string): Rule =>
  unless(pattern, fault("PW251", `the certificate has no ${what}`, "set certificate_chain and private_key"));

const opaque = (field: string, what: string): Rule =>
  messages(field, fault("PW860", `${what} is not parsed`, "try it on a test proxy first"));

/** An archive and an OCSP response are each an ASN.1 sequence, whose tag is 0x30. */
export const isNoSequence = (source: Json | undefined): boolean =>
  isReal(source) && (inlineBytes(source)?.[0] ?? 0x30) !== 0x30;

const archive: Rule = (source, context) => {
  if (isNoSequence(source))
    context.report("PW251", [], "this is not a PKCS #12 archive", "give the archive's bytes in inline_bytes");
};

/** Envoy finds a provider by its name, and `fallback` covers only one that exists and lacks its hardware. */
const keyProvider: Rule = (provider, { build, report }) => {
  const name = stringAt(provider, "provider_name") ?? "";
  if (build.unlisted === "none" && !build.extensions.all.some((extension) => extension.name === name))
    report(
      "PW203",
      [],
      `Envoy has no private key provider named ${quoted(name)}`,
      "use an image that has it, such as the contrib one",
    );
  else
    report(
      "PW831",
      [],
      "Envoy refuses this unless it can start the private key provider",
      "check that on a test proxy first",
    );
};

const certificateWith = (mismatch: Rule): Rule =>
  all(
    ...["certificate_chain", "private_key", "private_key_provider"].map((field) => atMostOne("pkcs12", field)),
    messages("pkcs12", archive),
    opaque("pkcs12", "a PKCS #12 archive"),
    unless(
      "pkcs12",
      present("certificate_chain", "certificate_chain"),
      present("private_key|private_key_provider", "private_key"),
      unless("private_key_provider", keyPair(mismatch)),
    ),
    messages("private_key_provider", keyProvider),
    strings("ocsp_staple.inline_string", fault("PW251", "an OCSP response is binary", "use inline_bytes or filename")),
    unless("ocsp_staple.inline_string", opaque("ocsp_staple", "the OCSP response")),
  );

const foreignKey: Rule = messages(
  "private_key",
  fault("PW251", "the private key does not belong to the certificate", "use the pair that was issued together"),
);

export const inlineCertificate: Rule = certificateWith(when(({ private_key }) => !isRedacted(private_key), foreignKey));

/** The key of a Secret that Envoy Gateway made is mostly redacted or a stand-in here, and then a mismatch proves nothing. */
export const secretCertificate: Rule = certificateWith((certificate, context) => {
  if (isReal(certificate.certificate_chain) && isReal(certificate.private_key)) return foreignKey(certificate, context);
  const size = inlineBytes(certificate.certificate_chain)?.length;
  context.report(
    "PW860",
    [],
    `the private key that is visible here does not match the chain of ${size} bytes`,
    "patch the chain and its key together",
  );
});

/** Envoy skips an entry of `tls_certificates` that has neither a chain nor a key. */
export const isBlank = (certificate: JsonObject): boolean =>
  !has(certificate, "certificate_chain|private_key|pkcs12|private_key_provider");

/** A server picks its certificate by name. */
export const servesSomeName: Rule = when("certificate_chain", (certificate, context) => {
  const leaf = certificatesIn(visibleText(objectAt(certificate, "certificate_chain")) ?? "", context)?.[0];
  if (!leaf || leaf.subjectAltName || /^CN=./m.test(leaf.subject ?? "")) return;
  context.report("PW251", ["certificate_chain"], "the certificate has neither a CN nor a SAN", "issue it for a name");
});

export const ticketKeys: Rule = messages(
  "keys.*",
  must(
    (key) => isRedacted(key) || (inlineBytes(key)?.length ?? 80) === 80,
    "a session ticket key is not 80 bytes long",
    "make one with `openssl rand 80`",
    "PW251",
  ),
);
