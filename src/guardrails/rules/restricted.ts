import type { Difference } from "../difference.js";
import { judgeCluster } from "../restricted/clusters.js";
import { judgeFilter } from "../restricted/filters.js";
import { isOpenSetting } from "../restricted/open-settings.js";
import { judgeMatching, judgeRouting } from "../restricted/routing.js";
import { addition, notOpen, restrictedCodes } from "../restricted/violations.js";
import { violationsAmong, type Edit, type PolicyRun, type Rule, type Violation } from "../rule.js";

const judges = [judgeMatching, judgeRouting, judgeFilter, judgeCluster];

function violationOf(difference: Difference, edit: Edit, policyRun: PolicyRun): Violation | undefined {
  for (const judge of judges) {
    const decision = judge(difference, edit, policyRun);
    if (decision) return decision === "allowed" ? undefined : decision;
  }
  return isOpenSetting(difference) ? undefined : notOpen(difference);
}

/** What a tenant may not do even to its own. Whose it is, is for the rule `ownership`. */
function restrictedViolations(edit: Edit, policyRun: PolicyRun): Violation[] {
  const { outcome, patch } = edit.step;
  if (!outcome.before) return [{ ...addition(`adds a ${outcome.type}`), after: patch.value }];
  return violationsAmong(edit.differences, (difference) => violationOf(difference, edit, policyRun));
}

/** Four rules in one, since the first of them that has a view on a difference decides it. */
export const restrictedRule: Rule = {
  codes: restrictedCodes,
  enabledBy: "restricted",
  edit: restrictedViolations,
};
