import type { Context, ReviewRequest } from "../checks/context.js";
import { isInDoubt, simulationOf, type Impact } from "../checks/impact.js";
import { runChecks, type Batches } from "../checks/run.js";
import type { Write } from "../checks/writes.js";
import type { Drain } from "../envoy/drains.js";
import { isRulesRefusal, type Fact } from "../findings/fact.js";
import { isError, type Finding } from "../findings/finding.js";
import type { Premise } from "../findings/premises.js";
import { guardrailKind, guardrailsIn } from "../guardrails/guardrail.js";
import { guardrailFacts } from "../guardrails/index.js";
import { outcomeFacts } from "../guardrails/outcomes.js";
import { privilegeFacts } from "../guardrails/privilege/index.js";
import { selectsChange } from "../guardrails/select.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { kindInfo } from "../kube/kinds.js";
import { annotation, apiGroup, subjectOf, type Change, type KubeObject } from "../kube/object.js";
import { leavesAlone } from "../kube/reach.js";
import { appliesInAnyOrder, isAmong } from "../kube/requester.js";
import { MemoryStore } from "../kube/store.js";
import { policyKind } from "../patch/policy.js";
import { Snapshot } from "../xds/snapshot.js";
import { catalogue } from "./catalogue.js";
import { doubtFacts, driftedFacts } from "./doubts.js";
import { withFieldsAtFault, type Trial } from "./fields-at-fault.js";
import { grade, type Circumstances } from "./grade.js";
import { reviewGuardrail } from "./guardrail-review.js";
import { withoutHostages } from "./hostages.js";
import { kindsInfluencing } from "./influence.js";
import { opinionCodes } from "./opinion/codes.js";
import { isJudgedAlready } from "./own-writes.js";
import type { World } from "./ports.js";
import { findingsToShow, type Graded } from "./shown.js";
import { simulate, simulateTranslated } from "./simulate.js";
import { withSuspensions } from "./suspensions.js";

export interface Verdict {
  readonly allowed: boolean;
  /** Errors first. */
  readonly findings: readonly Finding[];
  readonly drains: readonly Drain[];
  /** Only where the request asks for them. */
  readonly writes?: readonly Write[];
}

export const verdictOf = (findings: readonly Finding[], drains: readonly Drain[] = []): Verdict => ({
  allowed: !findings.some(isError),
  findings,
  drains,
});

export const isGitOps = ({ requester }: ReviewRequest, { options }: World): boolean =>
  appliesInAnyOrder(requester, options.anyOrderRequesters ?? []);

/** Kubernetes' own controllers delete what has lost its owner or its namespace, and would try for ever. */
const collectors = [
  "system:serviceaccount:kube-system:generic-garbage-collector",
  "system:serviceaccount:kube-system:namespace-controller",
  "system:kube-controller-manager",
];

export function operationOf({ change, requester }: ReviewRequest, { objects }: World): Circumstances["operation"] {
  if (change.after) return leavesAlone(change, `${apiGroup}/`) ? "unchanged" : "write";
  const { kind, metadata } = change.before;
  const isEnding = [metadata, objects.get("Namespace", undefined, metadata.namespace ?? "")?.metadata].some(
    (each) => each?.deletionTimestamp,
  );
  return isEnding || kind === "Gateway" || isAmong(requester, collectors) ? "cleanup" : "delete";
}

export function contextOf(request: ReviewRequest, world: World): Context {
  const subject = subjectOf(request.change);
  const mayWait =
    subject.kind === policyKind && (annotation(subject, "await-target") === "true" || isGitOps(request, world));
  // Node 20 gives each literal that starts with a spread and then grows a new hidden class, which slows every reader.
  return { mayWait, catalogue, ...world, ...request };
}

const guardrailsOn = ({ gateway }: Impact, context: Context): Circumstances["guardrails"] =>
  guardrailsIn(context.objects).flatMap((each) => (selectsChange(each, gateway, context) ? each.spec : []));

interface Found {
  readonly impacts: Impact[];
  readonly facts: Fact[];
}

async function factsByRules(batches: Batches, context: Context): Promise<Found> {
  const { impacts, facts } = await runChecks(batches, context);
  facts.push(...(await guardrailFacts(impacts, context)));
  for (const impact of impacts) facts.push(...(await privilegeFacts(impact, context)));
  return { impacts, facts: facts.filter((fact) => !context.share?.isOthers(fact)) };
}

/** Where a tenant's operation has to give way, the checks run again without it. */
async function factsDespiteTenants(batches: Batches, context: Context, signal: AbortSignal): Promise<Found> {
  const found = await factsByRules(batches, context);
  const refused = found.facts.filter(isRulesRefusal).map(({ gateway }) => gateway);
  if (refused.length === 0) return found;
  const revised: Impact[] = [];
  for (const impact of found.impacts)
    revised.push(refused.includes(impact.gateway) ? await withSuspensions(impact, context, signal) : impact);
  return revised.every((impact, at) => impact === found.impacts[at]) ? found : factsByRules([revised], context);
}

