import type { Difference } from "../difference.js";
import { judgeCluster } from "../restricted/clusters.js";
import { judgeReach } from "../restricted/reach.js";
import { judgeRouting } from "../restricted/routing.js";
import { addition, restrictedCodes } from "../restricted/violations.js";
import { violationsAmong, type Edit, type PolicyRun, type Rule, type Violation } from "../rule.js";

function violationOf(difference: Difference, edit: Edit, policyRun: PolicyRun): Violation | undefined {
  const decision =
    judgeRouting(difference, edit, policyRun) ?? judgeCluster(difference, edit, policyRun) ?? judgeReach(difference);
  return decision === "allowed" ? undefined : decision;
}

/** What a tenant may not do even to its own. Whose it is, is for the rule `ownership`. */
function restrictedViolations(edit: Edit, policyRun: PolicyRun): Violation[] {
  const { outcome, patch } = edit.step;
  if (!outcome.before) return [{ ...addition(`adds a ${outcome.type}`), after: patch.value }];
  return violationsAmong(edit.differences, (difference) => violationOf(difference, edit, policyRun));
}

/** The ways in which an operation can reach past what it edits. The first that has a view on a difference decides it. */
export const restrictedRule: Rule = {
  codes: restrictedCodes,
  enabledBy: "restricted",
  edit: restrictedViolations,
};
