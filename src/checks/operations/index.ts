import { locationOf } from "../../findings/blame.js";
import { withAwaitHint } from "../../findings/fact.js";
import { premisesAt, wholeConfig } from "../../findings/premises.js";
import { alreadyStored, asStored, contentOfPatch } from "../../findings/stored.js";
import { defineCodes } from "../../lib/code.js";
import { listed, quoted } from "../../lib/text.js";
import type { Failure } from "../../patch/operation.js";
import type { Patch } from "../../patch/policy.js";
import { hasFailed, type Run, type Step } from "../../patch/replay.js";
import { isSupplied } from "../../patch/supplied.js";
import { isSuspendedName } from "../../rewrite/suspended.js";
import type { Check, Report } from "../check.js";
import type { Context } from "../context.js";
import { coverageCodes } from "../coverage.js";
import type { Simulated } from "../impact.js";
import { doubtAbout, doubtCodes, overriddenBy } from "./doubts.js";
import { describeFailure, failureCodes, type FailureWording } from "./failure.js";
import { newerSchemaCodes } from "./newer-schema.js";
import { comesWithCommit } from "./rewritten.js";
import { lackOfCertificate } from "./missing-certificate.js";

const codes = defineCodes({
  PW113: {
    severity: "warning",
    category: "gateway",
    title: "a stored policy already fails",
    detail: "Another policy on the same gateway has an operation that fails with or without this change.",
    admissionOnly: true,
  },
  PW401: {
    failsWholeResult: true,
    severity: "error",
    category: "conflict",
    title: "a stored policy stops applying",
    detail:
      "An error when a policy causes it, or under `--from`. Otherwise a warning. Give the policy its new target in the same change.",
  },
});

/** Only the first few are worded: the search for near names is the costly part. */
const mostWorded = 20;

/** Operations that Envoy Gateway would drop: the submitted policy's own, and stored ones that the change breaks. */
function failingOperations(impact: Simulated, context: Context): Report[] {
  const { before, after, submitted } = impact.simulation;
  const failing = after.runs.filter(
    ({ policy, steps }) => steps.some(hasFailed) && (policy === submitted || !isSupplied(policy.object)),
  );
  return failing.flatMap((run) => {
    const { runs } = (run.policy === submitted && impact.beforeCommit) || before;
    const earlier = runs.find(({ policy }) => policy.id === run.policy.id);
    const failedBefore = alreadyStored(earlier?.steps.filter(hasFailed) ?? [], ({ patch }) => contentOfPatch(patch));
    const failed = run.steps.filter(hasFailed);
    const stored = new Set(failed.filter(failedBefore));
    const freshFirst = [...failed.filter((step) => !stored.has(step)), ...stored];
    if (run.policy === submitted)
      return freshFirst.slice(0, mostWorded).map((step) => ownFailure(step, stored.has(step), impact, context));
    return freshFirst
      .filter(({ patch }) => !isSuspendedName(patch.name))
      .slice(0, 1)
      .flatMap((step) => otherFailure(step, stored.has(step), earlier, impact, context) ?? []);
  });
}

function ownFailure(step: Step<Failure>, wasStored: boolean, impact: Simulated, context: Context): Report {
  const { simulation, redactor } = impact;
  const { part, ...wording } = describeFailure(step.patch, step.outcome, step.input, simulation, redactor);
  const report = { ...wording, ...locationOf(step, simulation, ...part) };
  const doubt = doubtAbout(step, impact, context);
  if (doubt) return overriddenBy(report, doubt);
  // What follows an operation that is past the limits is never simulated, so it cannot count as known.
  if (wasStored && step.outcome.kind !== "limit") return asStored(report);
  if (!report.targetMayCome) return report;
  const lacking =
    step.outcome.kind === "not-found" && redactor.seesAll && lackOfCertificate(step.patch, context.objects);
  const { cause, fix } = lacking ? { cause: `${report.cause}: ${lacking.cause}`, fix: lacking.fix } : report;
  return context.mayWait
    ? { ...report, cause: `${cause}, so the operation does nothing for now`, fix }
    : { ...report, cause, ...withAwaitHint(fix) };
}

