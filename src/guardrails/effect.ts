import { Budget } from "../lib/budget.js";
import type { Applied } from "../patch/operation.js";
import { isApplied, limits, type Step } from "../patch/replay.js";
import { keyOf } from "../xds/address.js";
import { baselineBreaches, secretBreaches } from "./baseline/index.js";
import type { Breach, Edit, Scene } from "./breach.js";
import { differencesBetween } from "./difference.js";
import { extensionBreaches, fieldBreaches } from "./lists.js";
import { restrictedBreaches } from "./restricted/index.js";
import { ownershipBreaches } from "./restricted/ownership.js";
import type { Spec } from "./spec.js";

export interface StepBreach extends Breach {
  readonly step: Step;
}

const hasProfile = ({ profile }: Spec): boolean => profile === "baseline" || profile === "restricted";

export const judgesOperations = (spec: Spec): boolean => hasProfile(spec) || Boolean(spec.fields ?? spec.extensions);

/** For all the operations of one policy. */
export const effectBudget = (): Budget => new Budget(limits.stepsPerPolicy);

/** Throws LimitExceeded. A resource that is added under a taken name replaces the one that had it. */
export function editOf(step: Step<Applied>, { schema }: Scene, budget: Budget): Edit {
  const { type, name, before = step.input.get(type, name), after } = step.outcome;
  return { step, differences: differencesBetween(before, after, schema.resource(type), schema, budget) };
}

function breachesOf(step: Step, spec: Spec, scene: Scene, budget: Budget): Breach[] {
  const restricted = spec.profile === "restricted";
  const reach = [
    ...(hasProfile(spec) ? secretBreaches(step.patch) : []),
    ...(restricted ? ownershipBreaches(step, scene) : []),
  ];
  if (!isApplied(step)) return reach;
  const edit = editOf(step, scene, budget);
  const profiled = hasProfile(spec) && step.outcome.type !== "Secret";
  return [
    ...(profiled ? baselineBreaches(edit, scene) : []),
    ...reach,
    ...(profiled && restricted ? restrictedBreaches(edit, scene) : []),
    ...(spec.fields ? fieldBreaches(edit, spec.fields) : []),
    ...(spec.extensions ? extensionBreaches(edit, spec.extensions) : []),
  ];
}

/** What the profile and the lists of fields and extensions have against some steps of the scene's run. */
export function operationBreaches(spec: Spec, scene: Scene, steps = scene.run.steps): StepBreach[] {
  if (!judgesOperations(spec)) return [];
  const budget = effectBudget();
  return steps.flatMap((step) => breachesOf(step, spec, scene, budget).map((breach) => ({ ...breach, step })));
}

/** Equal for the same breach in two runs, wherever its operation stands in the list. */
export const contentOf = ({ rule, step: { patch }, address, after }: StepBreach): string =>
  JSON.stringify([
    rule,
    patch.type,
    patch.name,
    address ? keyOf(address) : [patch.op, patch.jsonPath, patch.path, patch.from],
    after,
  ]);
