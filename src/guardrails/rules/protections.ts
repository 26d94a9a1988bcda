import type { Context } from "../../checks/context.js";
import type { Simulated } from "../../checks/impact.js";
import { locationOf } from "../../findings/blame.js";
import { attachedPolicyKinds } from "../../kube/kinds.js";
import { keyOf, subjectOf, type Change, type KubeObject } from "../../kube/object.js";
import { withChanges } from "../../kube/store.js";
import { child } from "../../lib/json.js";
import { policyKind } from "../../patch/policy.js";
import { replay, type Replay } from "../../patch/replay.js";
import type { Simulation } from "../../patch/simulation.js";
import { isForRoutes } from "../../traffic/table/attached.js";
import { commonCodes } from "../common.js";
import { configAsStored, policiesOf, withoutPatches, type IsTenant } from "../restricted/comparison.js";
import { lossesBetween, withoutStored, type Loss } from "../restricted/losses.js";
import { patchLosses } from "../restricted/patch-losses.js";
import { isLocked, looksOwn } from "../restricted/policies.js";
import { grouped, isForAnotherReview, stepBehind } from "../restricted/reports.js";
import { restrictedCodes } from "../restricted/violations.js";
import type { Rule, Violation } from "../rule.js";
import type { Spec } from "../spec.js";

const weakening = { code: restrictedCodes.PW613, deniesDelete: true, commitMayFix: true };

const causeOf = (routes: string, { text }: Loss): string =>
  `it weakens a protection that is not the namespace's own: requests ${text} on ${routes}`;

function ofPatches({ simulation, redactor }: Simulated, isTenant: IsTenant, context: Context): Violation[] {
  const stored = { ...simulation.after, config: configAsStored(simulation, context) };
  const losses = withoutStored(patchLosses(simulation.after, isTenant, context), () =>
    patchLosses(stored, isTenant, context),
  );
  return grouped(losses, ({ text }) => text, redactor).flatMap(({ first, routes }) => {
    const step = stepBehind(first, simulation, isTenant);
    if (isForAnotherReview(step, simulation, context)) return [];
    const fix = context.change.after
      ? "leave that filter's config as it is, give a new route the per-filter config of its neighbours, or ask the cluster's operator"
      : "change or delete that policy first";
    return {
      ...weakening,
      identity: first.text,
      ...locationOf(step, simulation),
      cause: causeOf(routes.text(), first),
      fix,
    };
  });
}

/**
 * Sets of the namespace's policies that may replace or mislead what somebody else put on its routes. A lock can come
 * from git, where a tenant may have written it, so the first set takes no lock on trust.
 */
function overridersIn({ namespace, after }: Simulation, { change, objects }: Context): KubeObject[][] {
  const subject = subjectOf(change);
  const store = withChanges(objects, [change]);
  const isPatchedByOthers = after.runs.some(({ policy }) => policy.namespace !== namespace);
  const all = attachedPolicyKinds.flatMap((kind) => store.list(kind));
  const local = all.filter(({ metadata }) => metadata.namespace === namespace);
  const isOwn = (policy: KubeObject): boolean =>
    local.includes(policy) && (isForRoutes(policy) || looksOwn(policy, namespace) || keyOf(policy) === keyOf(subject));
  const hasOthers = isPatchedByOthers || all.some((policy) => !isOwn(policy) && !isForRoutes(policy));
  const own = hasOthers ? local.filter(isOwn) : [];
  // Adding a protection is not denied for what a stored policy makes of it.
  const unlocked = local.some(isLocked) && !isLocked(subject) ? local.filter((policy) => !isLocked(policy)) : [];
  const isSame = own.length === unlocked.length && own.every((policy) => unlocked.includes(policy));
  return [own, isSame ? [] : unlocked].filter((policies) => policies.length > 0);
}

/**
 * Compared with the config that Envoy Gateway makes without these policies, and not with the one before the change: a
 * route that comes after such a policy never had the protection to lose.
 */
