import type { Context } from "../../checks/context.js";
import { attachedPolicyKinds } from "../../kube/kinds.js";
import { keyOf, subjectOf, type Change, type KubeObject } from "../../kube/object.js";
import { withChanges, type ObjectStore } from "../../kube/store.js";
import { policyKind } from "../../patch/policy.js";
import { replay, type Replay } from "../../patch/replay.js";
import type { Simulation } from "../../patch/simulation.js";
import { passesOn } from "../../traffic/compare/protections.js";
import type { Shift } from "../../traffic/compare/shifts.js";
import { isForRoutes, targetsSomeRoute } from "../../traffic/table/attached.js";
import { clustersOf } from "../../traffic/walk.js";
import { goesToTenant, policiesOf, shiftsOf, withoutPatches, type IsTenant } from "./comparison.js";
import { lossesBetween, withoutStored, type Loss } from "./losses.js";
import { isLocked, isOwnPolicy } from "./policies.js";

/*
 * What a namespace's attached policies take away. That is compared with the config that Envoy Gateway makes without
 * them, and not with the one before the change: a route that comes after such a policy never had the protection to lose.
 */

/**
 * Sets of the namespace's policies that may replace or mislead what somebody else put on its routes. A lock can come
 * from git, where a tenant may have written it, so the first set has every policy that targets a route.
 */
function overridersIn({ namespace, after }: Simulation, subject: KubeObject, objects: ObjectStore): KubeObject[][] {
  // The platform's protection is not denied for what a stored policy makes of it.
  if (isLocked(subject) && !targetsSomeRoute(subject)) return [];
  const isPatchedByOthers = after.runs.some(({ policy }) => policy.namespace !== namespace);
  const all = attachedPolicyKinds.flatMap((kind) => objects.list(kind));
  const local = all.filter(({ metadata }) => metadata.namespace === namespace);
  const own = local.filter(
    (policy) => targetsSomeRoute(policy) || isOwnPolicy(policy, namespace) || keyOf(policy) === keyOf(subject),
  );
  const hasOthers = isPatchedByOthers || all.some((policy) => !isForRoutes(policy) && !own.includes(policy));
  const unlocked = local.some(isLocked) && !isLocked(subject) ? local.filter((policy) => !isLocked(policy)) : [];
  const isSame = hasOthers && own.length === unlocked.length && own.every((policy) => unlocked.includes(policy));
  return [hasOthers ? own : [], isSame ? [] : unlocked].filter((policies) => policies.length > 0);
}

/** Requests that come to reach a tenant's backend, where they reached none. */
const newlyServed = ({ before, after, schema }: Simulation, isTenant: IsTenant): Shift[] =>
  [...shiftsOf({ before: before.config, after: after.config, schema }, isTenant)].filter(
    (shift) =>
      shift.after &&
      passesOn(shift.after) &&
      goesToTenant(shift, isTenant) &&
      !(shift.before && passesOn(shift.before)),
  );

/** Whether the requests go to the route of a loss, or by a route that a patch adds to its backend. */
function meets({ after: route }: Shift, { shift: { after: lacking } }: Loss): boolean {
  if (!route || !lacking) return false;
  const backends = clustersOf(lacking.node);
  return route.owner ? route.name === lacking.name : clustersOf(route.node).some((name) => backends.includes(name));
}

/**
 * The losses that are new, and those that were stored but that more requests now meet. Undefined if a config is not
 * known. Throws LimitExceeded.
 */
export async function lossesToPolicies(
  simulation: Simulation,
  isTenant: IsTenant,
  context: Context,
): Promise<Loss[] | undefined> {
  const { gateway, schema } = simulation;
  const { change, objects: stored } = context;
  const [subject, changed] = [subjectOf(change), withChanges(stored, [change])];
  const sets = overridersIn(simulation, subject, changed);
  const served = sets.length > 0 && !context.audit ? newlyServed(simulation, isTenant) : [];
  if (subject.kind === policyKind && served.length === 0) return [];

  async function lossesIn(side: Replay, objects: ObjectStore, changes: Change[]): Promise<Loss[] | undefined> {
    const base = await context.baseAfter?.(changes, gateway);
    if (!base) return undefined;
    const others = policiesOf(side).filter(({ namespace }) => !isTenant(namespace));
    const [before, after] = [replay(base, others, schema).config, withoutPatches(side, isTenant, schema)];
    return lossesBetween({ before, after, base, schema, objects, isTenant, by: "policies" });
  }

  const losses = new Map<string, Loss>();
  for (const overriders of sets) {
    const removals = overriders.flatMap(({ kind, metadata }): Change | [] => {
      const before = stored.get(kind, metadata.namespace, metadata.name);
      return before ? { before } : [];
    });
    const isLeftOut = subject.kind === policyKind || overriders.some((policy) => keyOf(policy) === keyOf(subject));
    const found = await lossesIn(simulation.after, changed, isLeftOut ? removals : [change, ...removals]);
    // Without a twin a patch is judged as far as it goes, since the policies were judged when they came.
    if (!found) return subject.kind === policyKind ? [] : undefined;
    const old = found.length > 0 ? await lossesIn(simulation.before, stored, removals) : [];
    const wider = found.filter((loss) => served.some((shift) => meets(shift, loss)));
    for (const loss of [...withoutStored(found, () => old ?? []), ...wider]) losses.set(loss.key, loss);
  }
  return [...losses.values()];
}
