// BoringSSL's strict cipher list (ssl/ssl_cipher.cc), as far as it decides whether a list is taken.
import { quoted } from "../../../lib/text.js";

const suitesOf = (exchanges: string[], ciphers: string[]): string[] =>
  exchanges.flatMap((exchange) => ciphers.map((cipher) => `TLS_${exchange}_WITH_${cipher}`));

const [cbc, gcm] = [
  ["AES_128_CBC_SHA", "AES_256_CBC_SHA"],
  ["AES_128_GCM_SHA256", "AES_256_GCM_SHA384"],
];
const tripleDes = "TLS_RSA_WITH_3DES_EDE_CBC_SHA";
/** No alias but `3DES` selects these. */
const deprecated = [tripleDes, ...suitesOf(["ECDHE_RSA", "ECDHE_ECDSA"], ["AES_128_CBC_SHA256"])];
const suites = [
  ...deprecated,
  ...suitesOf(["RSA", "ECDHE_RSA", "ECDHE_ECDSA"], [...cbc, ...gcm]),
  ...suitesOf(["PSK", "ECDHE_PSK"], cbc),
  ...suitesOf(["ECDHE_RSA", "ECDHE_ECDSA", "ECDHE_PSK"], ["CHACHA20_POLY1305_SHA256"]),
];
const tls13Suites = ["TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"];

function openSslName(suite: string): string {
  if (suite === tripleDes) return "DES-CBC3-SHA";
  const name = suite.replace(/^TLS_(RSA_)?|WITH_|(?<=POLY1305)_SHA256/g, "").replace("AES_", "AES");
  return (name.includes("PSK") ? name : name.replace("CBC_", "")).replaceAll("_", "-");
}

const byName = new Map<string, readonly string[]>([
  ...suites.flatMap((suite) => [[suite, [suite]] as const, [openSslName(suite), [suite]] as const]),
  ...tls13Suites.map((suite) => [suite, []] as const),
]);

const aliases = new Map(
  Object.entries({
    "ALL HIGH FIPS": /./,
    "kRSA RSA": /^TLS_RSA/,
    "kECDHE kEECDH ECDH ECDHE EECDH": /ECDHE/,
    "kPSK PSK": /^TLS_PSK/,
    aRSA: /RSA/,
    "aECDSA ECDSA": /ECDSA/,
    aPSK: /PSK/,
    "3DES": /3DES/,
    AES128: /AES_128/,
    AES256: /AES_256/,
    AES: /AES/,
    AESGCM: /GCM/,
    CHACHA20: /CHACHA20/,
    "SHA1 SHA SSLv3 TLSv1": /SHA$/,
    "TLSv1.2": /SHA\d+$/,
  }).flatMap(([names, pattern]) => names.split(" ").map((name) => [name, pattern] as const)),
);

/** The suites that a name, or aliases joined by `+`, stand for. Undefined when BoringSSL does not know one. */
function selectedBy(selector: string, adding: boolean): readonly string[] | undefined {
  const names = selector.split("+");
  if (!names.every((name) => aliases.has(name))) return byName.get(selector);
  const candidates = suites.filter((suite) => !adding || names.includes("3DES") || !deprecated.includes(suite));
  return candidates.filter((suite) => names.every((name) => aliases.get(name)?.test(suite)));
}

const rule = /:+|@STRENGTH[^:]*|\[([^\]]*)\]|([-+!]?)([\w.-]+(?:\+[\w.-]+)*)/gy;

/** Why BoringSSL refuses a list whose entries are joined by colons. */
export function cipherListFaults(list: string): string[] {
  const faults: string[] = [];
  const text = list.replace(/^DEFAULT/, "ALL:");
  const [enabled, banned] = [new Set<string>(), new Set<string>()];
  let [end, grouped] = [0, false];
  for (const [whole, group, operator = "", selector] of text.matchAll(rule)) {
    end += whole.length;
    grouped ||= group !== undefined;
    if (grouped && (operator || whole.startsWith("@"))) faults.push(`${quoted(whole)} may not follow a [group]`);
    for (const name of group?.split("|").filter(Boolean) ?? (selector ? [selector] : [])) {
      const selected = selectedBy(name, !operator);
      if (!selected) faults.push(`Envoy does not know the cipher suite ${quoted(name)}`);
      for (const suite of selected ?? []) {
        if (operator === "!") banned.add(suite);
        if (operator === "" && !banned.has(suite)) enabled.add(suite);
        else if (operator !== "+") enabled.delete(suite);
      }
    }
  }
  if (end < text.length) faults.push(`the cipher list is malformed at ${quoted(text.slice(end))}`);
  if (faults.length > 0 || enabled.size > 0) return faults;
  return ["the list selects no cipher suite for TLS 1.2, and those of TLS 1.3 are fixed"];
}
