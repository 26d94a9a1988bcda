import { styleText } from "node:util";
import { placeOf, type Manifest } from "../../adapters/files/manifests.js";
import type { Result } from "../../app/submissions.js";
import { coverageCodes } from "../../checks/coverage.js";
import { effectsText } from "../../features/diff/effects.js";
import type { DiffReport } from "../../features/diff/report.js";
import { explain, isError, messageOf, type Finding } from "../../findings/finding.js";
import { kindInfo, listenerRelatedKinds } from "../../kube/kinds.js";
import { nameOf, subjectOf, type Change } from "../../kube/object.js";
import { counted, oneLine } from "../../lib/text.js";
import type { ReleaseChoice } from "../../release/choose-release.js";

const styles = { error: "red", warning: "yellow", info: "dim" } as const;

/** What a command found. */
export interface Outcome {
  readonly results: readonly Result[];
  readonly release?: ReleaseChoice;
  /** What was skipped or assumed, as sentences with no full stop. */
  readonly notes?: readonly string[];
  /** The results are those of what differs between two trees. */
  readonly isComparison?: boolean;
  /** Whether a finding sets exit code 1, where that is not only for errors. */
  readonly fails?: (finding: Finding) => boolean;
  /** How many findings `--ignore` took out. */
  readonly ignored?: number;
}

export const isFailure = ({ results, fails = isError }: Outcome): boolean =>
  results.some(({ verdict }) => !verdict.allowed || verdict.findings.some(fails));

export const notesOf = ({ notes = [], release }: Outcome): string[] => [
  ...notes,
  ...(release?.note ? [release.note] : []),
];

export const findingLine = (finding: Finding, manifest?: Manifest): string =>
  `  ${manifest ? `${oneLine(placeOf(manifest, finding.place))}: ` : ""}${styleText(styles[finding.severity], finding.severity)} ${explain(finding)}\n`;

export const titleOf = (change: Change): string =>
  oneLine(`${subjectOf(change).kind} ${nameOf(subjectOf(change))}${change.after ? "" : " (delete)"}`);

export const textReport = (results: readonly Result[]): string =>
  results
    .map(({ change, verdict, manifest }) => {
      const outcome = verdict.allowed ? styleText("green", "admitted") : styleText("red", "denied");
      return `${titleOf(change)}: ${outcome}\n${verdict.findings.map((finding) => findingLine(finding, manifest)).join("")}`;
    })
    .join("");

const isUnreviewed = ({ verdict: { findings } }: Result): boolean =>
  findings.length > 0 && findings.every(({ code }) => code === coverageCodes.PW821.id);

/** A repository is full of objects that are nothing to a gateway, and those are only counted. A route that reaches none is news. */
export const worthShowing = ({ results, fails = isError }: Outcome): Result[] =>
  results.filter((result) => {
    const subject = subjectOf(result.change);
    const isBystander = isUnreviewed(result) && !(kindInfo(subject) && listenerRelatedKinds.includes(subject.kind));
    return result.verdict.findings.some((finding) => !isBystander || fails(finding));
  });

export function summaryOf(outcome: Outcome): string {
  const { results, isComparison, ignored = 0 } = outcome;
  if (results.length === 0) return isComparison ? "No object has changed." : "There is no object to review.";
  const findings = results.flatMap(({ verdict }) => verdict.findings);
  const denied = results.filter(({ verdict }) => !verdict.allowed).length;
  const unreviewed = results.filter(isUnreviewed).length;
  const some = (count: number, text: string): string[] => (count > 0 ? [text] : []);
  const objects = Object.entries({
    denied,
    admitted: results.length - denied - unreviewed,
    "not reviewed": unreviewed,
  });
  const severities = (["error", "warning"] as const).flatMap((severity) => {
    const count = findings.filter((finding) => finding.severity === severity).length;
    return some(count, counted(count, severity));
  });
  const parts = [
    objects.flatMap(([word, count]) => some(count, `${count} ${word}`)),
    [...severities, ...some(ignored, `${counted(ignored, "finding")} ignored`)],
    denied === 0 && isFailure(outcome) ? ["fails by --fail-on"] : [],
  ];
  return `${counted(results.length, "object")}: ${parts.flatMap((part) => part.join(", ") || []).join("; ")}.`;
}

const notesText = (outcome: Outcome): string =>
  notesOf(outcome)
    .map((note) => `${styleText("dim", `${oneLine(note)}.`)}\n`)
    .join("");

/** The findings, any effect on requests, what was skipped or assumed, and one line that sums up. */
export function checkText(outcome: Outcome, effect: DiffReport | string): string {
  const effects =
    typeof effect === "string"
      ? ""
      : effect.gateways
          .filter((each) => each.effects.length > 0)
          .map(effectsText)
          .join("");
  return `${textReport(worthShowing(outcome))}${effects}${notesText(outcome)}${styleText("bold", summaryOf(outcome))}\n`;
}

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

export const outcomeJson = ({ results, release, notes = [] }: Outcome): object => ({
  release: release && releaseJson(release),
  results: results.map(resultJson),
  notes,
});

export const jsonReport = (outcome: Outcome): string => `${JSON.stringify(outcomeJson(outcome), null, 2)}\n`;

/** An operation that fails changes nothing, which must not pass for a harmless change. */
export const deniedNote = "The change is denied, so it does not do what it says.";

/** An operation that fails changes nothing, so without its findings a diff or a trace would mislead. */
export const isNotable = ({ verdict }: Result): boolean =>
  !verdict.allowed || verdict.findings.some(({ reason }) => reason === "awaits-target");
