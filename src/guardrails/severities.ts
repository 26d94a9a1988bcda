import { categoryOf, severityOf, type Finding } from "../findings/finding.js";
import type { Spec } from "./spec.js";
import { ceilingOf, milder, stricter } from "./violation.js";

/** A finding with a severity of its own, such as a Gateway that is yet to come, is no failure to verify. */
function byFailurePolicy(finding: Finding, { failurePolicy }: Spec): "error" | "warning" | undefined {
  if (!failurePolicy || finding.severity || categoryOf(finding) !== "unverified" || severityOf(finding) === "info")
    return undefined;
  return failurePolicy === "Fail" ? "error" : "warning";
}

/** Another check's finding as the guardrails want it. Where they differ the strictest wins, and only Deny can make an error. */
export function regraded(finding: Finding, specs: readonly Spec[], mayDeny: boolean): Finding | undefined {
  const wishes = specs.flatMap((spec) => {
    const wanted = spec.severities?.[finding.code] ?? byFailurePolicy(finding, spec);
    if (wanted === undefined || wanted === "ignore") return wanted ?? [];
    return milder(wanted, stricter(severityOf(finding), milder(ceilingOf(spec), mayDeny ? "error" : "warning")));
  });
  if (wishes.length === 0) return finding;
  const severity = wishes.reduce(stricter);
  return severity === "ignore" ? undefined : { ...finding, severity };
}
