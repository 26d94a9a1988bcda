import type { Context } from "../../checks/context.js";
import { alreadyStored, contentOfPatch } from "../../findings/stored.js";
import { apiGroup, type Change } from "../../kube/object.js";
import { keepsSpec } from "../../kube/reach.js";
import { defineCodes } from "../../lib/code.js";
import { placeOf } from "../../patch/policy.js";
import { hasFailed } from "../../patch/replay.js";
import type { Rule, Submission, Violation } from "../rule.js";
import type { Spec } from "../spec.js";

const codes = defineCodes({
  PW601: {
    severity: "error",
    category: "guardrail",
    rule: "dormant",
    title: "effect cannot be computed",
    detail: "The policy has no target yet, or an operation does not apply, so nobody can tell what it will do later.",
  },
});

const dormant = (place: string, why: string, fix: string, wasStored: boolean): Violation => ({
  code: codes.PW601,
  place,
  cause: `${why}, so nobody can tell what it will do later`,
  fix,
  excuse: wasStored ? "already-stored" : undefined,
  secondary: true,
});

/** For a policy on which a rule went past the limits. */
export const tooLargeToJudge = (change: Change): Violation =>
  dormant("spec.jsonPatches", "its effect is too large to judge", "split the policy", keepsSpec(change));

function dormantViolations(
  { policy, policyRun, storedRun, isRequired, judgedByEffect }: Submission,
  _spec: Spec,
  { change }: Context,
): Violation[] {
  if (!judgedByEffect || policy.patches.every(isRequired)) return [];
  if (!policyRun) {
    const why = "its effect on its target cannot be computed now";
    return [
      dormant(
        "spec.targetRef",
        why,
        "apply it once its target is served and patchwarden has that config",
        keepsSpec(change),
      ),
    ];
  }
  const failedBefore = alreadyStored(storedRun?.run.steps.filter(hasFailed) ?? [], ({ patch }) =>
    contentOfPatch(patch),
  );
  const fix = `create its target first, or remove it; ${apiGroup}/await-target does not lift this rule`;
  return (
    policyRun.run.steps
      .filter(hasFailed)
      .filter(({ patch }) => !isRequired(patch))
      // What follows an operation that is past the limits is never simulated, so it cannot count as known.
      .map((step) =>
        dormant(
          placeOf(step.patch),
          "this operation does not apply now",
          fix,
          step.outcome.kind !== "limit" && failedBefore(step),
        ),
      )
  );
}

export const dormantRule: Rule = {
  codes,
  enabledBy: () => true,
  policy: dormantViolations,
};
