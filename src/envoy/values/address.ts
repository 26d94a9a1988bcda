import ipaddr from "ipaddr.js";
import { numberAt, stringAt, type JsonObject } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import type { Check } from "../compose.js";
import type { Rule } from "../rule.js";

export type Ip = ipaddr.IPv4 | ipaddr.IPv6;

const octet = "(?:0|[1-9]\\d{0,2})";
const dotted = `(?:${octet}\\.){3}${octet}`;
const ipv4 = new RegExp(`^${dotted}$`);
const ipv6 = new RegExp(`^(?:[0-9a-f]{0,4}:){2,8}(?:[0-9a-f]{0,4}|${dotted})(?:%\\d+)?$`, "i");

/** What Envoy takes for a literal address. ipaddr.js alone would also take `127.1`, octal and named zones. */
export function parseIp(text: string): Ip | undefined {
  return (ipv4.test(text) || ipv6.test(text)) && ipaddr.isValid(text) ? ipaddr.parse(text) : undefined;
}

export const ipAddress: Check<string> = (text, { report }) => {
  if (parseIp(text)) return;
  const fix = text.includes("/") ? "give the address alone, and the length in prefix_len" : "use a literal IP address";
  report("PW210", [], `${quoted(text)} is not an IP address`, fix);
};

/** A CidrRange as `address/length` with the host bits cleared. Envoy cuts a length that is too long down to size. */
export function canonicalRange(range: JsonObject): string | undefined {
  const bytes = parseIp(stringAt(range, "address_prefix") ?? "")?.toByteArray();
  if (!bytes) return undefined;
  const length = Math.min(numberAt(range, "prefix_len") ?? 0, bytes.length * 8);
  const masked = bytes.map((byte, index) => byte & (0xff00 >> Math.max(0, Math.min(8, length - index * 8))));
  return `${ipaddr.fromByteArray(masked).toString()}/${length}`;
}

/** sun_path has 108 bytes, and one ends the string. */
const longestPipePath = 107;

export const pipe: Rule = (message, { report }) => {
  const path = stringAt(message, "path") ?? "";
  if (Buffer.byteLength(path) > longestPipePath)
    report("PW210", ["path"], `a socket path has at most ${longestPipePath} bytes`, "shorten the path");
  if (path.startsWith("@") && message.mode !== undefined)
    report("PW215", ["mode"], "an abstract socket has no mode", "remove mode");
};
