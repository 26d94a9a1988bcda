import { contentOfPatch } from "../../findings/stored.js";
import { nameOf } from "../../kube/object.js";
import { policyKind, policyOf } from "../../patch/policy.js";
import type { Step } from "../../patch/replay.js";
import type { Context } from "../context.js";

/** Whether the same commit writes this operation. It is meant for the new config, so what it would do to the old one is moot. */
export function comesWithCommit({ policy, patch }: Step, { alongside = [] }: Context): boolean {
  const change = alongside.find(({ after }) => after?.kind === policyKind && nameOf(after) === policy.id);
  const earlier = change?.before ? policyOf(change.before).patches : [];
  return change !== undefined && !earlier.some((old) => contentOfPatch(old) === contentOfPatch(patch));
}
