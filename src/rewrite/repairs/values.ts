import { valueAt } from "../../lib/json.js";
import { shown } from "../../lib/text.js";
import type { Outcome } from "../../patch/operation.js";
import type { Patch } from "../../patch/policy.js";
import { durationFromUnits } from "../../xds/duration.js";
import type { ParseProblem } from "../../xds/parse-error.js";
import { withValueAt } from "../entries.js";
import type { Rewrite } from "../trial.js";

const folded = (name: string): string => name.replace(/[_-]/g, "").toUpperCase();

/** A bare number is left alone: it could be seconds or milliseconds. */
function readingsOf(problem: ParseProblem, written: string): string[] {
  if (problem.kind === "duration") return [durationFromUnits(written) ?? []].flat();
  if (problem.kind !== "enum") return [];
  return problem.enum.values.map(({ name }) => name).filter((name) => folded(name) === folded(written));
}

/** A duration with units, or an enum value in another case. */
export function misspeltValue(patch: Patch, outcome: Outcome): Rewrite | undefined {
  if (outcome.kind !== "parse") return undefined;
  const { path, problem } = outcome.error;
  const written = "found" in problem ? problem.found : undefined;
  if (typeof written !== "string") return undefined;
  const [meant, another] = readingsOf(problem, written);
  // The error's path starts at the resource, and the value is somewhere along it.
  const inValue = [...path.keys(), path.length]
    .map((depth) => path.slice(depth))
    .find((rest) => valueAt(patch.value, ...rest) === written);
  if (meant === undefined || another !== undefined || !inValue) return undefined;
  return {
    patch: { ...patch, value: withValueAt(patch.value, inValue, meant) },
    reason: `${shown(written)} is written ${meant}`,
  };
}
