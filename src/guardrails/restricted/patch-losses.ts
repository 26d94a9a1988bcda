import type { Context } from "../../checks/context.js";
import type { Simulated } from "../../checks/impact.js";
import { locationOf } from "../../findings/blame.js";
import { attachedPolicyKinds } from "../../kube/kinds.js";
import { subjectOf } from "../../kube/object.js";
import { withChanges } from "../../kube/store.js";
import type { Environment } from "../../patch/environment.js";
import { policyKind } from "../../patch/policy.js";
import type { Replay } from "../../patch/replay.js";
import { commonCodes } from "../common.js";
import type { Guardrail } from "../guardrail.js";
import type { Violation } from "../rule.js";
import { selectsPolicy } from "../select.js";
import { policiesOf, withoutPatches, type IsTenant } from "./comparison.js";
import { lossesBetween, withoutStored, type Loss } from "./losses.js";
import { grouped, stepBehind } from "./reports.js";

/** What the tenants' patches take away, wherever in the order the others' patches run. Throws LimitExceeded. */
export function patchLosses(replayed: Replay, isTenant: IsTenant, { objects, schema }: Environment): Loss[] {
  const before = withoutPatches(replayed, isTenant, schema);
  return lossesBetween({
    before,
    after: replayed.config,
    base: replayed.base,
    schema,
    objects,
    isTenant,
    by: "patches",
  });
}

/**
 * The protections that stored patches come to take away. Adding a protection is never denied, so only a namespace's
 * change to its own routes or Gateways is. Throws LimitExceeded.
 */
export function storedPatchLosses(
  guardrail: Guardrail,
  { simulation, redactor }: Simulated,
  context: Context,
): Violation[] {
  const { change, objects } = context;
  const { kind, metadata } = subjectOf(change);
  const selected = policiesOf(simulation.after).filter(({ object }) => selectsPolicy(guardrail, object, objects));
  const tenants = new Set<string | undefined>(selected.map(({ namespace }) => namespace));
  // A tenant's change to a patch policy is judged with all its others, and reaches no other tenant's.
  if (tenants.size === 0 || (kind === policyKind && tenants.has(metadata.namespace))) return [];
  const isTenant: IsTenant = (namespace) => tenants.has(namespace);
  const changed = { ...context, objects: withChanges(objects, [change]) };
  const losses = withoutStored(patchLosses(simulation.after, isTenant, changed), () =>
    patchLosses(simulation.before, isTenant, context),
  ).map((loss) => ({ ...loss, step: stepBehind(loss, simulation, isTenant) }));
  return grouped(losses, ({ step, text }) => `${step?.policy.id} ${text}`, redactor).map(({ first, routes }) => {
    const { step, text } = first;
    const own = step?.policy.namespace === metadata.namespace && !attachedPolicyKinds.includes(kind);
    const culprit = step ? `policy ${step.policy.id}` : "a stored policy";
    return {
      code: commonCodes.PW617,
      rules: ["weakening"],
      aboutStored: "affected",
      ...locationOf(step, simulation),
      excuse: own ? undefined : "not-own",
      deniesDelete: own,
      cause: `after this change, ${culprit} breaks it: requests ${text} on ${routes.text()}`,
      fix: own ? "change or delete that policy first" : "have its owner change or delete that policy",
    };
  });
}
