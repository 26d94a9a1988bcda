import type { KubeObject } from "../kube/object.js";
import type { Json } from "../lib/json.js";
import type { Patch } from "../patch/policy.js";
import type { Mode } from "./annotations.js";
import { confine } from "./confine.js";
import { digestOf, entryOf, patchesIn } from "./entries.js";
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

/** The entry with its stored rewrite, if it has one. This needs no config, unlike a new rewrite. */
export const carriedOver = ({ submitted, original, stored, hasNewValue }: Lineage): Revised => ({
  original,
  entry: stored ?? submitted,
  reasons: stored
    ? [`kept as it was rewritten before, since ${hasNewValue ? "only the value is new" : "the original is unchanged"}`]
    : [],
});

function revise(start: Revised, patch: Patch, later: readonly Patch[], modes: readonly Mode[], bench: Bench): Revised {
  const repaired = modes.includes("repair") ? repair(patch, later, bench) : undefined;
  const pinned = modes.includes("pin") ? pin(repaired?.patch ?? patch, bench) : undefined;
  const confined = modes.includes("confine") ? confine((pinned ?? repaired)?.patch ?? patch, bench) : undefined;
  const last = confined ?? pinned ?? repaired;
  if (!last) return start;
  const reasons = [repaired, pinned, confined].flatMap((rewrite) => rewrite?.reason ?? []);
  return { original: start.original, entry: entryOf(last.patch), reasons };
}

/** The digests of those entries that apply, each after the ones before it. */
function digestsThatApply(policy: KubeObject, entries: readonly Json[], start: Bench): Set<string> {
  const digests = new Set<string>();
  let bench = start;
  for (const patch of patchesIn(policy, entries)) {
    const next = advance(bench, patch);
    if (next !== bench) digests.add(digestOf(entries[patch.index] ?? null));
    bench = next;
  }
  return digests;
}

/**
 * Repairs and pins the author's entries in turn, each on the config that the ones before it leave. A stored rewrite
 * is kept even if it fails now, or it would move to whatever took its element's place. It is dropped only if the
 * author's own edit makes it fail; `earlier` are the entries before that edit.
 */
export function reviseEntries(
  policy: KubeObject,
  lineages: readonly Lineage[],
  { modes, earlier }: { modes: readonly Mode[]; earlier: readonly Json[] },
  start: Bench,
): Revised[] {
  const submitted = patchesIn(
    policy,
    lineages.map((lineage) => lineage.submitted),
  );
  let bench = start;
  let applied: Set<string> | undefined;
  const isBrokenByEdit = ({ stored, hasNewValue }: Lineage, { entry }: Revised): boolean =>
    stored !== undefined &&
    patchesIn(policy, [entry]).some((patch) => attempt(patch, bench).kind !== "applied") &&
    (hasNewValue ?? (applied ??= digestsThatApply(policy, earlier, start)).has(digestOf(stored)));
  return lineages.map((lineage, index) => {
    const reviseFrom = (begun: Revised): Revised => {
      const [patch] = patchesIn(policy, [begun.entry]);
      return patch ? revise(begun, patch, submitted.slice(index + 1), modes, bench) : begun;
    };
    const kept = reviseFrom(carriedOver(lineage));
    const revised = isBrokenByEdit(lineage, kept) ? reviseFrom(carriedOver({ ...lineage, stored: undefined })) : kept;
    bench = patchesIn(policy, [revised.entry]).reduce(advance, bench);
    return revised;
  });
}
