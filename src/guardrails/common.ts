import type { Impact } from "../checks/impact.js";
import { defineCodes } from "../lib/code.js";
import type { Violation } from "./rule.js";
import type { Spec } from "./spec.js";

/** The codes that belong to no one rule. */
export const commonCodes = defineCodes({
  PW600: {
    severity: "error",
    category: "guardrail",
    title: "guardrail is broken",
    detail:
      "It has an unknown field, a bad value or a CEL error. One that is stored anyway fails every policy that it may select.",
  },
  PW617: {
    severity: "error",
    category: "guardrail",
    title: "a stored policy comes to break a guardrail",
    detail:
      "The change makes a stored policy do something forbidden. It is denied only if it comes from that policy's namespace.",
  },
  PW638: {
    severity: "info",
    category: "advice",
    title: "guardrail does nothing yet",
    detail: "It has no rule, or selects none of the namespaces or Gateways that exist.",
  },
  PW639: {
    severity: "warning",
    category: "guardrail",
    title: "namespace leaves a guardrail",
    detail:
      "With its new labels the guardrail no longer selects it, so the same commit's other changes in it are not held to that guardrail.",
  },
  PW650: {
    severity: "info",
    category: "guardrail",
    title: "exception was used",
    detail: "A guardrail's exception, or an acknowledged drain, let the change through.",
  },
  PW690: {
    severity: "warning",
    category: "unverified",
    title: "guardrail could not be checked",
    detail: "The namespace's labels or the proxies' connection counts are not known, or the change is too large.",
  },
});

/** For a rule about a whole gateway. Failing open, the finding that says why there is no simulation says enough. */
export function unchecked(rule: string, { kind, gateway }: Impact, { failurePolicy }: Spec): Violation[] {
  if (failurePolicy !== "Fail" || (kind !== "unknown" && kind !== "over-limit" && kind !== "stopped")) return [];
  const cause = `its rules for ${gateway} could not be checked, and it fails closed`;
  return [{ code: commonCodes.PW690, rules: [rule], cause, fix: "try again", commitMayFix: true }];
}

/** For a rule about the final config that went past the limits. */
export const tooLargeToCompare: Violation = {
  code: commonCodes.PW690,
  cause: "too many routes overlap to tell what the change does to each",
  fix: "make the change in smaller parts",
};
