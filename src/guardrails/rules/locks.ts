import type { Context } from "../../checks/context.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { attachedPolicyKinds } from "../../kube/kinds.js";
import { annotation, apiGroup, subjectOf, type KubeObject } from "../../kube/object.js";
import { keepsSpec } from "../../kube/reach.js";
import { defineCodes } from "../../lib/code.js";
import { valueAt } from "../../lib/json.js";
import { annotationPlace } from "../../rewrite/annotations.js";
import { protectionSources } from "../../traffic/table/sources.js";
import { guardrailsIn } from "../guardrail.js";
import { classBehind, isSharedIdentity, refusedAmong } from "../privilege/rights.js";
import { isLocked } from "../restricted/policies.js";
import type { Rule, Violation } from "../rule.js";
import { gatewaysOfChange, selectsObject } from "../select.js";
import type { Spec } from "../spec.js";

/* The platform's policy for a tenant's Gateway or route has to be in the tenant's namespace, where RBAC cannot keep it safe. */

export const lockCodes = defineCodes({
  PW627: {
    severity: "error",
    category: "guardrail",
    rule: "locks",
    title: "policy is locked",
    detail: "Only someone who may change the GatewayClass may lock a policy, or change or delete a locked one.",
  },
  PW723: {
    severity: "info",
    category: "advice",
    title: "policy was locked",
    detail:
      "An operator created a protection in a `restricted` namespace, which that namespace may not change or delete.",
  },
});

/** Whether the requester may change the class of each gateway. Undefined where that cannot be asked. */
async function mayRunGateways(gateways: readonly GatewayId[], context: Context): Promise<boolean | undefined> {
  const classes = gateways.map((gateway) => classBehind(gateway, context.objects));
  const refused = await refusedAmong(classes.length > 0 ? classes : [{ kind: "GatewayClass" }], context);
  return refused && refused.size === 0;
}

/** A BackendTrafficPolicy or SecurityPolicy may hold mere settings. */
function protects(policy: KubeObject): boolean {
  const fields = Object.values(protectionSources).filter(({ kind }) => kind === policy.kind);
  return (
    ["ClientTrafficPolicy", "EnvoyExtensionPolicy"].includes(policy.kind) ||
    fields.some(({ field }) => valueAt(policy, "spec", ...field) !== undefined)
  );
}

/** Whether the change is an operator in person creating a protection in a `restricted` namespace. */
export async function deservesLock(context: Context): Promise<boolean> {
  const { change, objects } = context;
  const { before, after } = change;
  if (before || !after || !attachedPolicyKinds.includes(after.kind) || !protects(after)) return false;
  if (annotation(after, "locked") !== undefined || isSharedIdentity(context)) return false;
  const isGuarded = guardrailsIn(objects).some(
    (each) => each.spec.profile === "restricted" && selectsObject(each, context),
  );
  return isGuarded && (await mayRunGateways(gatewaysOfChange(context), context)) === true;
}

async function lockViolations(_spec: Spec, context: Context): Promise<Violation[]> {
  const { change } = context;
  const [was, is] = [isLocked(change.before), isLocked(change.after)];
  if (!attachedPolicyKinds.includes(subjectOf(change).kind) || (was === is && (!was || keepsSpec(change)))) return [];
  const mayRun = await mayRunGateways(gatewaysOfChange(context), context);
  // What a GitOps controller applies, anyone may have written.
  if (mayRun === true && !(was && isSharedIdentity(context))) return [];
  const code = lockCodes.PW627;
  if (!was) {
    const cause = "only someone who may change the GatewayClass may lock a policy";
    return mayRun === false ? [{ code, place: annotationPlace("locked"), cause, fix: "remove the annotation" }] : [];
  }
  const cause = `the annotation ${apiGroup}/locked marks this policy as the platform's`;
  return mayRun === false
    ? [{ code, cause, fix: "ask the cluster's operator to make this change", deniesDelete: true }]
    : [{ code, cause, fix: "make sure that the cluster's operator agrees", excuse: "side-effect" }];
}

export const locksRule: Rule = { codes: lockCodes, enabledBy: "restricted", object: lockViolations };
