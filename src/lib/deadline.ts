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

/** For one step of a command: enough for a twin to translate a large Gateway on a busy machine. */
export const deadline = (): AbortSignal => AbortSignal.timeout(120_000);
