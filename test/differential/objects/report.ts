import { oneLine } from "../../../src/lib/text.js";
import type { Result } from "./judge.js";

const answers = ["denied", "unverified", "admitted"];

const isHarmless = ({ real }: Result) => ["loads", "same-config", "lacks-secret"].includes(real.kind);
const fails = (result: Result) => !isHarmless(result) && result.real.kind !== "failed-before";

export const isFalseDenial = (result: Result) => isHarmless(result) && result.answer === "denied";
export const isMiss = (result: Result) => fails(result) && result.answer !== "denied";

/** A Markdown table of real outcomes against our answers. */
export function summary(results: readonly Result[]) {
  const row = (name: string, group: readonly Result[]) =>
    `| ${[name, group.length, ...answers.map((wanted) => group.filter(({ answer }) => answer === wanted).length)].join(" | ")} |`;
  const kinds = [...new Set(results.map(({ real }) => real.kind))].sort();
  return [
    `| Real outcome | Changes | ${answers.join(" | ")} |`,
    `|${" --- |".repeat(5)}`,
    ...kinds.map((kind) =>
      row(
        kind,
        results.filter(({ real }) => real.kind === kind),
      ),
    ),
    row("any new failure", results.filter(fails)),
    "",
    `false denials: ${results.filter(isFalseDenial).length}, not denied: ${results.filter(isMiss).length}`,
  ].join("\n");
}

export function describe(result: Result) {
  const { name, about, real, answer, findings } = result;
  const label = isFalseDenial(result) ? "false denial" : isMiss(result) ? "not denied" : "agreed";
  const lines = [`real: ${real.kind} ${real.reason ?? ""}`, `ours: ${answer}`, ...findings];
  return [`${label} ${name}: ${about}`, ...lines.map((line) => oneLine(line).slice(0, 500))].join("\n  ");
}

/** No false denial that a webhook could avoid, and 95% denied of the changes that make Envoy refuse or Envoy Gateway stop. */
export const passes = (results: readonly Result[]) =>
  !results.some((result) => isFalseDenial(result) && result.real.kind !== "lacks-secret") &&
  results.filter(isMiss).length <= 0.05 * results.filter(fails).length;
