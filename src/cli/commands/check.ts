import { Command, Option } from "commander";
import { InputError } from "../../adapters/files/text.js";
import type { ChangeFlags, SourceFlags } from "../../app/flags.js";
import type { Judged } from "../../app/judge.js";
import { tell } from "../../app/notes.js";
import { commitConfigs } from "../../features/diff/configs.js";
import { diffReport, type DiffReport } from "../../features/diff/report.js";
import { withChangeOptions } from "../options/changes.js";
import {
  failsWith,
  withComparisonOptions,
  withoutIgnored,
  withThresholdOptions,
  type Thresholds,
} from "../options/gate.js";
import { withReviewOptions } from "../options/sources.js";
import { junitReport, sarifReport } from "../reporters/ci-formats.js";
import { markdownReport } from "../reporters/markdown.js";
import { checkText, isFailure, jsonReport, notesOf } from "../reporters/verdicts.js";
import { diffOf, runReview } from "../run-review.js";

const formats = { text: checkText, json: jsonReport, junit: junitReport, sarif: sarifReport, markdown: markdownReport };

interface CheckFlags extends SourceFlags, ChangeFlags, Thresholds {
  readonly output: keyof typeof formats;
  readonly all?: boolean;
}

/** The verdict stands even where the configs cannot be compared. */
const effectOf = ({ changes, world }: Judged): Promise<DiffReport | string> =>
  commitConfigs(changes, undefined, world).then(
    (compared) => diffReport(compared, world.schema),
    (error: unknown) => {
      if (error instanceof InputError) return error.message;
      throw error;
    },
  );

export function checkCommand(): Command {
  const command = new Command("check").description(
    "review manifests as one commit; exits 0 admitted, 1 denied, 2 could not run",
  );
  withThresholdOptions(withComparisonOptions(withChangeOptions(command)))
    .option("--all", "also judge every stored patch policy")
    .addOption(new Option("-o, --output <format>").choices(Object.keys(formats)).default("text"));
  return withReviewOptions(command).action(async (files: string[], flags: CheckFlags) => {
    const { output, all } = flags;
    const diff = output === "markdown" ? {} : undefined;
    const { effect, ...reviewed } = await runReview(command, files, flags, {
      ask: all ? undefined : { diff, answered: (review) => ({ effect: diffOf(review) }) },
      judged: async (judged) => ({
        effect: diff || (output === "text" && flags.from !== undefined) ? await effectOf(judged) : "",
      }),
    });
    const outcome = { ...reviewed, ...withoutIgnored(reviewed.results, flags), fails: failsWith(flags) };
    if (output === "junit" || output === "sarif") notesOf(outcome).forEach(tell);
    process.stdout.write(formats[output](outcome, effect));
    process.exitCode = isFailure(outcome) ? 1 : 0;
  });
}
