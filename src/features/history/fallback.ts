import type { Logger } from "pino";
import type { GatewayId } from "../../kube/gateway-id.js";
import { within } from "../../lib/deadline.js";
import { messageOf } from "../../lib/errors.js";
import type { Base, BaseSource } from "../../review/ports.js";
import { ageOf } from "./age.js";
import type { History } from "./history.js";
import type { Head } from "./record.js";

interface Loaded {
  readonly head: Head;
  readonly base: Base;
}

interface Cached {
  checkedAt: number;
  loaded?: Loaded;
  loading?: Promise<void>;
}

export interface FallbackOptions {
  readonly now: () => number;
  readonly log: Pick<Logger, "warn">;
}

const recheckMilliseconds = 5000;

/** How long a review that has a state in memory waits to hear of a newer one. */
const recheckTimeout = 500;

/** Answers from the last known good state where `bases` cannot. It knows nothing of changes, so what-ifs pass through. */
export function withHistory(bases: BaseSource, history: History, { now, log }: FallbackOptions): BaseSource {
  const cache = new Map<string, Cached>();

  /** What is in memory outlasts a failure, since the API server may be away together with the twin. */
  async function load(gateway: GatewayId, cached: Cached): Promise<void> {
    try {
      const entry = await history.lastGood(gateway);
      if (!entry) cache.delete(gateway);
      else if (entry.head?.fingerprint !== cached.loaded?.head.fingerprint) {
        const state = await history.read(entry);
        const base: Base = state.base
          ? { config: state.base, origin: "history" }
          : { config: state.config, origin: "dump" };
        cached.loaded = entry.head && { head: entry.head, base };
      }
    } catch (error) {
      log.warn({ gateway, reason: messageOf(error) }, "cannot read the last known good state");
    }
    cached.checkedAt = now();
    cached.loading = undefined;
  }

  async function lastGood(gateway: GatewayId, signal: AbortSignal): Promise<Loaded | undefined> {
    const cached = cache.get(gateway) ?? { checkedAt: -Infinity };
    cache.set(gateway, cached);
    if (now() - cached.checkedAt >= recheckMilliseconds) {
      cached.loading ??= load(gateway, cached);
      await within(cached.loading, signal, cached.loaded && recheckTimeout);
    }
    return cached.loaded;
  }

  return {
    whatIf: (changes, gateways, signal) => bases.whatIf(changes, gateways, signal),
    async current(gateway, signal) {
      const lookup = await bases.current(gateway, signal);
      if (!("reason" in lookup)) {
        cache.delete(gateway);
        return lookup;
      }
      const loaded = await lastGood(gateway, signal);
      if (!loaded) return lookup;
      const caveat = `the last known good state, ${ageOf(loaded.head.recordedAt, now())} old`;
      return { kind: "found", base: { ...loaded.base, caveat } };
    },
  };
}
