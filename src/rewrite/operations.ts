import type { KubeObject } from "../kube/object.js";
import type { Patch } from "../patch/policy.js";
import type { Json } from "../xds/json.js";
import type { Mode } from "./annotations.js";
import { entryOf, patchesIn } from "./entries.js";
import type { Lineage } from "./history.js";
import { pin } from "./pin.js";
import { repair } from "./repair.js";
import { advance, attempt, type Bench } from "./trial.js";

/** One of the author's entries in the form to store. There are reasons only if that is not the form submitted. */
export interface Revised {
  readonly original: Json;
  readonly entry: Json;
  readonly reasons: readonly string[];
}

/** All that can be done without the gateway's config. */
export const carriedOver = ({ submitted, original, stored }: Lineage): Revised => ({
  original,
  entry: stored ?? submitted,
  reasons: stored ? ["kept as it was rewritten before, since the original is unchanged"] : [],
});

function revise(start: Revised, patch: Patch, later: readonly Patch[], modes: readonly Mode[], bench: Bench): Revised {
  const repaired = modes.includes("repair") ? repair(patch, later, bench) : undefined;
  const pinned = modes.includes("pin") ? pin(repaired?.patch ?? patch, bench) : undefined;
  const last = pinned ?? repaired;
  if (!last) return start;
  const reasons = [repaired, pinned].flatMap((rewrite) => rewrite?.reason ?? []);
  return { original: start.original, entry: entryOf(last.patch), reasons };
}

/**
 * Repairs and pins the author's entries in turn, each on the config that the ones before it leave. A stored rewrite
 * stands even where it fails now, or it would move to whatever took its element's place. The exception is an `edited`
 * list, in which an earlier entry may have changed what it refers to.
 */
export function reviseEntries(
  policy: KubeObject,
  lineages: readonly Lineage[],
  { modes, edited }: { modes: readonly Mode[]; edited: boolean },
  start: Bench,
): Revised[] {
  const submitted = patchesIn(
    policy,
    lineages.map((lineage) => lineage.submitted),
  );
  let bench = start;
  return lineages.map((lineage, index) => {
    const fails = (patch: Patch): boolean => attempt(patch, bench).kind !== "applied";
    const lapsed = edited && lineage.stored !== undefined && patchesIn(policy, [lineage.stored]).some(fails);
    const begun = carriedOver(lapsed ? { ...lineage, stored: undefined } : lineage);
    const [patch] = patchesIn(policy, [begun.entry]);
    const revised = patch ? revise(begun, patch, submitted.slice(index + 1), modes, bench) : begun;
    bench = patchesIn(policy, [revised.entry]).reduce(advance, bench);
    return revised;
  });
}
