import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { DeadlineMissed, enforceDeadline, sleep, withTimeout } from "../../src/lib/deadline.js";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const untilAborted = (signal: AbortSignal) => sleep(60_000, signal).then(() => signal.aborted);

test("work is aborted by its timeout or by the outer signal, and leaves no timer behind", async () => {
  const outer = new AbortController();
  const timedOut = withTimeout(100, outer.signal, untilAborted);
  const cancelled = withTimeout(10_000, outer.signal, untilAborted);
  await vi.advanceTimersByTimeAsync(100);
  expect(await timedOut).toBe(true);
  outer.abort();
  expect(await cancelled).toBe(true);
  expect(await withTimeout(10_000, outer.signal, untilAborted)).toBe(true);
  expect(vi.getTimerCount()).toBe(0);
});

test("work that heeds its signal still answers, and work that does not is given up after the grace", async () => {
  const limits = { ms: 100, graceMs: 50 };
  const controller = new AbortController();
  const heeding = enforceDeadline(limits, controller, untilAborted(controller.signal));
  const stuck = enforceDeadline(limits, new AbortController(), new Promise(() => {})).catch((error) => error);
  await vi.advanceTimersByTimeAsync(150);
  expect(await heeding).toBe(true);
  expect(await stuck).toBeInstanceOf(DeadlineMissed);
});
