import type { Write } from "../checks/writes.js";
import { suppliesFor, withEntriesOf } from "../guardrails/require/supply.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { nameOf, subjectOf, type Change, type KubeObject } from "../kube/object.js";
import { withChanges } from "../kube/store.js";
import { equal } from "../lib/json.js";
import { inApplyOrder, policyKind, policyOf, type Policy } from "../patch/policy.js";
import { isApplied, type Replay } from "../patch/replay.js";
import { isSupplied } from "../patch/supplied.js";
import { recordsWith, withNamesFollowed, withRenamed } from "../rewrite/renamed.js";
import { renamesBetween, type Rename } from "../traffic/renames.js";
import type { Snapshot } from "../xds/snapshot.js";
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
async function following(
  before: Snapshot,
  after: Replay,
  changes: readonly Change[],
  world: World,
): Promise<{ readonly followed: Replay; readonly follows: Write[] }> {
  const authors = changes
    .map(subjectOf)
    .flatMap(({ kind, metadata }) => (kind === policyKind ? [] : [metadata.namespace]));
  const isPossible = world.options.followRenames !== false && before !== after.base && !authors.includes(undefined);
  const all = isPossible && after.runs.length > 0 ? renamesBetween(before, after.base) : [];
  const follows: Write[] = [];
  const policies = after.runs.map(({ policy }) => {
    const { object, namespace } = policy;
    const renames = authors.includes(namespace) || world.pending?.has(object) ? [] : renamesFor(policy, all);
    if (renames.length === 0 || follows.length === mostFollowers) return policy;
    follows.push({ kind: "follow", policy: object, renames });
    return policyOf(
      withNamesFollowed(withRenamed(object, recordsWith(object, renames, { at: world.now })), after.base),
    );
  });
  return { followed: follows.length > 0 ? await again(after, policies, world) : after, follows };
}

/** The replay with these policies too, or with their operations in the stored ones of their names. */
function including(replayed: Replay, supplies: readonly KubeObject[], world: World): Replay | Promise<Replay> {
  const policies = new Map(replayed.runs.map(({ policy }) => [policy.id, policy]));
  for (const policy of supplies) {
    const stored = policies.get(nameOf(policy))?.object;
    policies.set(nameOf(policy), policyOf(stored ? withEntriesOf(stored, policy) : policy));
  }
  return supplies.length > 0 ? again(replayed, [...policies.values()], world) : replayed;
}

const again = ({ base }: Replay, policies: readonly Policy[], world: World): Promise<Replay> =>
  replayOnce({ config: base, origin: "twin" }, policies.toSorted(inApplyOrder), world);

/** Supplied policies that the change comes to count on. They may be left over, and about to be removed by the audit. */
function reused(before: Replay, after: Replay): KubeObject[] {
  const wasIdle = ({ id }: Policy): boolean =>
    !before.runs.some(({ policy, steps }) => policy.id === id && steps.some(isApplied));
  return after.runs.flatMap(({ policy, steps }) =>
    isSupplied(policy.object) && wasIdle(policy) && (before.runs.length === 0 || steps.some(isApplied))
      ? policy.object
      : [],
  );
}

interface Replays {
  readonly before: Replay;
  readonly after: Replay;
}

/**
 * The two sides of a change as they are with what patchwarden stores, and what it must store before it admits the change.
 * Files never hold the supplied policies, so those that were due before count as stored, and not as the change's doing.
 */
export async function withWrites(
  gateway: GatewayId,
  { before, after }: Replays,
  origin: Base["origin"],
  change: Change,
  world: World,
): Promise<Replays & { readonly writes: Write[] }> {
  if (origin === "dump" || !world.controller.patchPoliciesEnabled) return { before, after, writes: [] };
  const { release, schema, controller, objects } = world;
  const supplies = world.options.supply !== false && !isSupplied(subjectOf(change));
  const due = supplies ? suppliesFor(before, gateway, world) : [];
  // A policy that is written is held to what is required. One that is deleted is made up for.
  if (change.after?.kind === policyKind) {
    const lacking = new Set((due.length > 0 ? suppliesFor(after, gateway, world) : []).map(nameOf));
    const still = due.filter((policy) => lacking.has(nameOf(policy)));
    return { before: await including(before, still, world), after: await including(after, still, world), writes: [] };
  }

  const { followed, follows } = await following(before.base, after, [change], world);
  if (!supplies) return { before, after: followed, writes: follows };

  const needed = suppliesFor(followed, gateway, {
    release,
    schema,
    controller,
    objects: withChanges(objects, [change]),
  });
  const kept = reused(before, after).filter((old) => !needed.some((policy) => nameOf(policy) === nameOf(old)));
  const isNew = (policy: KubeObject): boolean => needed.includes(policy) && !due.some((other) => equal(other, policy));
  return {
    before: await including(before, due, world),
    after: await including(followed, needed, world),
    writes: [
      ...follows,
      ...[...needed, ...kept].map((policy): Write => ({ kind: "supply", policy, isNew: isNew(policy) })),
    ],
  };
}

/** A replay once patchwarden has stored all that `changes` call for. `world` holds them, and `before` is the base without them. */
export async function afterWrites(
  gateway: GatewayId,
  before: Snapshot,
  after: Replay,
  changes: readonly Change[],
  world: World,
): Promise<Replay> {
  const { followed } = await following(before, after, changes, world);
  const supplies = world.options.supply !== false && world.controller.patchPoliciesEnabled;
  return including(followed, supplies ? suppliesFor(followed, gateway, world) : [], world);
}
