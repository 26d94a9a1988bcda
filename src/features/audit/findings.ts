import { brokenConstraint, distinct, rejectionOf } from "../../envoy/rejections.js";
import { categoryOf, severityOf, type Finding } from "../../findings/finding.js";
import { annotation } from "../../kube/object.js";
import { counted, quoted } from "../../lib/text.js";
import { placeOf, type Policy } from "../../patch/policy.js";
import { annotationPlace } from "../../rewrite/annotations.js";
import type { Proxy } from "../../xds/proxy.js";
import { breakGlassKey } from "../history/state.js";
import type { PolicyStatus } from "../status/policy.js";

/* What the audit says of a stored policy, beyond its review. Tenants read it, so it holds nobody else's config. */

export function rejectionFindings(policy: Policy, { pods }: PolicyStatus, proxies: readonly Proxy[]): Finding[] {
  const rejected = pods.flatMap(({ resources }) => resources.filter(({ state }) => state === "rejected"));
  return distinct(rejected).map((resource) => {
    const { type, name } = resource;
    const patch = policy.patches.find((patch) => patch.type === type && patch.name === name);
    const refusing = rejected.filter((other) => other.type === type && other.name === name).length;
    const why = proxies.map((proxy) => brokenConstraint(rejectionOf(proxy, resource) ?? "")).find(Boolean);
    return {
      code: "PW900",
      place: patch ? placeOf(patch) : "spec",
      cause: `${type} ${quoted(name)} is rejected by ${refusing} of ${counted(pods.length, "pod")}, so the patch is not in effect there${why ? `: ${why}` : ""}`,
      fix: "mend or delete the policy at fault, which `patchwarden status` shows, or use `patchwarden rollback`",
    };
  });
}

export const breaksGlass = ({ object }: Policy): boolean => Boolean(annotation(object, "break-glass"));

export function breakGlassFindings(policy: Policy): Finding[] {
  if (!breaksGlass(policy)) return [];
  const reason = quoted(annotation(policy.object, "break-glass") ?? "");
  return [
    {
      code: "PW902",
      place: annotationPlace("break-glass"),
      cause: `the policy may have been stored without a review, for the reason ${reason}`,
      fix: `once the emergency is over, remove the annotation ${breakGlassKey}`,
    },
  ];
}

/** Under `await-target`, a failure that waiting may cure is only a warning. */
export const awaitsTarget = ({ object }: Policy, reviewed: readonly Finding[]): boolean =>
  reviewed.some(
    (finding) =>
      finding.code === "PW800" ||
      (annotation(object, "await-target") === "true" &&
        finding.code !== "PW115" &&
        categoryOf(finding) === "gateway" &&
        severityOf(finding) === "warning"),
  );

const patienceMinutes = 5;

export function unresolvedFindings(policy: Policy, reviewed: readonly Finding[], now: number): Finding[] {
  if (now - policy.created < patienceMinutes * 60_000 || !awaitsTarget(policy, reviewed)) return [];
  return [
    {
      code: "PW901",
      place: "spec",
      cause: `more than ${patienceMinutes} minutes after its creation, the policy still waits for its target`,
      fix: "correct the name or the path, or delete the policy",
    },
  ];
}

export const unexpanded = (reason: string): Finding => ({
  code: "PW903",
  place: annotationPlace("follow-listeners"),
  cause: `the policy's merges are out of date, and the new expansion was refused: ${reason}`,
  fix: "apply the policy's manifest again",
});
