import { setTimeout as sleep } from "node:timers/promises";

/** Undefined when there is nothing to wait for. Otherwise it settles once the cache is current, or after `ms`. */
export type CatchUp = (ms: number) => Promise<void> | undefined;

const pollMs = 50;

/**
 * A review on a stale cache can deny nothing, and an API server that has restarted sends reviews before our watches are
 * back. So reviews wait for them, unless that has been in vain for `patienceMs`.
 */
export function catchUp(isStale: () => boolean, patienceMs = 30_000): CatchUp {
  let outage: { readonly givesUpAt: number; readonly over: Promise<void> } | undefined;

  async function untilCurrent(): Promise<void> {
    do await sleep(pollMs, undefined, { ref: false });
    while (isStale());
    outage = undefined;
  }

  return (ms) => {
    if (!isStale()) return undefined;
    outage ??= { givesUpAt: Date.now() + patienceMs, over: untilCurrent() };
    const left = Math.min(ms, outage.givesUpAt - Date.now());
    return left > 0 ? Promise.race([outage.over, sleep(left, undefined, { ref: false })]) : undefined;
  };
}