/** The rules answer first. Where the real Envoy settles a fault, the checks run again, since others build on it. */
async function factsOf(batches: Batches, context: Context, { envoy }: World, signal: AbortSignal): Promise<Found> {
  const first = await factsDespiteTenants(batches, context, signal);
  if (!envoy) return first;
  const { secondOpinions } = await import("./opinion/index.js");
  const denies = (fact: Fact, impact: Impact): boolean =>
    grade(fact, {
      guardrails: guardrailsOn(impact, context),
      inDoubt: isInDoubt(impact, fact.restsOn),
      mayWait: context.mayWait,
      gitOpsDryRun: context.dryRun,
    })?.severity === "error";
  const opinions = await secondOpinions({ ...first, denies }, context, envoy, signal);
  const revised = first.impacts.map((impact) => opinions.get(impact)?.revised ?? impact);
  const { impacts, facts } = revised.every((impact, at) => impact === first.impacts[at])
    ? first
    : await factsByRules([revised], context);
  const added = [...opinions.values()].flatMap(({ fact }) => (fact && !context.share?.isOthers(fact) ? fact : []));
  return { impacts, facts: [...facts, ...added] };
}

const withoutAnnotations = (object: KubeObject): KubeObject => ({
  ...object,
  metadata: { ...object.metadata, annotations: {} },
});

/**
 * What a change to a translated kind brings about on one gateway, whatever its annotations acknowledge. Undefined
 * where that could not be simulated.
 */
export async function factsOnGateway(
  gateway: GatewayId,
  request: ReviewRequest,
  world: World,
  signal: AbortSignal,
): Promise<Fact[] | undefined> {
  const { before, after } = request.change;
  const change: Change = after ? { before, after: withoutAnnotations(after) } : request.change;
  const impacts = await simulateTranslated(request, [gateway], world, signal);
  if (impacts.some(({ kind }) => kind === "unknown")) return undefined;
  const { facts } = await factsOf([impacts], contextOf({ ...request, change }, world), world, signal);
  return facts.filter((fact) => fact.gateway);
}

/** What guardrails have against the final config that an author's change leads to. */
export function outcomesOf(impact: Impact, request: ReviewRequest, world: World, signal: AbortSignal): Promise<Fact[]> {
  const baseAfter: Context["baseAfter"] = async (changes, gateway) => {
    const after = (await world.bases.whatIf(changes, [gateway], signal)).get(gateway)?.after;
    return after?.kind === "found" ? after.base.config : after?.kind === "absent" ? Snapshot.of({}) : undefined;
  };
  return outcomeFacts(impact, { baseAfter, ...contextOf(request, world) });
}

/** Each trial is a translation that others wait for, so a large gateway gets fewer. */
function trialsFor(request: ReviewRequest, impacts: readonly Impact[], world: World, signal: AbortSignal): Trial {
  const sizeOf = (impact: Impact): number =>
    (impact.kind === "stopped" ? impact.running : simulationOf(impact)?.after.base)?.names("Cluster").length ?? 0;
  let left: number | undefined;
  return async (after, { gateway, code }) => {
    const asked = code === opinionCodes.PW240 ? world : { ...world, envoy: undefined };
    left ??= Math.max(3, Math.min(24, Math.floor(3000 / Math.max(1, ...impacts.map(sizeOf)))));
    return gateway && left-- > 0
      ? factsOnGateway(gateway, { ...request, change: { before: request.change.before, after } }, asked, signal)
      : undefined;
  };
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
    const guardrails = guardrailsOn(impact, context);
    for (const fact of [...doubtFacts(impact, own), ...own])
      add(fact, { guardrails, inDoubt: isInDoubt(impact, fact.restsOn) || drifted.includes(fact), ...circumstances });
  }
  for (const fact of facts) if (!fact.gateway) add(fact, circumstances);
  return graded;
}

async function reviewOnce(request: ReviewRequest, world: World, signal: AbortSignal): Promise<Verdict> {
  const subject = subjectOf(request.change);
  if (subject.kind === guardrailKind && kindInfo(subject))
    return verdictOf(await reviewGuardrail(request.change, world, signal));
  if (isJudgedAlready(request, world)) return verdictOf([]);
  const { change, audit, dryRun } = request;
  const context = contextOf(request, world);
  const { impacts, facts: found } = await factsOf(simulate(request, world, signal), context, world, signal);
  if (request.share) found.push(...request.share.outcomes);
  else for (const impact of impacts) found.push(...(await outcomesOf(impact, request, world, signal)));
  const facts = found.some(({ clue }) => clue)
    ? await withFieldsAtFault(found, change, world.objects, trialsFor(request, impacts, world, signal))
    : found;
  const graded = await gradeFacts(await withoutHostages(facts, context), impacts, context, {
    operation: operationOf(request, world),
    mayWait: context.mayWait,
    gitOpsDryRun: dryRun && isGitOps(request, world),
    failClosed: world.options.failClosed && subject.kind === policyKind,
    wholeResult: world.options.wholeResult,
    audit,
  });
  const verdict = verdictOf(findingsToShow(graded, audit), audit ? [] : facts.flatMap(({ drain }) => drain ?? []));
  if (!request.listsWrites) return verdict;
  return { ...verdict, writes: impacts.flatMap((impact) => (impact.kind === "simulated" && impact.writes) || []) };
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
