import type { Context } from "../../checks/context.js";
import type { Simulated } from "../../checks/impact.js";
import { locationOf } from "../../findings/blame.js";
import { attachedPolicyKinds } from "../../kube/kinds.js";
import { subjectOf, type KubeObject } from "../../kube/object.js";
import { child, valueAt } from "../../lib/json.js";
import { policyKind } from "../../patch/policy.js";
import type { Simulation } from "../../patch/simulation.js";
import { kindOfFilter } from "../../traffic/table/protections.js";
import { protectionSources } from "../../traffic/table/sources.js";
import { commonCodes } from "../common.js";
import { configAsStored, withoutPatches, type IsTenant } from "../restricted/comparison.js";
import { lossesBetween, withoutStored, type Loss } from "../restricted/losses.js";
import { patchLosses } from "../restricted/patch-losses.js";
import { lossesToPolicies } from "../restricted/policy-losses.js";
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

/** What requests met before the change. A new policy is judged by what it replaces instead. */
function lossesToRoutes({ before, after, schema }: Simulation, isTenant: IsTenant, context: Context): Loss[] {
  const { change, objects } = context;
  if (attachedPolicyKinds.includes(subjectOf(change).kind) && !change.before) return [];
  const [old, now] = [withoutPatches(before, isTenant, schema), withoutPatches(after, isTenant, schema)];
  return lossesBetween({ before: old, after: now, base: before.base, schema, objects, isTenant, by: "routes" });
}

/** Merging helps only with a policy that does not set the lost protection itself. */
function fixForPolicy({ kind, spec }: KubeObject, { guard }: Loss): string {
  if (!attachedPolicyKinds.includes(kind))
    return "first change the namespace's policy that takes the place of the platform's, as by mergeType: StrategicMerge";
  const protection = guard && kindOfFilter(guard);
  const setsIt = protection !== undefined && valueAt(spec, ...protectionSources[protection].field) !== undefined;
  const canMerge = kind === "SecurityPolicy" || kind === "BackendTrafficPolicy";
  return canMerge && child(spec, "mergeType") !== "StrategicMerge" && (!setsIt || protection === "global-rate-limit")
    ? "only the most specific policy of a kind applies, so set mergeType: StrategicMerge in yours"
    : "leave out of your policy what changes or precedes that protection, or ask the cluster's operator for an exception";
}

async function protectionViolations(impact: Simulated, _spec: Spec, context: Context): Promise<Violation[]> {
  const { simulation, redactor } = impact;
  const subject = subjectOf(context.change);
  if (simulation.namespace === undefined) return [];
  const isTenant: IsTenant = (namespace) => namespace === simulation.namespace;
  const violations = (
    losses: readonly Loss[],
    advise: (loss: Loss) => Pick<Violation, "fix" | "excuse">,
  ): Violation[] =>
    grouped(losses, ({ text }) => text, redactor).map(({ first, routes }) => ({
      ...weakening,
      identity: first.text,
      cause: causeOf(routes.text(), first),
      ...advise(first),
    }));
  const toPolicies = await lossesToPolicies(simulation, isTenant, context);
  const unknown = "what the gateway would be without the namespace's own policies is not known";
  const ofPolicies = toPolicies
    ? violations(toPolicies, (loss) => ({ fix: fixForPolicy(subject, loss) }))
    : [{ code: commonCodes.PW690, cause: unknown, fix: "try again" }];
  if (subject.kind === policyKind) return [...ofPatches(impact, isTenant, context), ...ofPolicies];
  const told = new Set(toPolicies?.map(({ key }) => key));
  const toRoutes = lossesToRoutes(simulation, isTenant, context).filter(({ key }) => !told.has(key));
  return [
    ...ofPolicies,
    // Whoever RBAC lets write a policy may end it, and that may be the platform. A lock is what denies that.
    ...violations(toRoutes, () =>
      attachedPolicyKinds.includes(subject.kind)
        ? { fix: "make sure that the cluster's operator agrees", excuse: "side-effect" }
        : {
            fix: "keep those requests on the route that has it, or ask the cluster's operator to protect the other route too",
          },
    ),
  ];
}

/** What another kind makes a stored patch do to protections is for stored-policies.ts. */
export const protectionsRule: Rule = { codes: {}, enabledBy: "restricted", outcome: protectionViolations };
