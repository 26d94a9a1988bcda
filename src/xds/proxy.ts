import type { ConfigDump } from "./dump.js";

/** One running Envoy. The object is replaced, never changed, when it is read again. */
export interface Proxy {
  /** The pod, URL or file that it was read from. */
  readonly name: string;
  readonly terminating?: boolean;
  readonly dump: ConfigDump;
  /** When a live proxy gave that dump, in milliseconds since the epoch. */
  readonly dumpedAt?: number;
  /** Counters and gauges from `/stats`. One that is missing is unknown, since an EnvoyProxy can filter any away. */
  readonly stats?: ReadonlyMap<string, number>;
  /** `--drain-time-s`. */
  readonly drainSeconds?: number;
}

export interface Proxies {
  readonly proxies: readonly Proxy[];
  /** Why some or all of them could not be read, each fit to show to the author of a change. */
  readonly problems: readonly string[];
  /** When the reading began, in milliseconds since the epoch. Absent when no pod was looked for. */
  readonly readAt?: number;
}
