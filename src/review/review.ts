import type { Context, ReviewRequest } from "../checks/context.js";
import { drainsIn } from "../checks/drains.js";
import { isInDoubt, type Impact } from "../checks/impact.js";
import { runChecks } from "../checks/run.js";
import type { Drain } from "../envoy/drains.js";
import type { Fact } from "../findings/fact.js";
import { isError, type Finding } from "../findings/finding.js";
import type { Premise } from "../findings/premises.js";
import { guardrailKind, guardrailsIn } from "../guardrails/guardrail.js";
import { guardrailFacts } from "../guardrails/index.js";
import { selectsChange } from "../guardrails/select.js";
import { kindInfo } from "../kube/kinds.js";
import { annotation, apiGroup, subjectOf, type KubeObject } from "../kube/object.js";
import { leavesAlone } from "../kube/reach.js";
import { appliesInAnyOrder } from "../kube/requester.js";
import { MemoryStore } from "../kube/store.js";
import { policyKind } from "../patch/policy.js";
import { catalogue } from "./catalogue.js";
import { doubtFacts, driftedFacts } from "./doubts.js";
import { grade, type Circumstances } from "./grade.js";
import { reviewGuardrail } from "./guardrail-review.js";
import { kindsInfluencing } from "./influence.js";
import type { World } from "./ports.js";
import { findingsToShow, type Graded } from "./shown.js";
import { simulate } from "./simulate.js";

export interface Verdict {
  readonly allowed: boolean;
  /** Errors first. */
  readonly findings: readonly Finding[];
  readonly drains: readonly Drain[];
}

export const verdictOf = (findings: readonly Finding[], drains: readonly Drain[] = []): Verdict => ({
  allowed: !findings.some(isError),
  findings,
  drains,
});

export const isGitOps = ({ requester }: ReviewRequest, { options }: World): boolean =>
  appliesInAnyOrder(requester, options.anyOrderRequesters ?? []);

function operationOf({ change }: ReviewRequest, { objects }: World): Circumstances["operation"] {
  if (change.after) return leavesAlone(change, `${apiGroup}/`) ? "unchanged" : "write";
  const namespace = objects.get("Namespace", undefined, change.before.metadata.namespace ?? "");
  return namespace?.metadata.deletionTimestamp ? "cleanup" : "delete";
}

async function gradeFacts(
  facts: readonly Fact[],
  impacts: readonly Impact[],
  context: Context,
  circumstances: Circumstances,
): Promise<Graded[]> {
  const graded: Graded[] = [];
  const add = (fact: Fact, own: Circumstances): void => {
    const finding = grade(fact, own);
    if (finding) graded.push({ fact, finding });
  };
  for (const impact of impacts) {
    const own = facts.filter(({ gateway }) => gateway === impact.gateway);
    const drifted = await driftedFacts(impact, own, context);
    const guardrails = guardrailsIn(context.objects).flatMap((each) =>
      selectsChange(each, impact.gateway, context) ? each.spec : [],
    );
    for (const fact of [...doubtFacts(impact, own), ...own])
      add(fact, { ...circumstances, guardrails, inDoubt: isInDoubt(impact, fact.restsOn) || drifted.includes(fact) });
  }
  for (const fact of facts) if (!fact.gateway) add(fact, circumstances);
  return graded;
}

async function reviewOnce(request: ReviewRequest, world: World, signal: AbortSignal): Promise<Verdict> {
  const subject = subjectOf(request.change);
  if (subject.kind === guardrailKind && kindInfo(subject))
    return verdictOf(await reviewGuardrail(request.change, world, signal));
  const { audit, dryRun } = request;
  const isPolicy = subject.kind === policyKind;
  const mayWait = isPolicy && (annotation(subject, "await-target") === "true" || isGitOps(request, world));
  const context: Context = { ...world, ...request, mayWait, catalogue };

  const { impacts, facts } = await runChecks(await simulate(request, world, signal), context);
  facts.push(...(await guardrailFacts(impacts, context)));
  const graded = await gradeFacts(facts, impacts, context, {
    operation: operationOf(request, world),
    mayWait,
    gitOpsDryRun: dryRun && isGitOps(request, world),
    failClosed: world.options.failClosed && isPolicy,
    audit,
  });
  const drains = audit ? [] : impacts.flatMap((impact) => (impact.kind === "simulated" ? drainsIn(impact) : []));
  return verdictOf(findingsToShow(graded, audit), drains);
}

/** The world once the stored objects that can alter these parts are sure to be current, if they were not. */
export async function caughtUp(
  world: World,
  premises: readonly Premise[],
  signal: AbortSignal,
): Promise<World | undefined> {
  const kinds = kindsInfluencing(premises);
  const changed = kinds.length > 0 ? await world.catchUp?.(kinds, signal) : undefined;
  return changed && { ...world, ...changed, catchUp: undefined };
}

/** The one function behind the webhook, the commands and the audit. */
export async function review(request: ReviewRequest, world: World, signal: AbortSignal): Promise<Verdict> {
  const verdict = await reviewOnce(request, world, signal);
  if (verdict.allowed || !world.catchUp || request.audit) return verdict;
  // A watch can be late, and what seems to be missing may have been stored a moment ago.
  const errors = verdict.findings.filter(isError);
  if (errors.some(({ restsOn }) => restsOn.length === 0)) return verdict;
  const current = await caughtUp(
    world,
    errors.flatMap(({ restsOn }) => restsOn),
    signal,
  );
  return current ? reviewOnce(request, current, signal) : verdict;
}

/** Judges a stored policy as if it were being created among the others, so that nothing is excused as already stored. */
export const reviewStored = (policy: KubeObject, world: World, signal: AbortSignal): Promise<Verdict> =>
  review({ change: { after: policy }, settled: new MemoryStore(), audit: true }, world, signal);
