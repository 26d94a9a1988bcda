import { subjectOf, type Change, type KubeObject } from "../kube/object.js";
import { isWatched } from "../kube/watched.js";
import { policyKind, policyOf } from "../patch/policy.js";
import { targetingOf } from "../patch/targets.js";
import { asksForExpansion, hasRecord, modesAskedBy, type Mode } from "../rewrite/annotations.js";
import type { Mutation } from "../rewrite/policy.js";
import { equal } from "../xds/json.js";
import { inputOf } from "./mutate-input.js";
import type { World } from "./ports.js";
import type { ReviewRequest } from "./verdict.js";

/** What the policy asks for, and what guardrails ask for on its behalf. */
export const modesFor = (policy: KubeObject, _world: World): Mode[] => modesAskedBy(policy);

/** Whether this Envoy Gateway would apply the policy, once its target is there. */
export const isOurs = (policy: KubeObject, { objects, controller }: World): boolean =>
  isWatched(policy, objects, controller) && targetingOf(policyOf(policy), objects, controller).kind !== "foreign";

/** A rewrite would turn an update that is always admitted into one that can be denied. */
const isWindingDown = ({ before, after }: Change): boolean =>
  before !== undefined &&
  equal(before.spec, after?.spec) &&
  (before.metadata.deletionTimestamp !== undefined || !equal(before.metadata.finalizers, after?.metadata.finalizers));

/** A policy in the form to store: repaired and pinned if it opted in, with its merges and template expanded. */
export async function mutate({ change }: ReviewRequest, world: World, signal: AbortSignal): Promise<Mutation> {
  const object = subjectOf(change);
  const untouched = { object, findings: [] };
  if (!change.after || object.kind !== policyKind) return untouched;
  const modes = modesFor(object, world);
  if (modes.length === 0 && !asksForExpansion(object) && !hasRecord(object)) return untouched;
  if (isWindingDown(change) || !isOurs(object, world)) return untouched;
  // Loaded late, since most runs of `check` rewrite nothing.
  const [{ rewritePolicy }, input] = await Promise.all([
    import("../rewrite/policy.js"),
    inputOf(object, change.before, world, signal),
  ]);
  return rewritePolicy({ object, stored: change.before, modes, ...input }, world);
}
