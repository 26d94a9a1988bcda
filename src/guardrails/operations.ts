import { simulationOf, type Impact } from "../checks/impact.js";
import { objectAlone, wholeConfig } from "../findings/premises.js";
import { alreadyStored, asStored } from "../findings/stored.js";
import { LimitExceeded } from "../lib/budget.js";
import type { Environment } from "../patch/environment.js";
import { placeOf, type Patch } from "../patch/policy.js";
import { isApplied, type Step } from "../patch/replay.js";
import type { Simulation } from "../patch/simulation.js";
import { keyOf } from "../xds/address.js";
import { editOf, effectBudget } from "./edit.js";
import { guardrailsIn } from "./guardrail.js";
import { setsOnlyRequired } from "./require/manifest.js";
import { requirementsOf } from "./require/requirement.js";
import type { PolicyRun, Rule, Violation } from "./rule.js";
import { rulesOf } from "./rules/index.js";
import { selectsGateway } from "./select.js";
import type { Spec } from "./spec.js";

export interface StepViolation extends Violation {
  readonly step: Step;
}

const operationRules = (spec: Spec): readonly Rule[] => rulesOf(spec).filter(({ step, edit }) => step ?? edit);

export const judgesOperations = (spec: Spec): boolean => operationRules(spec).length > 0;

export function policyRunOf(
  simulation: Simulation | undefined,
  side: "before" | "after",
  id: string,
  { objects, controller, release, schema, shippedTemplates }: Environment,
): PolicyRun | undefined {
  const run = simulation?.[side].runs.find(({ policy }) => policy.id === id);
  if (!simulation || !run) return undefined;
  const { gateway, bootstrap } = simulation;
  return { objects, controller, release, schema, shippedTemplates, gateway, bootstrap, replay: simulation[side], run };
}

/** Tells the operations that only set what a guardrail requires of this gateway. */
export function requiredOn(impact: Impact, { objects, schema }: Environment): (patch: Patch) => boolean {
  const { gateway } = impact;
  const site = { gateway, bootstrap: simulationOf(impact)?.bootstrap };
  const requirements = guardrailsIn(objects)
    .filter((each) => each.spec.require && each.spec.action !== "Audit" && selectsGateway(each, gateway, objects))
    .flatMap(({ spec }) => requirementsOf(spec, schema));
  return (patch) => requirements.some((requirement) => setsOnlyRequired(patch, requirement, site));
}

/** Work that is past the limits gives `undefined`. */
export function withinLimits<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof LimitExceeded) return undefined;
    throw error;
  }
}

/** Throws LimitExceeded. */
function violationsIn(spec: Spec, policyRun: PolicyRun, steps: readonly Step[]): StepViolation[] {
  const applying = operationRules(spec);
  const budget = effectBudget();
  return (applying.length > 0 ? steps : []).flatMap((step) => {
    const edit = isApplied(step) ? editOf(step, policyRun, budget) : undefined;
    return applying.flatMap((rule) => {
      const seesEdit = edit && (typeof rule.enabledBy === "function" || step.patch.type !== "Secret");
      const found = [
        ...(rule.step?.(step, policyRun) ?? []),
        ...((seesEdit && rule.edit?.(edit, policyRun, spec)) || []),
      ];
      const restsOn = rule.judgesValueAlone && step.patch.from === undefined ? objectAlone : wholeConfig;
      return found.map((violation) => ({ ...violation, restsOn, step, place: placeOf(step.patch) }));
    });
  });
}

/** Equal for the same violation in two runs, wherever its operation stands in the list. */
const contentOf = ({ code, step: { patch }, address, after }: StepViolation): string =>
  JSON.stringify([
    code.id,
    patch.type,
    patch.name,
    address ? keyOf(address) : [patch.op, patch.jsonPath, patch.path, patch.from],
    after,
  ]);

/** What the rules have against some steps of a run, with what `storedRun` has too marked as stored. Undefined past the limits. */
export function operationViolations(
  spec: Spec,
  steps: readonly Step[],
  policyRun: PolicyRun,
  storedRun?: PolicyRun,
): StepViolation[] | undefined {
  const violations = withinLimits(() => violationsIn(spec, policyRun, steps));
  if (!violations?.length || !storedRun) return violations;
  const stored = withinLimits(() => violationsIn(spec, storedRun, storedRun.run.steps));
  const wasStored = alreadyStored(stored ?? [], contentOf);
  return violations.map((violation) => (wasStored(violation) ? asStored(violation) : violation));
}
