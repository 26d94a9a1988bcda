import type { Cluster } from "../adapters/cluster/index.js";
import { sleep, withTimeout } from "../lib/deadline.js";
import type { Staleness } from "../review/ports.js";

const retryMs = 200;

export interface CaughtUp {
  readonly confirmed: boolean;
  readonly staleness: Staleness | undefined;
}

/**
 * Has the API server confirm that our copy of these kinds is current. One that has just restarted sends reviews while
 * it still turns our reads away, and a review that cannot confirm a fault admits it, so this insists for `milliseconds`.
 */
export async function catchUpOn(
  cluster: Pick<Cluster, "catchUp" | "staleness">,
  kinds: readonly string[],
  milliseconds: number,
  signal: AbortSignal,
): Promise<CaughtUp> {
  const confirmed = await withTimeout(milliseconds, signal, async (waiting) => {
    for (; !waiting.aborted; await sleep(retryMs, waiting)) if (await cluster.catchUp(kinds, waiting)) return true;
    return false;
  });
  if (!confirmed) return { confirmed, staleness: { kinds, reason: "the API server did not confirm them in time" } };
  // A kind that was just read is current, even if its watch is not back yet.
  const lost = cluster.staleness();
  const unread = lost?.kinds.filter((kind) => !kinds.includes(kind)) ?? [];
  return { confirmed, staleness: lost && unread.length > 0 ? { ...lost, kinds: unread } : undefined };
}
