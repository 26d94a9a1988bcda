import { InvalidArgumentError, Option, type Command } from "commander";
import type { Result } from "../../app/submissions.js";
import { isError, type Finding } from "../../findings/finding.js";
import { catalogue } from "../../review/catalogue.js";
import { verdictOf } from "../../review/review.js";

/** The two trees of a pull request. */
export const withComparisonOptions = (command: Command): Command =>
  command
    .addOption(
      new Option(
        "--from <folder|ref>",
        "judge what changed since this tree, in the given paths or in all of it",
      ).conflicts(["delete", "kubeconfig", "context"]),
    )
    .option("--to <folder|ref>", "the tree after the change (default: the working directory)")
    .hook("preAction", () => {
      if (command.getOptionValue("to") !== undefined && command.getOptionValue("from") === undefined)
        command.error("error: --to needs --from");
    });

export interface Thresholds {
  readonly failOn?: readonly string[];
  readonly ignore?: readonly string[];
}

const listOf =
  (...words: string[]) =>
  (text: string, earlier: string[] = []): string[] => {
    const items = text.split(",").map((item) => item.trim());
    const named = items.map((item) => (words.includes(item.toLowerCase()) ? item.toLowerCase() : item.toUpperCase()));
    const unknown = items.find(
      (_, index) => !words.includes(named[index] ?? "") && !Object.hasOwn(catalogue, named[index] ?? ""),
    );
    if (unknown !== undefined)
      throw new InvalidArgumentError(
        `"${unknown}" is not ${[...words, "a finding's code, such as PW501"].join(", or ")}.`,
      );
    return [...earlier, ...named];
  };

export const withThresholdOptions = (command: Command): Command =>
  command
    .option(
      "--fail-on <warning|code>",
      "also exit 1 for any warning, or for this code; repeatable",
      listOf("warning", "error"),
    )
    .option("--ignore <code>", "leave out the findings of this code; repeatable", listOf());

/** Whether a finding sets exit code 1. */
export const failsWith =
  ({ failOn = [] }: Thresholds) =>
  (finding: Finding): boolean =>
    isError(finding) || failOn.includes(finding.severity) || failOn.includes(finding.code);

export function withoutIgnored(
  results: readonly Result[],
  { ignore = [] }: Thresholds,
): { results: Result[]; ignored: number } {
  const isIgnored = ({ code }: Finding): boolean => ignore.includes(code);
  return {
    results: results.map(({ verdict, ...result }) => ({
      ...result,
      verdict: verdict.findings.some(isIgnored)
        ? verdictOf(
            verdict.findings.filter((finding) => !isIgnored(finding)),
            verdict.drains,
          )
        : verdict,
    })),
    ignored: results.flatMap(({ verdict }) => verdict.findings).filter(isIgnored).length,
  };
}
