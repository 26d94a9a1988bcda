import { canonicalText } from "../lib/json.js";
import type { Patch } from "../patch/policy.js";
import type { Fact } from "./fact.js";

/**
 * Tells the faults that were there before the change. `keyOf` gives a fault's content and not its position, so that
 * reordering changes nothing. Each of `stored` excuses one fault only: a second of the same content is new.
 */
export function alreadyStored<T>(stored: readonly T[], keyOf: (fault: T) => string): (fault: T) => boolean {
  if (stored.length === 0) return () => false;
  const left = new Map<string, number>();
  for (const key of stored.map(keyOf)) left.set(key, (left.get(key) ?? 0) + 1);
  return (fault) => {
    const key = keyOf(fault);
    const count = left.get(key) ?? 0;
    left.set(key, count - 1);
    return count > 0;
  };
}

/** Marks a fact that the stored version of the object gives too. */
export const asStored = <F extends Pick<Fact, "cause" | "excuse">>(fact: F): F => ({
  ...fact,
  excuse: "already-stored",
  cause: `${fact.cause} (as in the stored version)`,
});

/** What an operation says, wherever it stands in its policy. */
export const contentOfPatch = (patch: Patch): string => canonicalText({ ...patch, index: 0 });
