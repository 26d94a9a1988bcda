import type { Finding } from "../findings/finding.js";
import { Redactor } from "../findings/redactor.js";
import { annotation, apiGroup, nameOf, subjectOf, type Change, type KubeObject } from "../kube/object.js";
import { isAmong } from "../kube/requester.js";
import { withChanges } from "../kube/store.js";
import { equal } from "../lib/json.js";
import { listed } from "../lib/text.js";
import { policyOf } from "../patch/policy.js";
import type { Simulation } from "../patch/simulation.js";
import { asksForExpansion, expansionPlace, followsListeners } from "../rewrite/annotations.js";
import { planOf } from "../rewrite/expand.js";
import { shortfallOf, type Shortfall } from "../rewrite/outgrown.js";
import { ExpansionError, MissingTarget, orProblem } from "../rewrite/problem.js";
import { isExpanded, sourceDigest } from "../rewrite/record.js";
import type { Judgement } from "./judgement.js";
import type { World } from "./ports.js";
import type { ReviewRequest } from "./verdict.js";

const follow = `${apiGroup}/follow-listeners: "true"`;

const applyAgain = `apply the policy again with --server-side, or annotate it with ${follow}`;

function missed({ changes }: Shortfall, simulation: Simulation): string {
  const redactor = new Redactor(simulation);
  const names = [...new Set(changes.map(({ type, name }) => redactor.resource(type, name)))];
  return names.length > 0
    ? `its operations no longer do what it says on ${listed(names, 3)}`
    : "it now expands to less";
}

export const problemFinding = (problem: ExpansionError): Finding => ({
  code: problem instanceof MissingTarget ? "PW732" : "PW730",
  place: problem.place,
  cause: problem.message,
  fix: problem.fix,
});

/** A target that is missing now may yet come. */
function awaited(finding: Finding, mayWait: boolean): Finding {
  if (finding.code !== "PW732") return finding;
  if (mayWait) return { ...finding, severity: "warning", fix: `${finding.fix}; once it is there, ${applyAgain}` };
  const later = `If it is about to arrive, set the annotation ${apiGroup}/await-target: "true"`;
  return { ...finding, fix: `${finding.fix}. ${later}` };
}

const has = ({ findings }: Judgement, ...codes: string[]): boolean => findings.some(({ code }) => codes.includes(code));

function unexpanded(policy: KubeObject, judgement: Judgement): Finding {
  const place = expansionPlace(policy);
  if (has(judgement, "PW800", "PW114")) {
    const cause = "it does nothing yet, as it cannot be expanded without its target";
    return { code: "PW732", severity: "warning", place, cause, fix: `once that is served, ${applyAgain}` };
  }
  const cause = "it was not expanded into spec.jsonPatches, and Envoy Gateway ignores annotations";
  const fix = judgement.simulation
    ? 'check that the mutating webhook is registered and apply again, or run "patchwarden fix" on the file'
    : "apply again when the unpatched config is known, from a twin or --base";
  return { code: "PW731", place, cause, fix };
}

async function expansionFinding(
  { change, requester }: ReviewRequest,
  judgement: Judgement,
  world: World,
): Promise<Finding | undefined> {
  const policy = subjectOf(change);
  const { simulation } = judgement;
  const run = simulation?.after.runs.find((candidate) => candidate.policy === simulation.submitted);
  const inDoubt = has(judgement, "PW802");
  const outcome = run ? await shortfallOf(run, world) : await orProblem(() => planOf(policy, world));
  if (outcome instanceof ExpansionError) {
    const awaits =
      annotation(policy, "await-target") === "true" || isAmong(requester, world.options.anyOrderRequesters ?? []);
    return awaited(problemFinding(outcome), awaits || inDoubt || has(judgement, "PW800"));
  }
  if (!outcome) return undefined;
  if (!isExpanded(policy)) return unexpanded(policy, judgement);
  if (!simulation || inDoubt || !("changes" in outcome)) return undefined;
  const fix = followsListeners(policy) ? "wait for the background audit, which expands it again" : applyAgain;
  return { code: "PW734", place: expansionPlace(policy), cause: missed(outcome, simulation), fix };
}

/** Whether the operations of a policy with a merge or template are what those stand for. */
export async function expansionFindings(
  request: ReviewRequest,
  judgement: Judgement,
  world: World,
): Promise<Finding[]> {
  const finding = await expansionFinding(request, judgement, world);
  if (!finding) return [];
  const { before } = request.change;
  const policy = subjectOf(request.change);
  const wasStored =
    before !== undefined &&
    sourceDigest(before) === sourceDigest(policy) &&
    isExpanded(before) === isExpanded(policy) &&
    policyOf(before).gateway === judgement.gateway;
  const severity = wasStored ? "warning" : finding.severity;
  return [{ ...finding, severity, gateway: judgement.gateway, policy: nameOf(policy) }];
}

/** The stored merges and templates that a change to another kind leaves behind, such as by adding a listener. */
export async function outgrownFindings(change: Change, simulation: Simulation, world: World): Promise<Finding[]> {
  const changed = { ...world, objects: withChanges(world.objects, [change]) };
  const findings: Finding[] = [];
  for (const run of simulation.after.runs) {
    const { object, id, gateway } = run.policy;
    if (!asksForExpansion(object) || followsListeners(object)) continue;
    const shortfall = await shortfallOf(run, changed);
    // Operations that lose their target are reported like anybody's.
    if (!shortfall || shortfall instanceof ExpansionError || shortfall.changes.length === 0) continue;
    const earlier = simulation.before.runs.find(({ policy }) => policy === run.policy);
    const known = earlier && (await shortfallOf(earlier, world));
    if (known && "entries" in known && equal(known.entries, shortfall.entries)) continue;
    const place = `EnvoyPatchPolicy ${id} ${expansionPlace(object)}`;
    findings.push({ code: "PW734", gateway, policy: id, place, cause: missed(shortfall, simulation), fix: applyAgain });
  }
  return findings;
}
