import type { Context } from "../../checks/context.js";
import { objectAlone } from "../../findings/premises.js";
import { defineCodes } from "../../lib/code.js";
import { counted } from "../../lib/text.js";
import { policyOf } from "../../patch/policy.js";
import type { Rule, Submission, Violation } from "../rule.js";
import type { Spec } from "../spec.js";

const codes = defineCodes({
  PW622: {
    severity: "error",
    category: "guardrail",
    rule: "priority",
    title: "priority is out of range",
    detail: "It is outside the guardrail's `priority.min` and `priority.max`.",
  },
  PW623: {
    severity: "error",
    category: "guardrail",
    rule: "operations",
    title: "too many operations",
    detail: "Those that a merge or template expands to count too.",
  },
});

function limitViolations({ policy: { priority, patches } }: Submission, spec: Spec, { change }: Context): Violation[] {
  const old = change.before && policyOf(change.before);
  const { priority: { min = -Infinity, max = Infinity } = {}, maxOperations = Infinity } = spec;
  const violations: Violation[] = [];
  if (priority < min || priority > max)
    violations.push({
      code: codes.PW622,
      restsOn: objectAlone,
      place: "spec.priority",
      cause: `its priority is ${priority}`,
      fix: priority < min ? `set it to ${min} or more` : `set it to ${max} or less`,
      excuse: old?.priority === priority ? "already-stored" : undefined,
    });
  if (patches.length > maxOperations)
    violations.push({
      code: codes.PW623,
      restsOn: objectAlone,
      place: "spec.jsonPatches",
      cause: `it has ${counted(patches.length, "operation")}`,
      fix: `keep to ${maxOperations}; one jsonPath can reach many places`,
      excuse: patches.length <= (old?.patches.length ?? 0) ? "already-stored" : undefined,
    });
  return violations;
}

export const limitsRule: Rule = {
  codes,
  enabledBy: ({ priority, maxOperations }) => (priority ?? maxOperations) !== undefined,
  policy: limitViolations,
};
