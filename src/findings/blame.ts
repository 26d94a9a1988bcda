import { equal } from "../lib/json.js";
import type { Applied } from "../patch/operation.js";
import { placeOf } from "../patch/policy.js";
import { isApplied, stepsOf, type Step } from "../patch/replay.js";
import { submittedSteps, type Simulation } from "../patch/simulation.js";
import { resolve } from "../xds/address.js";
import type { Fact } from "./fact.js";
import type { Spot } from "./redactor.js";

/** The last operation that changed the spot or, failing that, the nearest thing around it. */
export function lastToChange({ type, name, address }: Spot, steps: readonly Step[]): Step<Applied> | undefined {
  const edits = steps.filter(isApplied).filter(({ outcome }) => outcome.type === type && outcome.name === name);
  for (let depth = address.length; depth >= 0; depth--) {
    const around = address.slice(0, depth);
    const step = edits.findLast(
      ({ outcome }) => !equal(resolve(outcome.before, around), resolve(outcome.after, around)),
    );
    if (step) return step;
  }
  return undefined;
}

export type Location = Pick<Fact, "owner" | "place">;

/** A step's place for the author of the change: in their own manifest, or in a stored policy. */
export function locationOf(step: Step | undefined, { submitted }: Simulation, ...part: string[]): Location {
  if (!step) return { owner: submitted?.id, place: submitted ? "spec.jsonPatches" : "spec" };
  const place = placeOf(step.patch, ...part);
  return {
    owner: step.policy.id,
    place: step.policy === submitted ? place : `EnvoyPatchPolicy ${step.policy.id} ${place}`,
  };
}

/** Where to report something new at a spot: on the submitted policy if it edits that resource, else on a stored one. */
export const blame = (spot: Spot, simulation: Simulation): Location =>
  locationOf(
    lastToChange(spot, submittedSteps(simulation)) ?? lastToChange(spot, stepsOf(simulation.after)),
    simulation,
  );
