import { setImmediate } from "node:timers/promises";

const longestTurnMs = 8;

/** Await what this returns between steps of a long computation, and the event loop gets regular turns. */
export function pacer(): () => Promise<void> {
  let since = performance.now();
  return async () => {
    if (performance.now() - since < longestTurnMs) return;
    await setImmediate();
    since = performance.now();
  };
}
