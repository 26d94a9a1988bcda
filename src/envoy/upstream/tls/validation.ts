import { objectAt, type JsonObject } from "../../../lib/json.js";
import {
  atLeastOne,
  distinct,
  has,
  messages,
  must,
  notBuilt,
  strings,
  unless,
  values,
  when,
  type Check,
} from "../../compose.js";
import type { Rule } from "../../rule.js";
import { content, inlineText } from "../../values/data-source.js";
import { revocationList, trustBundle } from "./certificates.js";

const sha256Hex: Check<string> = must(
  (hash) => /^[\da-f]{64}$/i.test(hash.length === 95 ? hash.replaceAll(":", "") : hash),
  "the hash is not a SHA-256 in hex",
  "give 64 hex digits, or 32 pairs with colons between them",
);

const sha256Base64: Check<string> = must(
  (hash) => /^[\w+/]{42}[AEIMQUYcgkosw048]=$/.test(hash) && !hash.includes("_"),
  "the hash is not a SHA-256 in base64",
  "give its 44 characters",
);

/** What can be said of a validation context before it is merged with a secret's. */
export const validationContext: Rule = unless(
  "custom_validator_config",
  messages("trusted_ca", trustBundle),
  when("match_typed_subject_alt_names", values("match_subject_alt_names", notBuilt)),
  messages("crl", content(revocationList)),
  strings("verify_certificate_hash.*", sha256Hex),
  strings("verify_certificate_spki.*", sha256Base64),
  messages(
    "match_typed_subject_alt_names.*",
    when(
      ({ san_type }) => san_type === "OTHER_NAME",
      must(
        ({ oid }) => typeof oid === "string" && /^[0-2](\.\d+)+$/.test(oid),
        "an OTHER_NAME matcher has no valid oid",
        "set oid, as in 1.3.6.1.4.1.311.20.2.3",
      ),
    ),
  ),
);

const isGiven = (source: JsonObject | undefined): boolean =>
  source !== undefined && Object.keys(source).some((key) => key !== "watched_directory") && inlineText(source) !== "";

/** The settings that make Envoy demand a CA which none of the merged validation contexts has. */
export function unanchoredSettings(merged: readonly JsonObject[], tlsContext: JsonObject): string[] {
  if (merged.some((part) => isGiven(objectAt(part, "trusted_ca")) || has(part, "custom_validator_config"))) return [];
  const settings = ["match_typed_subject_alt_names", "match_subject_alt_names", "allow_expired_certificate"];
  return [
    ...(tlsContext.auto_sni_san_validation === true ? ["auto_sni_san_validation"] : []),
    ...(merged.some((part) => isGiven(objectAt(part, "crl"))) ? ["crl"] : []),
    ...settings.filter((setting) => merged.some((part) => has(part, setting))),
  ];
}

export const spiffeValidator: Rule = unless(
  "trust_bundles",
  distinct("trust_domains.*.name"),
  messages("trust_domains.*", atLeastOne("trust_bundle"), messages("trust_bundle", trustBundle)),
);
