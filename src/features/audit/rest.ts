import { within } from "../../lib/deadline.js";

/** Sleeps, and wakes early when `signal` fires. */
export const rest = (milliseconds: number, signal: AbortSignal): Promise<void> =>
  within(new Promise<void>(() => undefined), signal, milliseconds);

/** Gives `work` a signal that fires with `signal` or after a time. On Node 20, AbortSignal.any would leak on each use. */
export async function withDeadline<T>(
  milliseconds: number,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const deadline = new AbortController();
  const abort = (): void => deadline.abort();
  const timer = setTimeout(abort, milliseconds);
  signal.addEventListener("abort", abort);
  if (signal.aborted) abort();
  try {
    return await work(deadline.signal);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", abort);
  }
}
