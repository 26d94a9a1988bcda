import type { ReviewRequest } from "../checks/context.js";
import { annotation, subjectOf, type KubeObject } from "../kube/object.js";
import { equal } from "../lib/json.js";
import { policyKind, policyOf } from "../patch/policy.js";
import { isSupplied } from "../patch/supplied.js";
import { onlyFollows, renamedIn, withNamesFollowed, type Renamed } from "../rewrite/renamed.js";
import { digestsToSuspend, withSuspended } from "../rewrite/suspended.js";
import type { World } from "./ports.js";

/* patchwarden's own writes come back to it as reviews. */

const isOwn = ({ requester }: ReviewRequest, { options }: World): boolean =>
  requester !== undefined && requester.username === options.ownAccount;

/** Whether it is a write that was judged as part of the change which it makes way for. */
export function isJudgedAlready(request: ReviewRequest, world: World): boolean {
  const { change, audit } = request;
  if (isSupplied(subjectOf(change))) return audit === true || isOwn(request, world);
  const { before, after } = change;
  if (!isOwn(request, world) || !before || after?.kind !== policyKind) return false;
  return onlyFollows(before, after) || equal(after.spec, withSuspensionsMade(request, world, before)?.spec);
}

/** `policy` with those operations suspended that patchwarden names in this very write, if it does. */
export function withSuspensionsMade(request: ReviewRequest, world: World, policy: KubeObject): KubeObject | undefined {
  const { before, after } = request.change;
  const asks =
    isOwn(request, world) && before && after && annotation(before, "suspended") !== annotation(after, "suspended");
  return asks ? withSuspended(policy, digestsToSuspend(after)) : undefined;
}

/** Whether patchwarden is recording a rename, in which case nothing else of the policy may change. */
export function recordsRename(request: ReviewRequest, world: World): boolean {
  const { before, after } = request.change;
  return isOwn(request, world) && !!before && !!after && annotation(before, "renamed") !== annotation(after, "renamed");
}

/**
 * A policy with the names that its targets have now. Its author can edit the record, and the result is reviewed as theirs.
 * So under its own account, patchwarden acts only on the renames that it adds in that very write.
 */
export async function withRenamesFollowed(
  request: ReviewRequest,
  world: World,
  signal: AbortSignal,
): Promise<KubeObject | undefined> {
  const { before, after } = request.change;
  if (after?.kind !== policyKind || renamedIn(after).length === 0) return undefined;
  const lookup = await world.bases.current(policyOf(after).gateway, signal);
  if (lookup.kind !== "found") return undefined;
  const known = renamedIn(before);
  const fresh = ({ from, at }: Renamed): readonly string[] =>
    known.some((old) => old.at === at) ? [] : from.slice(0, 1);
  return withNamesFollowed(after, lookup.base.config, isOwn(request, world) ? fresh : undefined);
}
