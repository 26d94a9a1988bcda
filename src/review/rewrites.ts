import { isError, type Finding } from "../findings/finding.js";
import { kindInfo } from "../kube/kinds.js";
import { annotation, nameOf, subjectOf, type KubeObject } from "../kube/object.js";
import { nearest, quoted } from "../lib/text.js";
import { policyKind } from "../patch/policy.js";
import { annotationPlace, asksForExpansion, rewriteModes, templateKind, wordsOf } from "../rewrite/annotations.js";
import { nativeAdvice } from "../rewrite/native/advice.js";
import type { Judgement } from "./judgement.js";
import type { World } from "./ports.js";
import type { ReviewRequest } from "./verdict.js";

/** The compiler of merges is loaded only for the objects that need it. */
const expansions = (): Promise<typeof import("./rewrites-expansion.js")> => import("./rewrites-expansion.js");

const unknownModes = (policy: KubeObject): Finding[] =>
  wordsOf(annotation(policy, "rewrite"))
    .filter((word) => !rewriteModes.some((mode) => mode === word))
    .slice(0, 1)
    .map((word) => ({
      code: "PW722",
      policy: nameOf(policy),
      place: annotationPlace("rewrite"),
      cause: `${quoted(word)} is not a rewrite`,
      fix: `write ${nearest(word, rewriteModes) ?? "repair, pin, or both with a comma"}`,
    }));

/** Advice on a policy that is denied would only bury the reason. */
function adviceOn({ simulation, findings }: Judgement, world: World): Finding[] {
  const run = simulation?.after.runs.find(({ policy }) => policy === simulation.submitted);
  return run && !findings.some(isError) ? nativeAdvice(run, world) : [];
}

async function ofSubject(request: ReviewRequest, judgements: readonly Judgement[], world: World): Promise<Finding[]> {
  const { change } = request;
  const subject = subjectOf(change);
  if (!kindInfo(subject)) return [];
  if (subject.kind === templateKind) return (await import("./rewrites-template.js")).templateFindings(change, world);
  if (!change.after) return [];
  if (subject.kind === "EnvoyProxy")
    return (await import("../rewrite/native/metrics-sink.js")).discardedSinkSettings(subject);
  // The first is for the gateway that it names. There is none for another controller's policy.
  const [judgement] = judgements;
  if (subject.kind !== policyKind || !judgement) return [];
  return [
    ...unknownModes(subject),
    ...(asksForExpansion(subject) ? await (await expansions()).expansionFindings(request, judgement, world) : []),
    ...adviceOn(judgement, world),
  ];
}

/** What there is to say of merges, templates and native settings. */
export async function rewriteFindings(
  request: ReviewRequest,
  judgements: readonly Judgement[],
  world: World,
): Promise<Finding[]> {
  const findings = await ofSubject(request, judgements, world);
  if (subjectOf(request.change).kind === policyKind) return findings;
  for (const { simulation } of judgements) {
    if (simulation?.after.runs.some(({ policy }) => asksForExpansion(policy.object)))
      findings.push(...(await (await expansions()).outgrownFindings(request.change, simulation, world)));
  }
  return findings;
}
