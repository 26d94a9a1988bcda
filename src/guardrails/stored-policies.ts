import type { Context } from "../checks/context.js";
import { simulationOf, type Impact } from "../checks/impact.js";
import { subjectOf } from "../kube/object.js";
import { withChanges } from "../kube/store.js";
import { placeOf, policyKind } from "../patch/policy.js";
import { isApplied } from "../patch/replay.js";
import { commonCodes } from "./common.js";
import type { Guardrail } from "./guardrail.js";
import { judgesOperations, operationViolations, policyRunOf, requiredOn, withinLimits } from "./operations.js";
import { storedPatchLosses } from "./restricted/patch-losses.js";
import type { Violation } from "./rule.js";
import { selectsPolicy } from "./select.js";

/** What the change makes other stored policies do. Only their own namespace is denied for it: nobody else can fix them. */
export async function storedPolicyViolations(
  guardrail: Guardrail,
  impact: Impact,
  current: Context,
): Promise<Violation[]> {
  const simulation = simulationOf(impact);
  const { change, audit } = current;
  if (!simulation || audit || !judgesOperations(guardrail.spec)) return [];
  const subject = subjectOf(change);
  const context =
    subject.kind === policyKind ? current : { ...current, objects: withChanges(current.objects, [change]) };
  const isRequired = requiredOn(impact, context);
  const sameBase = simulation.before.base === simulation.after.base;
  const violations: Violation[] = [];
  for (const { policy, steps } of simulation.after.runs) {
    if (policy === simulation.submitted || !selectsPolicy(guardrail, policy.object, context.objects)) continue;
    const policyRun = policyRunOf(simulation, "after", policy.id, context);
    const storedRun = policyRunOf(simulation, "before", policy.id, current);
    const moved = steps.filter(
      (step, at) =>
        isApplied(step) && !(sameBase && step.outcome === storedRun?.run.steps[at]?.outcome) && !isRequired(step.patch),
    );
    if (!policyRun || moved.length === 0) continue;
    const own = policy.namespace === subject.metadata.namespace;
    const violation = (rule: string, place: string, cause: string): Violation => ({
      code: commonCodes.PW617,
      rules: [rule],
      owner: policy.id,
      aboutStored: "affected",
      excuse: own ? undefined : "not-own",
      deniesDelete: own,
      place: `EnvoyPatchPolicy ${policy.id} ${place}`,
      cause,
      fix: own ? "change or delete that policy first" : "tell its owner or the cluster's operator",
    });
    const found = operationViolations(guardrail.spec, moved, policyRun, storedRun);
    if (!found)
      violations.push(violation("dormant", "spec", `the effect of policy ${policy.id} would be too large to judge`));
    for (const { code, step, cause, excuse } of found ?? [])
      if (excuse !== "already-stored" && code.severity === "error")
        violations.push(
          violation(code.rule ?? "", placeOf(step.patch), `after this change, policy ${policy.id} breaks it: ${cause}`),
        );
    await context.pause?.();
  }
  if (impact.kind !== "simulated" || guardrail.spec.profile !== "restricted") return violations;
  return [...violations, ...(withinLimits(() => storedPatchLosses(guardrail, impact, current)) ?? [])];
}
