import { judge, type Result } from "./judge.js";
import { recordGenerated, type Run } from "./record.js";
import { isFalseDenial, isMiss } from "./report.js";

/**
 * A watch that breaks on one object hides that change, and the next few of its kind, and says so only seconds later. Each
 * disagreement is therefore observed once more, slowly and on a new stack, and that result stands.
 */
export async function confirmed(results: readonly Result[], run: Run, seed: number) {
  const numbers = results.filter((one) => isFalseDenial(one) || isMiss(one)).map(({ name }) => Number(name));
  const again =
    numbers.length > 0
      ? await judge((await recordGenerated(run, seed, numbers, { patient: true })).scenarios, run)
      : [];
  const final = results.map((first) => again.find(({ name }) => name === first.name) ?? first);
  const changed = final.filter((last, index) => last.real.kind !== results[index].real.kind).map(({ name }) => name);
  return {
    results: final,
    note: `observed again: ${numbers.length}, with another outcome: ${changed.join(", ") || "none"}`,
  };
}
