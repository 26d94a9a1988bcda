import type { Write } from "../checks/writes.js";
import { suppliesFor, withEntriesOf } from "../guardrails/require/supply.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { nameOf, subjectOf, type Change } from "../kube/object.js";
import { withChanges } from "../kube/store.js";
import { inApplyOrder, policyOf, proposedPolicy, type Policy } from "../patch/policy.js";
import { isApplied, type Replay } from "../patch/replay.js";
import { isSupplied } from "../patch/supplied.js";
import { recordsWith, withNamesFollowed, withRenamed } from "../rewrite/renamed.js";
import { renamesBetween, type Rename } from "../traffic/renames.js";
import type { Base, World } from "./ports.js";
import { replayOnce } from "./replay.js";

/** Each is a call to the API server while the change waits. The audit makes the rest. */
const mostFollowers = 64;

/** Those of the renames that concern the policy's operations. */
export const renamesFor = ({ patches, object }: Policy, renames: readonly Rename[]): Rename[] =>
  isSupplied(object)
    ? []
    : renames.filter(({ type, from }) => patches.some((patch) => patch.type === type && patch.name === from));

/** Whoever renames a listener updates their own policies. Nobody else can be asked to. */
function followers(before: Replay, after: Replay, change: Change, world: World): Extract<Write, { kind: "follow" }>[] {
  if (world.options.followRenames === false || before.base === after.base || after.runs.length === 0) return [];
  const all = renamesBetween(before.base, after.base);
  const { namespace } = subjectOf(change).metadata;
  return after.runs
    .flatMap(({ policy }) => {
      const renames = namespace === undefined || policy.namespace === namespace ? [] : renamesFor(policy, all);
      return renames.length > 0 && !world.pending?.has(policy.object)
        ? { kind: "follow" as const, policy: policy.object, renames }
        : [];
    })
    .slice(0, mostFollowers);
}

/** What patchwarden would store before it admits a change that leads from one replay to another, and the replay with that. */
export async function withWrites(
  gateway: GatewayId,
  { before, after }: { readonly before: Replay; readonly after: Replay },
  base: Base,
  change: Change,
  world: World,
): Promise<{ after: Replay; writes: Write[] }> {
  if (base.origin === "dump" || !world.controller.patchPoliciesEnabled) return { after, writes: [] };
  const policies = new Map(after.runs.map(({ policy }) => [policy.id, policy]));
  const replayed = (): Promise<Replay> => replayOnce(base, [...policies.values()].sort(inApplyOrder), world);

  const follows = followers(before, after, change, world);
  for (const { policy, renames } of follows)
    policies.set(
      nameOf(policy),
      policyOf(withNamesFollowed(withRenamed(policy, recordsWith(policy, renames, { at: world.now })), after.base)),
    );
  const followed = follows.length > 0 ? await replayed() : after;

  const { release, schema, controller } = world;
  const supplies =
    world.options.supply === false || isSupplied(subjectOf(change))
      ? []
      : suppliesFor(followed, gateway, { release, schema, controller, objects: withChanges(world.objects, [change]) });
  for (const policy of supplies) {
    const stored = policies.get(nameOf(policy))?.object;
    policies.set(nameOf(policy), stored ? policyOf(withEntriesOf(stored, policy)) : proposedPolicy(policy, undefined));
  }
  // The change may come to count on a policy that was left over, and that the audit is about to remove.
  const isIdle = ({ id }: Policy): boolean =>
    !before.runs.some(({ policy, steps }) => policy.id === id && steps.some(isApplied));
  const reused = after.runs.flatMap(({ policy, steps }) =>
    world.options.supply !== false &&
    isSupplied(policy.object) &&
    isIdle(policy) &&
    (before.runs.length === 0 || steps.some(isApplied))
      ? policy.object
      : [],
  );
  const stored = [...supplies, ...reused.filter((old) => !supplies.some((policy) => nameOf(policy) === nameOf(old)))];
  return {
    after: supplies.length > 0 ? await replayed() : followed,
    writes: [...follows, ...stored.map((policy): Write => ({ kind: "supply", policy }))],
  };
}
