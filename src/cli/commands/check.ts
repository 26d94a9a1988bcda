import { Command, Option } from "commander";
import type { ChangeFlags, SourceFlags } from "../../app/flags.js";
import { openSources } from "../../app/sources.js";
import { readSubmissions, reviewSubmissions, standsAlone, type Result } from "../../app/submissions.js";
import { deadline } from "../../lib/deadline.js";
import { policyKind } from "../../patch/policy.js";
import { worldsAfter } from "../../review/commit.js";
import { reviewStored } from "../../review/review.js";
import { withChangeOptions } from "../options/changes.js";
import { withSourceOptions } from "../options/sources.js";
import { junitReport, sarifReport } from "../reporters/ci-formats.js";
import { jsonReport, textReport } from "../reporters/verdicts.js";

const formats = { text: textReport, json: jsonReport, junit: junitReport, sarif: sarifReport };

interface CheckFlags extends SourceFlags, ChangeFlags {
  readonly output: keyof typeof formats;
  readonly all?: boolean;
}

export function checkCommand(): Command {
  const command = new Command("check").description(
    "review manifests as one commit; exits 0 admitted, 1 denied, 2 could not run",
  );
  withChangeOptions(command)
    .option("--all", "also judge every stored patch policy")
    .addOption(new Option("-o, --output <format>").choices(Object.keys(formats)).default("text"));
  return withSourceOptions(command).action(async (files: string[], flags: CheckFlags) => {
    if (files.length === 0 && !flags.delete && !flags.all)
      command.error("error: give a file to check, --delete or --all");
    const results = await check(files, flags);
    process.stdout.write(formats[flags.output](results));
    process.exitCode = results.every(({ verdict }) => verdict.allowed) ? 0 : 1;
  });
}

async function check(files: readonly string[], flags: CheckFlags): Promise<Result[]> {
  const submissions = readSubmissions(files, flags);
  const sources = await openSources(flags, { offline: files.length > 0 && standsAlone(flags) });
  try {
    const results = await reviewSubmissions(submissions, flags, sources.world());
    if (!flags.all) return results;
    const world = worldsAfter(
      results.map(({ change }) => change),
      sources.world(),
    )();
    const submitted = new Set(results.map(({ change }) => change.after));
    for (const policy of world.objects.list(policyKind).filter((stored) => !submitted.has(stored))) {
      results.push({ change: { after: policy }, verdict: await reviewStored(policy, world, deadline()) });
    }
    return results;
  } finally {
    await sources.close();
  }
}
