import { Budget } from "../lib/budget.js";
import type { JsonObject } from "../lib/json.js";
import { memoised, PairMemo } from "../lib/memo.js";
import type { Schema } from "../xds/schema.js";
import type { Snapshot } from "../xds/snapshot.js";
import { applyPatch, commitFailure, type Applied, type Failure, type Outcome } from "./operation.js";
import { createsResource, type Patch, type Policy } from "./policy.js";
import { withSecretCopies } from "./secret-copies.js";

export const limits = { operations: 1_000, stepsPerOperation: 1_500_000, stepsPerPolicy: 6_000_000 } as const;

/** One operation and what came of it. */
export interface Step<O extends Outcome = Outcome> {
  readonly policy: Policy;
  readonly patch: Patch;
  /** The config that it was applied to. */
  readonly input: Snapshot;
  readonly outcome: O;
}

export const isApplied = (step: Step): step is Step<Applied> => step.outcome.kind === "applied";

export const hasFailed = (step: Step): step is Step<Failure> => !isApplied(step);

/** One policy applied to one config. */
export interface Run {
  readonly policy: Policy;
  readonly input: Snapshot;
  readonly output: Snapshot;
  readonly steps: readonly Step[];
}

/** A gateway's policies applied to its base, with the trace of what each did. */
export interface Replay {
  readonly base: Snapshot;
  readonly runs: readonly Run[];
  readonly config: Snapshot;
}

const memosOf = memoised((_schema: Schema) => ({
  runs: new PairMemo<Snapshot, Policy, Run>(),
  /** The last replay on each base. The next usually begins with the same policies. */
  latest: new WeakMap<Snapshot, readonly Run[]>(),
  outcomes: new PairMemo<Patch, JsonObject | Schema, { outcome: Outcome; cost: number }>(),
}));

/** `policies` are one gateway's, in apply order. Runs and operations whose input is unchanged are not repeated. */
export function replay(base: Snapshot, policies: readonly Policy[], schema: Schema): Replay {
  const work = replayInSlices(base, policies, schema);
  for (;;) {
    const next = work.next();
    if (next.done) return next.value;
  }
}

/**
 * `replay`, yielding the steps spent after each operation that it had to compute, so that a server can interleave other
 * work. Results last as long as their policies and the base do, unless `keep` is off.
 */
export function* replayInSlices(
  base: Snapshot,
  policies: readonly Policy[],
  schema: Schema,
  keep = true,
): Generator<number, Replay> {
  const { runs, latest } = memosOf(schema);
  const earlier = latest.get(base) ?? [];
  let same = 0;
  while (same < policies.length && earlier[same]?.policy === policies[same]) same++;
  const done = earlier.slice(0, same);
  let config = done.at(-1)?.output ?? (policies.length > 0 ? withSecretCopies(base) : base);
  for (const policy of policies.slice(same)) {
    const run = runs.get(config, policy) ?? (yield* runPolicy(policy, config, schema, keep));
    done.push(run);
    config = run.output;
  }
  if (keep && same < policies.length) latest.set(base, done);
  return { base, runs: done, config };
}

function* runPolicy(policy: Policy, input: Snapshot, schema: Schema, keep: boolean): Generator<number, Run> {
  const { runs, outcomes } = memosOf(schema);
  const steps: Step[] = [];
  let config = input;
  let spent = 0;
  let opened: JsonObject | undefined;
  for (const patch of policy.patches) {
    const reason = limitPassed(policy, spent);
    if (reason) {
      steps.push({ policy, patch, input: config, outcome: { kind: "limit", reason } });
      break;
    }
    const target = patch.type && !createsResource(patch) ? config.first(patch.type, patch.name) : undefined;
    if (patch.draft === "open") opened = target;
    const refusal = patch.draft === "commit" && target && opened && commitFailure(target, opened, schema);
    if (refusal && opened) {
      steps.push({ policy, patch, input: config, outcome: refusal });
      config = config.replace("RouteConfiguration", patch.name, opened);
      continue;
    }
    let result = outcomes.get(patch, target ?? schema);
    if (!result) {
      const budget = new Budget(limits.stepsPerOperation);
      result = { outcome: applyPatch(patch, target, schema, budget), cost: budget.spent };
      if (keep) outcomes.set(patch, target ?? schema, result);
      yield result.cost;
    }
    const { outcome, cost } = result;
    spent += cost;
    steps.push({ policy, patch, input: config, outcome });
    if (outcome.kind === "limit") break;
    if (outcome.kind !== "applied") continue;
    config = outcome.before
      ? config.replace(outcome.type, patch.name, outcome.after)
      : config.add(outcome.type, outcome.after);
  }
  const run = { policy, input, output: config, steps };
  return keep ? runs.set(input, policy, run) : run;
}

function limitPassed({ patches }: Policy, spent: number): string | undefined {
  if (patches.length > limits.operations)
    return `the policy has ${patches.length} operations, more than ${limits.operations}`;
  return spent > limits.stepsPerPolicy
    ? `the policy takes more than ${limits.stepsPerPolicy} steps to simulate`
    : undefined;
}

export const stepsOf = (replayed: Replay): Step[] => replayed.runs.flatMap((run) => run.steps);
