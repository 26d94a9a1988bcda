import { equal, type Json } from "../../lib/json.js";
import { isApplied, type Replay, type Run, type Step } from "../../patch/replay.js";
import type { Schema } from "../../xds/schema.js";
import { changedLeaves, leafText, valueOf, type Leaf } from "../../lib/leaves.js";
import { PartFinder, type Parts } from "./parts.js";
import { orderKey } from "./running-filters.js";

/** A setting that a policy decides before the upgrade or after it, and that ends up with another value. */
export interface Difference {
  /** The operation that sets it. */
  readonly step: Step | undefined;
  readonly setting: string;
  /** The parts that have the setting, such as routes. */
  readonly labels: string[];
  readonly before: Json | undefined;
  readonly after: Json | undefined;
  /** The policy sets it only before the upgrade, only after it, or both times. */
  readonly decided: "before" | "after" | "both";
  /** The part itself is gone after the upgrade, or nothing leads to it. */
  readonly isGone: boolean;
}

interface Edit {
  readonly key: string;
  readonly label: string;
  readonly leaf: Leaf;
}

/** By an id that is the same for the same leaf of the same part. */
function editsBetween(input: Parts, output: Parts): Map<string, Edit> {
  const edits = new Map<string, Edit>();
  for (const [key, { label, inherited }] of new Map([...input, ...output])) {
    const [before, after] = [input, output].map((parts) => parts.get(key)?.settings ?? inherited);
    for (const leaf of changedLeaves(before, after)) edits.set(JSON.stringify([key, leaf]), { key, label, leaf });
  }
  return edits;
}

/** One gateway's policies as one release applies them. */
export class Effects {
  readonly #finder: PartFinder;
  readonly final: Parts;

  constructor(
    readonly replay: Replay,
    schema: Schema,
  ) {
    this.#finder = new PartFinder(replay, schema);
    this.final = this.#finder.partsOf(replay.config);
  }

  editsOf({ input, output }: Run): Map<string, Edit> {
    return editsBetween(this.#finder.partsOf(input), this.#finder.partsOf(output));
  }

  /** The last operation of the run that changes the leaf. */
  stepBehind({ steps, output }: Run, { key, leaf }: Edit): Step | undefined {
    const applied = steps.filter(isApplied);
    const valueIn = (config: Run["input"]) => valueOf(this.#finder.partsOf(config).get(key)?.settings, leaf);
    if (applied.length === 1) return applied[0];
    const last = valueIn(output);
    return applied.findLast(({ input }) => !equal(valueIn(input), last));
  }
}

/** A policy's run, among all those of its gateway. */
export interface Side {
  readonly effects: Effects;
  readonly run: Run;
}

const mostDifferences = 5;

/**
 * A policy has the same effect if each setting that it changes, on either release, has the same value in both final
 * configs. So a default that a release changes elsewhere is no difference, and neither is one that the policy overrides.
 */
export function differencesOf(old: Side, next: Side): Difference[] {
  const [was, now] = [old.effects.editsOf(old.run), next.effects.editsOf(next.run)];
  const found = new Map<string, Difference>();
  for (const [id, edit] of new Map([...now, ...was])) {
    const [oldPart, newPart] = [old.effects.final.get(edit.key), next.effects.final.get(edit.key)];
    // A selector is meant to reach what a release adds.
    if (!oldPart && !was.has(id)) continue;
    const [before, after] = [valueOf(oldPart?.settings, edit.leaf), valueOf(newPart?.settings, edit.leaf)];
    const isMoot = edit.leaf[0] === orderKey && (before === undefined || after === undefined);
    if (isMoot || equal(before, after)) continue;

    const decided = !now.has(id) ? "before" : was.has(id) ? "both" : "after";
    const setting = edit.leaf[0] === orderKey ? leafText(edit.leaf.slice(1)) : leafText(edit.leaf);
    const group = newPart ? `${decided} ${setting}` : "gone";
    const known = found.get(group);
    if (known && !known.labels.includes(edit.label)) known.labels.push(edit.label);
    if (known || found.size >= mostDifferences) continue;
    const { effects, run } = decided === "after" ? next : old;
    const step = effects.stepBehind(run, edit);
    found.set(group, { step, setting, labels: [edit.label], before, after, decided, isGone: !newPart });
  }
  return [...found.values()];
}
