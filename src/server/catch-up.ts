import { setTimeout as sleep } from "node:timers/promises";

/** Undefined when there is nothing to wait for. Otherwise it settles once the cache is current, or after `ms`. */
export type CatchUp = (ms: number) => Promise<void> | undefined;

const pollMs = 50;

/**
 * A review on a stale cache can deny nothing, and an API server that has restarted sends reviews before our watches are
 * back. So reviews wait for them, until the outage has lasted `timeoutMs`.
 */
export function catchUp(isStale: () => boolean, timeoutMs = 30_000): CatchUp {
  let outage: { readonly givesUpAt: number; readonly over: Promise<void> } | undefined;

  async function untilCurrent(): Promise<void> {
    do await sleep(pollMs, undefined, { ref: false });
    while (isStale());
    outage = undefined;
  }

  return (ms) => {
    if (!isStale()) return undefined;
    outage ??= { givesUpAt: Date.now() + timeoutMs, over: untilCurrent() };
    const left = Math.min(ms, outage.givesUpAt - Date.now());
    return left > 0 ? Promise.race([outage.over, sleep(left, undefined, { ref: false })]) : undefined;
  };
}
