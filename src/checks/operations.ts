import { locationOf } from "../findings/blame.js";
import { doubted, type Finding, type Remark } from "../findings/finding.js";
import type { Redactor } from "../findings/redactor.js";
import { describeFailure, type FailureWording } from "../findings/wording/failure.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { apiGroup } from "../kube/object.js";
import { equal } from "../lib/json.js";
import type { Failure } from "../patch/operation.js";
import type { Patch } from "../patch/policy.js";
import { isApplied, type Replay, type Run, type Step } from "../patch/replay.js";
import type { Simulation } from "../patch/simulation.js";

/** What the review knows of the request that the simulation does not. */
export interface Allowances {
  /** A missing resource, path or match may be yet to come. */
  readonly awaitsTarget: boolean;
  /** Says why a failure proves nothing, where it does not. */
  readonly doubt: (step: Step<Failure>) => Remark | undefined;
}

const hasFailed = (step: Step): step is Step<Failure> => !isApplied(step);

const sameContent = (a: Patch, b: Patch): boolean =>
  a === b ||
  ((["typeUrl", "name", "op", "path", "jsonPath", "from"] as const).every((key) => a[key] === b[key]) &&
    equal(a.value, b.value));

/** Only the first few are worded: the search for near names is the dear part. */
const mostWorded = 20;

/** Operations that Envoy Gateway would drop: the submitted policy's own, and stored ones that the change breaks. */
export function checkOperations(simulation: Simulation, redactor: Redactor, allowances: Allowances): Finding[] {
  const failing = simulation.after.runs.filter((run) => run.steps.some(hasFailed));
  return failing.flatMap((run) => {
    const earlier = simulation.before.runs.find(({ policy }) => policy.id === run.policy.id);
    const failed = run.steps.filter(hasFailed);
    const isOld = (step: Step): boolean =>
      earlier?.steps.some((old) => hasFailed(old) && sameContent(old.patch, step.patch)) ?? false;
    const fresh = failed.filter((step) => !isOld(step));
    if (run.policy !== simulation.submitted)
      return storedFailure(fresh[0], failed[0], earlier, simulation, redactor, allowances);
    const own = [...fresh, ...failed.filter(isOld)].slice(0, mostWorded);
    return own.map((step) => ownFailure(step, isOld(step), simulation, redactor, allowances));
  });
}

function ownFailure(
  step: Step<Failure>,
  wasStored: boolean,
  simulation: Simulation,
  redactor: Redactor,
  allowances: Allowances,
): Finding {
  const { code, part, cause, fix, awaitable } = describeFailure(
    step.patch,
    step.outcome,
    step.input,
    simulation,
    redactor,
  );
  const finding = { code, ...locationOf(step, simulation, ...part), cause, fix };
  const doubt = allowances.doubt(step);
  if (doubt) return doubted(finding, doubt);
  if (wasStored && step.outcome.kind !== "limit")
    return { ...finding, severity: "warning", cause: `${cause} (as in the stored version)` };
  if (!awaitable) return finding;
  if (allowances.awaitsTarget)
    return { ...finding, severity: "warning", cause: `${cause}, so the operation does nothing for now` };
  return {
    ...finding,
    fix: `${fix}. If its target is yet to come, set the annotation ${apiGroup}/await-target: "true"`,
  };
}

function storedFailure(
  fresh: Step<Failure> | undefined,
  first: Step<Failure> | undefined,
  earlier: Run | undefined,
  simulation: Simulation,
  redactor: Redactor,
  allowances: Allowances,
): Finding[] {
  const step = fresh ?? first;
  if (!step) return [];
  const { policy } = step;
  const location = locationOf(step, simulation);
  if (step.outcome.kind === "limit") {
    return [
      {
        code: "PW803",
        ...location,
        cause: "this stored policy is past patchwarden's limits, so its effect is left out",
        fix: "split it",
      },
    ];
  }
  const readable = redactor.mayRead(policy.namespace);
  if (!fresh && !(readable && simulation.submitted)) return [];
  const wording = readable ? describeFailure(step.patch, step.outcome, step.input, simulation, redactor) : undefined;
  if (!fresh)
    return [
      {
        code: "PW113",
        ...location,
        cause: `this stored operation already fails: ${wording?.cause}`,
        fix: wording?.fix,
      },
    ];
  const doubt = allowances.doubt(step);
  if (doubt) return [{ ...location, ...doubt, cause: `policy ${policy.id} may not apply, but ${doubt.cause}` }];
  const reorder = simulation.submitted ? "give this policy a higher priority so that it runs later, or " : "";
  return [
    {
      code: "PW401",
      severity: simulation.submitted ? "error" : "warning",
      ...location,
      cause: `policy ${policy.id} would ${earlier ? "stop applying" : "not apply"}${wording ? `: ${wording.cause}` : ""}`,
      fix: `${reorder}${wording ? mending(step, wording, earlier !== undefined) : "ask its owner to update it"}`,
    },
  ];
}

/** What to do about a stored operation that a change makes fail. */
function mending({ outcome, patch }: Step<Failure>, wording: FailureWording, applied: boolean): string {
  if (!applied)
    return `in that policy, ${wording.fix}${wording.awaitable ? "; or ignore this if its target is yet to come" : ""}`;
  return outcome.kind === "not-found" || patch.jsonPath !== undefined
    ? "delete that operation, or give it its new target"
    : "update that policy to select its target by name";
}

/** Policies whose gateway the change takes away. */
export function checkOrphans(gateway: GatewayId, before: Replay): Finding[] {
  return before.runs.map(({ policy }) => ({
    code: "PW401",
    severity: "warning",
    policy: policy.id,
    place: `EnvoyPatchPolicy ${policy.id} spec.targetRef`,
    cause: `policy ${policy.id} would stop applying: Envoy Gateway would no longer serve ${gateway}`,
    fix: "delete the policy or give it its new target",
  }));
}
