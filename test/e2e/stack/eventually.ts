import { setTimeout as sleep } from "node:timers/promises";

/** Ends an `eventually` at once, because waiting cannot help. */
export class Hopeless extends Error {}

/**
 * Tries until `attempt` neither throws nor returns `false`, and gives its result. So it takes a predicate or a block of
 * assertions. At the deadline it throws what the last try threw.
 */
export async function eventually<T>(attempt: () => T | Promise<T>, { timeout = 90_000, interval = 100 } = {}) {
  const deadline = Date.now() + timeout;
  for (;;) {
    try {
      const result = await attempt();
      if (result !== false) return result as Exclude<T, false>;
      throw new Error(`still false after ${timeout} ms: ${attempt}`);
    } catch (error) {
      if (error instanceof Hopeless || Date.now() > deadline) throw error;
    }
    await sleep(interval);
  }
}
