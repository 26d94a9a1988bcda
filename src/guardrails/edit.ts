import { Budget } from "../lib/budget.js";
import type { Applied } from "../patch/operation.js";
import { limits, type Step } from "../patch/replay.js";
import { differencesBetween } from "./difference.js";
import type { Edit, PolicyRun } from "./rule.js";

/** For all the operations of one policy. */
export const effectBudget = (): Budget => new Budget(limits.stepsPerPolicy);

/** Throws LimitExceeded. A resource that is added under a taken name replaces the one that had it. */
export function editOf(step: Step<Applied>, { schema }: PolicyRun, budget: Budget): Edit {
  const { type, name, before = step.input.get(type, name), after } = step.outcome;
  return { step, differences: differencesBetween(before, after, schema.resource(type), schema, budget) };
}
