import { counted } from "../lib/text.js";
import type { Policy } from "../patch/policy.js";
import type { Spec } from "./spec.js";
import type { Violation } from "./violation.js";

/** The rules that need no simulation. `old` is the stored version. */
export function limitViolations(spec: Spec, { priority, patches }: Policy, old: Policy | undefined): Violation[] {
  const { priority: { min = -Infinity, max = Infinity } = {}, maxOperations = Infinity } = spec;
  const violations: Violation[] = [];
  if (priority < min || priority > max)
    violations.push({
      code: "PW622",
      rules: ["priority"],
      place: "spec.priority",
      cause: `its priority is ${priority}`,
      fix: priority < min ? `set it to ${min} or more` : `set it to ${max} or less`,
      excused: old?.priority === priority,
    });
  if (patches.length > maxOperations)
    violations.push({
      code: "PW623",
      rules: ["operations"],
      place: "spec.jsonPatches",
      cause: `it has ${counted(patches.length, "operation")}`,
      fix: `keep to ${maxOperations}; one jsonPath can reach many places`,
      excused: patches.length <= (old?.patches.length ?? 0),
    });
  return violations;
}
