import type { Inputs } from "./context.js";
import { edits } from "./edits.js";
import { Random } from "./random.js";
import { slotsOf } from "./sites.js";
import { spoil } from "./spoil.js";

/** Gives the `jsonPatches` of a numbered case. It knows the schema and Envoy's extensions, and nothing of our checks. */
export function patchGenerator(inputs: Inputs) {
  const slots = slotsOf(inputs);
  return (seed: number, number: number) => {
    const random = new Random(`${seed} ${number}`);
    const context = { ...inputs, random, errorRate: random.pick([0, 0, 0.05, 0.15, 0.4]) };
    return Array.from({ length: random.chance(0.85) ? 1 : 2 + random.below(2) }, () => {
      const entry = random.weighted(edits)(slots, context);
      return random.chance(0.1) ? spoil(entry, random) : entry;
    });
  };
}