/** The first failure of a stored policy. `earlier` is its run without the change. */
function otherFailure(
  step: Step<Failure>,
  wasStored: boolean,
  earlier: Run | undefined,
  impact: Simulated,
  context: Context,
): Report | undefined {
  const { simulation, redactor } = impact;
  const { policy } = step;
  const location = locationOf(step, simulation);
  if (step.outcome.kind === "limit") {
    const cause = "this stored policy is past patchwarden's limits, so its effect is left out";
    return { code: coverageCodes.PW803, ...location, cause, fix: "split it" };
  }
  const readable = redactor.mayRead(policy.namespace);
  // One that the same commit brings has a review of its own.
  if (wasStored && (!(readable && simulation.submitted) || comesWithCommit(step, context))) return undefined;
  const wording = readable ? describeFailure(step.patch, step.outcome, step.input, simulation, redactor) : undefined;
  if (wasStored)
    return {
      code: codes.PW113,
      ...location,
      cause: `this stored operation already fails: ${wording?.cause}`,
      fix: wording?.fix,
    };
  const doubt = doubtAbout(step, impact, context);
  if (doubt) return { ...location, ...doubt, cause: `policy ${policy.id} may not apply, but ${doubt.cause}` };
  const reorder = simulation.submitted ? "give this policy a higher priority so that it runs later, or " : "";
  return {
    code: codes.PW401,
    ...location,
    restsOn: premisesAt(step.patch.type ?? "Listener"),
    excuse: simulation.submitted ? undefined : "side-effect",
    aboutStored: "affected",
    cause: `policy ${policy.id} would ${earlier ? "stop applying" : "not apply"}${wording ? `: ${wording.cause}` : ""}`,
    fix: `${reorder}${wording ? fixForStored(step, wording, earlier !== undefined, impact) : "ask its owner to update it"}`,
  };
}

/** A resource that is gone was most likely renamed to one that the change brings. */
function newNames({ type = "Listener" }: Patch, { simulation: { before, after }, redactor }: Simulated): string {
  const fresh = after.base
    .names(type)
    .filter((name) => before.base.count(type, name) === 0 && redactor.mayNameResource(type, name));
  return fresh.length > 0 ? ` (the change adds ${listed(fresh.map(quoted), 3)})` : "";
}

/** What to do about a stored operation that a change makes fail. */
function fixForStored(
  { outcome, patch }: Step<Failure>,
  wording: FailureWording,
  applied: boolean,
  impact: Simulated,
): string {
  if (!applied)
    return `in that policy, ${wording.fix}${wording.targetMayCome ? "; or ignore this if its target is yet to come" : ""}`;
  if (outcome.kind === "not-found") return `delete that operation, or give it its new target${newNames(patch, impact)}`;
  return patch.jsonPath !== undefined
    ? "delete that operation, or give it its new target"
    : "update that policy to select its target by name";
}

/** Policies whose gateway the change takes away. */
const orphanedPolicies = ({ gateway, simulation, removed }: Simulated): Report[] =>
  (removed ? simulation.before.runs.filter(({ policy }) => !isSupplied(policy.object)) : []).map(({ policy }) => ({
    code: codes.PW401,
    excuse: "side-effect",
    owner: policy.id,
    place: `EnvoyPatchPolicy ${policy.id} spec.targetRef`,
    cause: `policy ${policy.id} would stop applying: Envoy Gateway would no longer serve ${gateway}`,
    fix: "delete the policy or give it its new target",
  }));

export const operationsCheck: Check = {
  codes: { ...codes, ...failureCodes, ...doubtCodes, ...newerSchemaCodes },
  restsOn: wholeConfig,
  simulated: (impact, context) => [...orphanedPolicies(impact), ...failingOperations(impact, context)],
};
