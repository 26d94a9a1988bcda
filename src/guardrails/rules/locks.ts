import type { Context } from "../../checks/context.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { attachedPolicyKinds } from "../../kube/kinds.js";
import { annotation, apiGroup, keyOf, subjectOf, type KubeObject } from "../../kube/object.js";
import { altersTranslation, keepsSpec } from "../../kube/reach.js";
import { referencesOf } from "../../kube/references.js";
import type { ObjectStore } from "../../kube/store.js";
import { usersOf } from "../../kube/users.js";
import { defineCodes } from "../../lib/code.js";
import { valueAt } from "../../lib/json.js";
import { listed } from "../../lib/text.js";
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
    detail:
      "Only someone who may change the GatewayClass may lock a policy, or change or delete a locked one or what it reads.",
  },
  PW629: {
    severity: "warning",
    category: "guardrail",
    rule: "locks",
    title: "a locked policy reads what the tenant can edit",
    detail:
      "No webhook sees a change to a Secret or a Service, so only RBAC can protect those in a tenant's namespace.",
  },
  PW723: {
    severity: "info",
    category: "advice",
    title: "policy was locked",
    detail:
      "An operator created a protection in a `restricted` namespace, which that namespace may not change or delete.",
  },
});

/** Whether the requester is known to have the right to change the class of each gateway. */
async function mayRunGateways(gateways: readonly GatewayId[], context: Context): Promise<boolean> {
  const classes = gateways.map((gateway) => classBehind(gateway, context.objects));
  const refused = await refusedAmong(classes.length > 0 ? classes : [{ kind: "GatewayClass" }], context);
  return refused?.size === 0;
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
  return isGuarded && mayRunGateways(gatewaysOfChange(context), context);
}

/** The locked policies of its namespace that read an object, such as a ConfigMap with their keys. */
const lockedUsersOf = (object: KubeObject, objects: ObjectStore): KubeObject[] =>
  usersOf(object, objects).filter(
    (user) => user !== object && isLocked(user) && user.metadata.namespace === object.metadata.namespace,
  );

/** Why the change takes an operator, if it touches what is locked already. */
function whyLocked({ change, objects }: Context): string | undefined {
  const subject = subjectOf(change);
  if (attachedPolicyKinds.includes(subject.kind))
    return isLocked(change.before) && !(isLocked(change.after) && keepsSpec(change))
      ? `the annotation ${apiGroup}/locked marks this policy as the platform's`
      : undefined;
  const isRead = subject.kind !== "ReferenceGrant" && subject.kind !== "Namespace" && altersTranslation(change);
  const [user] = isRead ? lockedUsersOf(subject, objects) : [];
  return user && `the platform's locked ${keyOf(user)} depends on this ${subject.kind}`;
}

/** No webhook is called for Secrets and Services. */
function unguardedReferences(policy: KubeObject): Violation[] {
  const open = referencesOf(policy).filter(
    ({ kind, namespace }) => (kind === "Secret" || kind === "Service") && namespace === policy.metadata.namespace,
  );
  const names = [...new Set(open.map(({ kind, name }) => `${kind} ${name}`))];
  const cause = `the lock does not cover ${listed(names)}, so whoever may edit that in this namespace can get past the policy`;
  const fix = "keep the tenant from that with RBAC, or refer to one in the platform's namespace";
  return names.length > 0 ? [{ code: lockCodes.PW629, cause, fix }] : [];
}

async function lockViolations(_spec: Spec, context: Context): Promise<Violation[]> {
  const { change, requester } = context;
  const { before, after } = change;
  const cause = whyLocked(context);
  const locks = after !== undefined && isLocked(after);
  if (!cause && (!locks || isLocked(before))) return [];
  const code = lockCodes.PW627;
  // Without an API server to ask, a named requester has no right that can be counted on.
  if (requester && !(await mayRunGateways(gatewaysOfChange(context), context)))
    return cause
      ? [
          {
            code,
            cause,
            fix: "ask the cluster's operator to make this change, or for an exception",
            deniesDelete: true,
          },
        ]
      : [
          {
            code,
            place: annotationPlace("locked"),
            cause: "only someone who may change the GatewayClass may lock a policy",
            fix: "remove the annotation",
          },
        ];
  // What is in files, or comes from a GitOps controller, anyone may have written.
  const isAnonymous = !requester || isSharedIdentity(context);
  const fix = "make sure that the cluster's operator agrees";
  return [
    ...(cause && isAnonymous ? [{ code, cause, fix, excuse: "side-effect" as const }] : []),
    ...(locks ? unguardedReferences(after) : []),
  ];
}

export const locksRule: Rule = { codes: lockCodes, enabledBy: "restricted", object: lockViolations };
