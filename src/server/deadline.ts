export class DeadlineMissed extends Error {}

const defaultTimeoutMs = 10_000;
const longestTimeoutMs = 30_000;
/** From the signal to giving up: time for a review to say what it could not verify. */
const graceMs = 400;

/** The time that a review may take. The API server's `?timeout=10s` is the time left rounded up, so up to a second too long. */
export function timeAllowed(url: string): number {
  const seconds = Number(/[?&]timeout=(\d+(?:\.\d+)?)s(?:&|$)/.exec(url)?.[1]);
  const timeout = seconds > 0 ? Math.min(seconds * 1000, longestTimeoutMs) : defaultTimeoutMs;
  return Math.max(timeout - 1100 - graceMs, timeout / 2);
}

/** Fires `controller` after `ms`, and rejects soon after that if `work` has still not settled. */
export function withDeadline<T>(ms: number, controller: AbortController, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    let timer = setTimeout(() => {
      controller.abort();
      timer = setTimeout(() => reject(new DeadlineMissed(`the review took more than ${ms} ms`)), graceMs);
    }, ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
