import type { ReviewRequest } from "../checks/context.js";
import { explain, isError, type Finding } from "../findings/finding.js";
import type { Change } from "../kube/object.js";
import { nestsDeeperThan } from "../lib/json.js";
import type { Verdict } from "../review/review.js";
import { admitted, denied, type Answer, type Webhook } from "./answer.js";
import { fitLines, warningRoom } from "./warnings.js";

export type Validate = (request: ReviewRequest, signal: AbortSignal, waitUntil: number) => Promise<Verdict>;

export interface ValidatorOptions {
  readonly validate: Validate;
  /** Told of each change that may now be stored. */
  readonly admitted: (change: Change) => void;
  readonly notice: () => string | undefined;
  readonly warnOnly: boolean;
  readonly maxDepth: number;
}

/** A verdict in words. */
interface WordedVerdict {
  readonly allowed: boolean;
  readonly findings: readonly Finding[];
  readonly reasons: readonly string[];
  readonly remarks: readonly string[];
}

const denialRoom = 32_000;
const longestReason = 4000;

/** Lower comes first when warnings do not all fit. Other notes than these would be noise on every apply. */
function rankOf(finding: Finding): number | undefined {
  const category = finding.category;
  const severity = finding.severity;
  if (severity === "error") return 0;
  if (severity === "warning") return category === "advice" ? 2 : 1;
  if (category === "drain") return 3;
  return category === "advice" ? 4 : undefined;
}

const byImportance = (findings: readonly Finding[]): string[] =>
  findings
    .flatMap((finding) => {
      const rank = rankOf(finding);
      return rank === undefined ? [] : [{ rank, finding }];
    })
    .sort((a, b) => a.rank - b.rank)
    .map(({ finding }) => explain(finding));

function wordVerdict({ allowed, findings }: Verdict): WordedVerdict {
  if (allowed) return { allowed, findings, reasons: [], remarks: byImportance(findings) };
  const remarks = byImportance(findings.filter((finding) => !isError(finding)));
  return { allowed, findings, reasons: findings.filter(isError).map(explain), remarks };
}

/** A denial and not an HTTP error, which the API server would ignore for most kinds. Removal is never held up. */
function tooDeep({ after }: Change, maxDepth: number): WordedVerdict {
  const cause = `the object is nested more than ${maxDepth} levels deep, too deep to review`;
  return after && !after.metadata.deletionTimestamp
    ? { allowed: false, findings: [], reasons: [`${cause}. Fix: flatten it`], remarks: [] }
    : { allowed: true, findings: [], reasons: [], remarks: [cause] };
}

function answerOf({ allowed, findings, reasons, remarks }: WordedVerdict, warnOnly: boolean): Answer {
  if (allowed || warnOnly) {
    const lines = [...reasons.map((reason) => `would be denied: ${reason}`), ...remarks];
    const outcome = allowed ? "allowed" : "would-deny";
    return { outcome, findings, response: admitted(fitLines(lines, warningRoom.validate)) };
  }
  const lines = fitLines(reasons, denialRoom, longestReason);
  const message = lines.length > 1 ? `${new Set(reasons).size} problems:\n${lines.join("\n")}` : lines.join("");
  return { outcome: "denied", findings, response: denied(message, fitLines(remarks, warningRoom.validate)) };
}

export const validator = ({ validate, admitted, notice, warnOnly, maxDepth }: ValidatorOptions): Webhook => ({
  name: "validate",
  failsOpen: warnOnly,
  async answer(request, signal, waitUntil) {
    const { change } = request;
    if (nestsDeeperThan(change.after ?? change.before, maxDepth)) return answerOf(tooDeep(change, maxDepth), warnOnly);
    const worded = wordVerdict(await validate(request, signal, waitUntil));
    const remarks = [notice(), ...worded.remarks].filter((remark) => remark !== undefined);
    const answer = answerOf({ ...worded, remarks }, warnOnly);
    if (answer.response.allowed && !request.dryRun) admitted(change);
    return answer;
  },
});
