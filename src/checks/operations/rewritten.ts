import { contentOfPatch } from "../../findings/stored.js";
import { nameOf, type Change } from "../../kube/object.js";
import { memoised } from "../../lib/memo.js";
import { policyKind, policyOf } from "../../patch/policy.js";
import type { Step } from "../../patch/replay.js";
import type { Context } from "../context.js";

const policyWrites = memoised(
  (changes: readonly Change[]): ReadonlyMap<string, Change> =>
    new Map(changes.flatMap((change) => (change.after?.kind === policyKind ? [[nameOf(change.after), change]] : []))),
);

/** Whether the same commit writes this operation. It is meant for the new config, so what it would do to the old one is moot. */
export function comesWithCommit({ policy, patch }: Step, { alongside }: Context): boolean {
  const change = alongside && policyWrites(alongside).get(policy.id);
  const earlier = change?.before ? policyOf(change.before).patches : [];
  return change !== undefined && !earlier.some((old) => contentOfPatch(old) === contentOfPatch(patch));
}
