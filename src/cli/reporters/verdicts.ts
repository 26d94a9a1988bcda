import colors from "picocolors";
import type { Result } from "../../app/submissions.js";
import { explain, messageOf, type Finding } from "../../findings/finding.js";
import { nameOf, subjectOf, type Change } from "../../kube/object.js";
import { oneLine } from "../../lib/text.js";
import type { ReleaseChoice } from "../../release/choose-release.js";

const paint = { error: colors.red, warning: colors.yellow, info: colors.dim };

export const findingLine = (finding: Finding): string =>
  `  ${paint[finding.severity](finding.severity)} ${explain(finding)}\n`;

export const titleOf = (change: Change): string =>
  oneLine(`${subjectOf(change).kind} ${nameOf(subjectOf(change))}${change.after ? "" : " (delete)"}`);

export const textReport = (results: readonly Result[]): string =>
  results
    .map(({ change, verdict }) => {
      const outcome = verdict.allowed ? colors.green("admitted") : colors.red("denied");
      return `${titleOf(change)}: ${outcome}\n${verdict.findings.map(findingLine).join("")}`;
    })
    .join("");

export function resultJson({ change, verdict: { allowed, findings, drains } }: Result): object {
  const { kind, metadata } = subjectOf(change);
  return {
    kind,
    namespace: metadata.namespace ?? "",
    name: metadata.name,
    allowed,
    findings: findings.map((finding) => ({
      code: finding.code,
      severity: finding.severity,
      reason: finding.reason,
      category: finding.category,
      gateway: finding.gateway ?? "",
      policy: finding.policy ?? "",
      place: finding.place,
      message: messageOf(finding),
    })),
    drains,
  };
}

export const releaseJson = ({ version, source, note }: ReleaseChoice): object => ({ version, source, note });

export const jsonReport = (results: readonly Result[], release: ReleaseChoice): string =>
  `${JSON.stringify({ release: releaseJson(release), results: results.map(resultJson) }, null, 2)}\n`;

/** An operation that fails changes nothing, so without its findings a diff or a trace would mislead. */
export const isNotable = ({ verdict }: Result): boolean =>
  !verdict.allowed || verdict.findings.some(({ reason }) => reason === "awaits-target");
