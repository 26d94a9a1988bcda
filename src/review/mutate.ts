import type { ReviewRequest } from "../checks/context.js";
import type { Finding } from "../findings/finding.js";
import { objectAlone, wholeConfig } from "../findings/premises.js";
import { rewritesAskedFor } from "../guardrails/rewrites.js";
import { deservesLock, lockCodes } from "../guardrails/rules/locks.js";
import { apiGroup, subjectOf, type Change, type KubeObject } from "../kube/object.js";
import type { Requester } from "../kube/requester.js";
import { isWatched } from "../kube/watched.js";
import { equal } from "../lib/json.js";
import { policyKind, policyOf } from "../patch/policy.js";
import { isSupplied } from "../patch/supplied.js";
import { targetingOf } from "../patch/targets.js";
import {
  annotationPlace,
  asksForExpansion,
  hasRecord,
  modesAmong,
  modesAskedBy,
  type Mode,
} from "../rewrite/annotations.js";
import { rewritePolicy, type Mutation } from "../rewrite/policy.js";
import { isExpanded } from "../rewrite/record.js";
import { gradeAll } from "./grade.js";
import { handover } from "./handover.js";
import { inputOf } from "./mutate-input.js";
import { recordsRename, withRenamesFollowed, withSuspensionsMade } from "./own-writes.js";
import type { World } from "./ports.js";
import { caughtUp, contextOf } from "./review.js";

/** What the policy asks for, and what guardrails ask for on its behalf. */
export const modesFor = (policy: KubeObject, world: World, requester?: Requester): Mode[] =>
  modesAmong([...modesAskedBy(policy), ...rewritesAskedFor(policy, world, requester)]);

/** Whether this Envoy Gateway would apply the policy, once its target is there. */
export const isOurs = (policy: KubeObject, { objects, controller }: World): boolean =>
  isWatched(policy, objects, controller) && targetingOf(policyOf(policy), objects, controller).kind !== "foreign";

/** A rewrite would turn an update that is always admitted into one that can be denied. */
const isWindingDown = ({ before, after }: Change): boolean =>
  before !== undefined &&
  equal(before.spec, after?.spec) &&
  (before.metadata.deletionTimestamp !== undefined || !equal(before.metadata.finalizers, after?.metadata.finalizers));

async function rewrite({ change, requester }: ReviewRequest, world: World, signal: AbortSignal): Promise<Mutation> {
  const object = subjectOf(change);
  const untouched = { object, facts: [] };
  if (!change.after) return untouched;
  const modes = modesFor(object, world, requester);
  if (modes.length === 0 && !asksForExpansion(object) && !hasRecord(object)) return untouched;
  if (isWindingDown(change) || !isOurs(object, world)) return untouched;
  const rewriteIn = async (known: World): Promise<Mutation> =>
    rewritePolicy(
      { object, stored: change.before, modes, ...(await inputOf(object, change.before, known, signal)) },
      known,
    );
  const mutation = await rewriteIn(world);
  if (!asksForExpansion(object) || isExpanded(mutation.object)) return mutation;
  // A watch can be late, and the validator would then deny a policy that could have been expanded.
  const current = await caughtUp(world, [...wholeConfig, "rules"], signal);
  return current ? rewriteIn(current) : mutation;
}

export interface Mutated {
  readonly object: KubeObject;
  readonly findings: readonly Finding[];
}

async function withLock(request: ReviewRequest, world: World): Promise<Mutated> {
  const object = subjectOf(request.change);
  if (!(await deservesLock(contextOf(request, world)))) return { object, findings: [] };
  const annotations = { ...object.metadata.annotations, [`${apiGroup}/locked`]: "true" };
  const fact = {
    code: lockCodes.PW723,
    restsOn: objectAlone,
    place: annotationPlace("locked"),
    cause: "the policy is stored as the platform's, so the namespace may not change or delete it",
    fix: 'if it is the tenant\'s own, set the annotation to "false"',
  };
  return { object: { ...object, metadata: { ...object.metadata, annotations } }, findings: gradeAll([fact]) };
}

/**
 * An object in the form to store. A patch policy is repaired and pinned if it opted in, with its merges and template
 * expanded. The platform's policy of another kind is locked.
 */
export async function mutate(written: ReviewRequest, world: World, signal: AbortSignal): Promise<Mutated> {
  if (subjectOf(written.change).kind !== policyKind) return withLock(written, world);
  const suspended = withSuspensionsMade(written, world, subjectOf(written.change));
  if (suspended) return { object: suspended, findings: [] };
  const followed = await withRenamesFollowed(written, world, signal);
  const request = followed ? { ...written, change: { ...written.change, after: followed } } : written;
  if (recordsRename(written, world) || isSupplied(subjectOf(written.change)))
    return { object: subjectOf(request.change), findings: [] };
  const handed = await handover(request, world, signal);
  const change = handed ? { ...request.change, after: handed.object } : request.change;
  const { object, facts } = await rewrite({ ...request, change }, world, signal);
  return { object, findings: gradeAll([...(handed?.facts ?? []), ...facts]) };
}
