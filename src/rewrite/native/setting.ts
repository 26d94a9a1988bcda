import { child, isList, isObject, numberAt, type Json, type JsonObject, type Path } from "../../lib/json.js";
import { durationNanos } from "../../xds/duration.js";
import { withValueAt } from "../entries.js";

/** From an xDS value in normal form, where zero is absent, to the native one. Undefined where it has no native form. */
export type Convert = (value: Json | undefined, element: JsonObject) => Json | undefined;

/** A field of an xDS element that Envoy Gateway can set itself. */
export interface Setting {
  readonly xds: Path;
  /** The dotted path of the native field, from where the element's native settings are kept. */
  readonly native: string;
  /** The kind that holds the native field, if it differs from that of the element's other settings. */
  readonly kind?: string;
  /** Absent where the native field is only similar, so that it can be advised but not written. */
  readonly convert?: Convert;
  /** Further native fields that stop Envoy Gateway from changing something else along with it. */
  readonly also?: JsonObject;
  /** A side effect of the native field that cannot be switched off, as a clause. */
  readonly besides?: string;
}

const pathIn = (xds: string | Path): Path =>
  typeof xds === "string" ? xds.split(".").map((key) => (/^\d+$/.test(key) ? Number(key) : key)) : xds;

export const exact = (
  xds: string | Path,
  native: string,
  convert: Convert,
  more?: Pick<Setting, "also" | "besides">,
): Setting => ({
  xds: pathIn(xds),
  native,
  convert,
  ...more,
});

export const alike = (xds: string, native: string, kind?: string): Setting => ({ xds: pathIn(xds), native, kind });

export const under = (prefix: Path, settings: readonly Setting[]): Setting[] =>
  settings.map((setting) => ({ ...setting, xds: [...prefix, ...setting.xds] }));

export const same: Convert = (value) => value;

export const flag: Convert = (value) => value === true;

export const oneOf =
  (names: Readonly<Record<string, Json>>, whenAbsent?: Json): Convert =>
  (value) =>
    value === undefined ? whenAbsent : child(names, typeof value === "string" ? value : JSON.stringify(value));

/** A Gateway API duration has whole units of at most five digits, down to milliseconds. */
export const duration: Convert = (value) => {
  const nanos = durationNanos(value);
  if (nanos === undefined || nanos < 0n || nanos % 1_000_000n !== 0n) return undefined;
  const [seconds, millis] = [nanos / 1_000_000_000n, (nanos / 1_000_000n) % 1000n];
  const hours = seconds > 99_999n ? seconds / 3600n : 0n;
  const parts = Object.entries({ h: hours, s: seconds - hours * 3600n, ms: millis }).filter(
    ([, amount]) => amount > 0n,
  );
  return hours > 99_999n ? undefined : parts.map(([unit, amount]) => `${amount}${unit}`).join("") || "0s";
};

export const seconds: Convert = (value, element) =>
  typeof value === "number" ? duration(`${value}s`, element) : undefined;

const whole = (value: number): number | undefined =>
  Math.abs(value - Math.round(value)) < 1e-9 ? Math.round(value) : undefined;

export const percent: Convert = (value) => (isObject(value) ? whole(numberAt(value, "value") ?? 0) : undefined);

export const ratio: Convert = (value) => (typeof value === "number" ? whole(value * 100) : undefined);

export const onlyItem =
  (convert: Convert): Convert =>
  (value, element) =>
    isList(value) && value.length === 1 ? convert(value[0], element) : undefined;

/** A message whose every field must have a native form. One that maps to "" is spread; `base` holds what is implied. */
export const fields =
  (mapping: Readonly<Record<string, readonly [string, Convert]>>, base: JsonObject = {}): Convert =>
  (value, element) => {
    if (!isObject(value)) return undefined;
    let result: Json | undefined = base;
    for (const [key, member] of Object.entries(value)) {
      const [native, convert] = Object.hasOwn(mapping, key) ? (mapping[key] ?? []) : [];
      const converted = convert?.(member, element);
      if (native === undefined || converted === undefined) return undefined;
      result = overlay(result, withValueAt({}, native ? native.split(".") : [], converted));
    }
    return result;
  };

/** `top` over `base`, object by object. */
export function overlay(base: Json | undefined, top: Json | undefined): Json | undefined {
  if (!isObject(base) || !isObject(top)) return top ?? base;
  return Object.entries(top).reduce<Json | undefined>(
    (result, [key, member]) => withValueAt(result, [key], overlay(child(base, key), member)),
    base,
  );
}

/** Listeners and clusters take the same HTTP/2 settings. */
export const http2Settings: readonly Setting[] = [
  exact("max_concurrent_streams", "http2.maxConcurrentStreams", same),
  exact("initial_stream_window_size", "http2.initialStreamWindowSize", same),
  exact("initial_connection_window_size", "http2.initialConnectionWindowSize", same),
  exact(
    "override_stream_error_on_invalid_http_message",
    "http2.onInvalidMessage",
    oneOf({ true: "TerminateStream", false: "TerminateConnection" }),
  ),
  exact(
    "connection_keepalive",
    "http2.connectionKeepalive",
    fields({
      interval: ["interval", duration],
      timeout: ["timeout", duration],
      interval_jitter: ["intervalJitter", percent],
      connection_idle_interval: ["idleInterval", duration],
    }),
  ),
];
