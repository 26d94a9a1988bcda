import type { Json } from "../lib/json.js";

const nanosPerSecond = 1_000_000_000n;
const maxSeconds = 315_576_000_000n;

/** Nanoseconds in a protojson duration such as `"1.5s"`. */
export function durationNanos(value: Json | undefined): bigint | undefined {
  const match = typeof value === "string" ? /^([+-]?)(?=[\d.])(0|[1-9]\d{0,18})?(?:\.(\d{0,9}))?s$/.exec(value) : null;
  if (!match) return undefined;
  const [, sign, seconds = "0", fraction = ""] = match;
  if (BigInt(seconds) > maxSeconds) return undefined;
  return (sign === "-" ? -1n : 1n) * (BigInt(seconds) * nanosPerSecond + BigInt(fraction.padEnd(9, "0")));
}

/** As protojson writes it: with 0, 3, 6 or 9 decimals. */
export function formatDuration(nanos: bigint): string {
  const size = nanos < 0n ? -nanos : nanos;
  const fraction = String(size % nanosPerSecond)
    .padStart(9, "0")
    .replace(/(000)+$/, "");
  return `${nanos < 0n ? "-" : ""}${size / nanosPerSecond}${fraction && "."}${fraction}s`;
}

const unitNanos: Readonly<Record<string, number>> = {
  ns: 1,
  us: 1e3,
  µs: 1e3,
  ms: 1e6,
  s: 1e9,
  m: 60e9,
  h: 3600e9,
  d: 86400e9,
};

/** The protojson form of a duration written with units, such as `"5m"` or `"1h30m"`. */
export function durationFromUnits(text: string): string | undefined {
  if (text.length > 64 || !/^(\d+(\.\d+)?(ns|us|µs|ms|s|m|h|d))+$/.test(text)) return undefined;
  let nanos = 0n;
  for (const [, amount, unit = "s"] of text.matchAll(/([\d.]+)([^\d.]+)/g)) {
    nanos += BigInt(Math.round(Number(amount) * (unitNanos[unit] ?? 0)));
  }
  return formatDuration(nanos);
}