async function lossesTo(
  overriders: readonly KubeObject[],
  simulation: Simulation,
  isTenant: IsTenant,
  context: Context,
): Promise<Loss[] | undefined> {
  const { gateway, schema } = simulation;
  const { change, objects } = context;
  const removals = overriders.flatMap(({ kind, metadata }): Change | [] => {
    const before = objects.get(kind, metadata.namespace, metadata.name);
    return before ? { before } : [];
  });
  const lossesIn = async (side: Replay, changes: readonly Change[]): Promise<Loss[] | undefined> => {
    const base = await context.baseAfter?.(changes, gateway);
    if (!base) return undefined;
    const others = policiesOf(side).filter(({ namespace }) => !isTenant(namespace));
    const [before, after] = [replay(base, others, schema).config, withoutPatches(side, isTenant, schema)];
    return lossesBetween({ before, after, base, schema, objects, isTenant, by: "policies" });
  };
  const isRemoved = overriders.some((policy) => keyOf(policy) === keyOf(subjectOf(change)));
  const found = await lossesIn(simulation.after, isRemoved ? removals : [change, ...removals]);
  const stored = found?.length ? await lossesIn(simulation.before, removals) : [];
  return found && withoutStored(found, () => stored ?? []);
}

async function lossesToPolicies(
  simulation: Simulation,
  isTenant: IsTenant,
  context: Context,
): Promise<Loss[] | undefined> {
  const losses = new Map<string, Loss>();
  for (const overriders of overridersIn(simulation, context)) {
    const found = await lossesTo(overriders, simulation, isTenant, context);
    if (!found) return undefined;
    for (const loss of found) losses.set(loss.key, loss);
  }
  return [...losses.values()];
}

/** What requests met before the change. A new policy is judged by what it replaces instead. */
function lossesToRoutes({ before, after, schema }: Simulation, isTenant: IsTenant, context: Context): Loss[] {
  const { change, objects } = context;
  if (attachedPolicyKinds.includes(subjectOf(change).kind) && !change.before) return [];
  const [old, now] = [withoutPatches(before, isTenant, schema), withoutPatches(after, isTenant, schema)];
  return lossesBetween({ before: old, after: now, base: before.base, schema, objects, isTenant, by: "routes" });
}

async function ofObjects(
  { simulation, redactor }: Simulated,
  isTenant: IsTenant,
  context: Context,
): Promise<Violation[]> {
  const violations = (losses: readonly Loss[], fix: string): Violation[] =>
    grouped(losses, ({ text }) => text, redactor).map(({ first, routes }) => ({
      ...weakening,
      identity: first.text,
      cause: causeOf(routes.text(), first),
      fix,
    }));
  const toPolicies = await lossesToPolicies(simulation, isTenant, context);
  const unknown = "what the gateway would be without the namespace's own policies is not known";
  const told = new Set(toPolicies?.map(({ key }) => key));
  const subject = subjectOf(context.change);
  const toRoutes = lossesToRoutes(simulation, isTenant, context).filter(({ key }) => !told.has(key));
  return [
    ...(toPolicies ? [] : [{ code: commonCodes.PW690, cause: unknown, fix: "try again" }]),
    ...violations(toPolicies ?? [], fixForPolicy(subject)),
    // Whoever RBAC lets write a policy may end it, and that may be the platform. A locked one has a rule of its own.
    ...(attachedPolicyKinds.includes(subject.kind)
      ? violations(isLocked(context.change.before) ? [] : toRoutes, "make sure that the cluster's operator agrees").map(
          (one) => ({
            ...one,
            excuse: "side-effect" as const,
          }),
        )
      : violations(
          toRoutes,
          "keep those requests on the route that has it, or ask the cluster's operator to protect the other route too",
        )),
  ];
}

function fixForPolicy({ kind, spec }: KubeObject): string {
  const canMerge =
    kind !== "ClientTrafficPolicy" && kind !== "EnvoyExtensionPolicy" && child(spec, "mergeType") === undefined;
  return canMerge
    ? "only the most specific policy of a kind applies, so set mergeType: StrategicMerge in yours and leave that setting out of it"
    : "leave out of your policy what changes or precedes that protection, or ask the cluster's operator for an exception";
}

function protectionViolations(impact: Simulated, _spec: Spec, context: Context): Violation[] | Promise<Violation[]> {
  const { namespace } = impact.simulation;
  if (namespace === undefined) return [];
  const judge = subjectOf(context.change).kind === policyKind ? ofPatches : ofObjects;
  return judge(impact, (other) => other === namespace, context);
}

/** What another kind makes a stored patch do to protections is for stored-policies.ts. */
export const protectionsRule: Rule = { codes: {}, enabledBy: "restricted", outcome: protectionViolations };
