import { categoryOf, isError, severityOf, type Finding } from "../findings/finding.js";
import { kindInfo, listenerRelatedKinds } from "../kube/kinds.js";
import { apiGroup, subjectOf, type Change, type KubeObject } from "../kube/object.js";
import { leavesAlone } from "../kube/reach.js";
import { MemoryStore } from "../kube/store.js";
import { isWatched } from "../kube/watched.js";
import { policyKind } from "../patch/policy.js";
import { frozen } from "./freeze.js";
import { guard } from "./guard.js";
import type { Judgement } from "./judgement.js";
import { judgePolicyChange } from "./policy-change.js";
import type { World } from "./ports.js";
import { rewriteFindings } from "./rewrites.js";
import { judgeTranslatedChange } from "./translated-change.js";
import type { ReviewRequest, Verdict } from "./verdict.js";

/** Denying one of these could strand an object, and with it a namespace. */
export const isPassive = (change: Change): boolean => !change.after || leavesAlone(change, `${apiGroup}/`);

/** What a change does to each gateway that it reaches. */
export function judgeChange(request: ReviewRequest, world: World, signal: AbortSignal): Promise<Judgement[]> {
  const subject = subjectOf(request.change);
  if (!kindInfo(subject) || !isWatched(subject, world.objects, world.controller)) return Promise.resolve([]);
  if (subject.kind === policyKind) return judgePolicyChange(request, world, signal);
  return listenerRelatedKinds.includes(subject.kind)
    ? judgeTranslatedChange(request, world, signal)
    : Promise.resolve([]);
}

const ranks = { error: 0, warning: 1, info: 2 };

/** The one function behind the webhook, the CLI and the audit. */
export async function review(request: ReviewRequest, world: World, signal: AbortSignal): Promise<Verdict> {
  const judgements = await judgeChange(request, world, signal);
  const found = [
    ...judgements.flatMap(({ gateway, findings }) => findings.map((finding) => ({ gateway, ...finding }))),
    ...(await rewriteFindings(request, judgements, world)),
    ...(world.options.freezeRejected && !request.stored ? frozen(request, judgements, world) : []),
  ];
  const passive = isPassive(request.change);
  const capped = passive
    ? found.map((finding): Finding => (isError(finding) ? { ...finding, severity: "warning" } : finding))
    : found;
  const closed = world.options.failClosed === true && !passive && subjectOf(request.change).kind === policyKind;
  const findings = (await guard(request, judgements, capped, world, signal))
    .map((finding): Finding =>
      closed && !finding.severity && categoryOf(finding) === "unverified" ? { ...finding, severity: "error" } : finding,
    )
    .sort((a, b) => ranks[severityOf(a)] - ranks[severityOf(b)]);
  const allowed = !findings.some(isError);
  return {
    allowed,
    // What a denied change would have drained only buries the reason, unless that is the reason.
    findings: allowed ? findings : findings.filter((finding) => finding.code !== "PW501" || isError(finding)),
    drains: judgements.flatMap(({ drains }) => drains),
  };
}

/** These speak of making the change, or of the other policies, which get verdicts of their own. */
const aboutArrival = new Set<string>(["PW113", "PW200", "PW501"]);

/** Judges a stored policy as if it were being created among the others, so that nothing is excused as already stored. */
export async function reviewStored(policy: KubeObject, world: World, signal: AbortSignal): Promise<Verdict> {
  const { findings } = await review(
    { change: { after: policy }, settled: new MemoryStore(), stored: true },
    world,
    signal,
  );
  const standing = findings.filter(({ code }) => !aboutArrival.has(code));
  return { allowed: !standing.some(isError), findings: standing, drains: [] };
}
