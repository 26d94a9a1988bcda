import { InputError } from "../../adapters/files/text.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { keyOf, subjectOf, type Change } from "../../kube/object.js";
import { deadline } from "../../lib/deadline.js";
import { inApplyOrder, policyKind, policyOf, type Policy } from "../../patch/policy.js";
import { replay, type Run } from "../../patch/replay.js";
import { withCrdDefaults } from "../../release/crds.js";
import type { Release } from "../../release/release.js";
import { worldsAfter } from "../../review/commit/worlds.js";
import { inputOf } from "../../review/mutate-input.js";
import { isOurs } from "../../review/mutate.js";
import type { World } from "../../review/ports.js";
import type { ResourceChange } from "../../xds/snapshot.js";
import { certainConfig, gatewaysAltered } from "../diff/configs.js";
import { realChanges } from "./difference.js";
import { migrationOf, type OperationResult } from "./migrate.js";
import { remainderOf } from "./remainder.js";

export interface MigrationPlan {
  /** By policy: what becomes of each operation, or why the policy stays as a whole. */
  readonly results: ReadonlyMap<string, readonly OperationResult[] | string>;
  /** The native objects to apply, then what becomes of the policies. */
  readonly moves: readonly Change[];
  /** Sentences on how the moves differ from the patches once other objects come. */
  readonly limits: readonly string[];
}

const isPolicy = (change: Change): boolean => subjectOf(change).kind === policyKind;

/** `world` has every object that was given but the policies, which are `pending`. A string says why there is no run. */
async function runOf(policy: Policy, pending: readonly Change[], world: World): Promise<Run | string> {
  const { object, gateway, id } = policy;
  if (!isOurs(object, world)) return "it is not for this Envoy Gateway";
  const stored = world.objects.get(policyKind, policy.namespace, object.metadata.name);
  const lookup = await world.bases.current(gateway, deadline());
  if (stored && lookup.kind === "found" && lookup.base.origin === "dump")
    throw new InputError(`the config dump already holds ${id}: run a twin with --envoy-gateway, or give --base`);
  const { input } = await inputOf(object, stored, world, deadline(), pending);
  return typeof input === "string" ? input : (replay(input, [policy], world.schema).runs[0] ?? "it does not apply");
}

/** For the policies among `given`, or with `all` for the stored ones too. */
export async function planMigration(given: readonly Change[], stored: World, all = false): Promise<MigrationPlan> {
  const pending = given.filter(isPolicy);
  const others = given.filter((change) => !isPolicy(change));
  const world = worldsAfter(others, stored)();
  const objects = all ? worldsAfter(pending, world)().objects.list(policyKind) : pending.map(subjectOf);
  if (objects.length === 0) throw new InputError(`there is no ${policyKind} to migrate`);
  const results = new Map<string, readonly OperationResult[] | string>();
  const remainders: Change[] = [];
  const limits = new Set<string>();
  let native: readonly Change[] = [];
  for (const policy of objects.map(policyOf).sort(inApplyOrder)) {
    const run = await runOf(policy, pending, world);
    if (typeof run === "string") {
      // Among all the stored ones, a policy that waits for its Gateway must not stop the rest.
      if (!all) throw new InputError(`${policy.id} cannot be migrated: ${run}`);
      results.set(policy.id, run);
      continue;
    }
    const migration = migrationOf(run, world, native);
    results.set(policy.id, migration.results);
    if (migration.results.every((result) => "stays" in result)) continue;
    remainders.push({ before: policy.object, after: remainderOf(policy.object, migration.results) });
    native = migration.changes;
    for (const limit of migration.limits) limits.add(limit);
  }
  return { results, moves: [...native, ...remainders], limits: [...limits] };
}

/** One change for each object, from what is stored to what `moves` leave of it. */
function combineChanges(given: readonly Change[], moves: readonly Change[], { crds }: Release): Change[] {
  const changes = new Map(given.map((change) => [keyOf(subjectOf(change)), change]));
  for (const move of moves) {
    const { before } = changes.get(keyOf(subjectOf(move))) ?? move;
    if (move.after) changes.set(keyOf(subjectOf(move)), { before, after: withCrdDefaults(move.after, crds) });
    else if (before) changes.set(keyOf(subjectOf(move)), { before });
    else changes.delete(keyOf(subjectOf(move)));
  }
  return [...changes.values()];
}

/** What the moves alter, by gateway. A native policy may reach further than the patch did, so each that it reaches is compared. */
export async function differencesOf(
  given: readonly Change[],
  moves: readonly Change[],
  world: World,
): Promise<Map<GatewayId, ResourceChange[]>> {
  const differences = new Map<GatewayId, ResourceChange[]>();
  for (const gateway of gatewaysAltered(moves, worldsAfter(given, world)())) {
    const patched = await certainConfig(gateway, given, world);
    differences.set(
      gateway,
      realChanges(patched, await certainConfig(gateway, combineChanges(given, moves, world.release), world)),
    );
  }
  return differences;
}
