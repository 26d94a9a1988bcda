import { setImmediate as nextTurn } from "node:timers/promises";

/** Await the result inside a long loop: it lets waiting requests run about every 10 ms. */
export function pauser(): () => Promise<void> | undefined {
  let due = 0;
  return () => {
    if (performance.now() < due) return undefined;
    return nextTurn().then(() => void (due = performance.now() + 10));
  };
}

/** The value of a promise that never rejects, or nothing if the signal fires or the time is up first. */
export function within<T>(promise: Promise<T>, signal: AbortSignal, milliseconds?: number): Promise<T | undefined> {
  return new Promise((resolve) => {
    const finish = (value?: T): void => {
      clearTimeout(timer);
      signal.removeEventListener("abort", giveUp);
      resolve(value);
    };
    const giveUp = (): void => finish();
    const timer = milliseconds === undefined ? undefined : setTimeout(giveUp, milliseconds);
    signal.addEventListener("abort", giveUp);
    if (signal.aborted) giveUp();
    void promise.then(finish);
  });
}

/** Sleeps, and wakes early when `signal` fires. */
export const sleep = (milliseconds: number, signal: AbortSignal): Promise<void> =>
  within(new Promise<void>(() => undefined), signal, milliseconds);

/** Gives `work` a signal that fires with `signal` or after a time. On Node 20, AbortSignal.any would leak on each use. */
export async function withTimeout<T>(
  milliseconds: number,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const timer = setTimeout(abort, milliseconds);
  signal.addEventListener("abort", abort);
  if (signal.aborted) abort();
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", abort);
  }
}

export class DeadlineMissed extends Error {}

/** For work that may not heed its signal: fires `controller` after `ms`, and rejects `graceMs` later if `work` goes on. */
export function enforceDeadline<T>(
  { ms, graceMs }: { readonly ms: number; readonly graceMs: number },
  controller: AbortController,
  work: Promise<T>,
): Promise<T> {
  return new Promise((resolve, reject) => {
    let timer = setTimeout(() => {
      controller.abort();
      timer = setTimeout(() => reject(new DeadlineMissed(`the review took more than ${ms} ms`)), graceMs);
    }, ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** For one step of a command: enough for a twin to translate a large Gateway on a busy machine. */
export const deadline = (): AbortSignal => AbortSignal.timeout(120_000);
