import { Command, Option } from "commander";
import type { ChangeFlags, SourceFlags } from "../../app/flags.js";
import { askCluster } from "../../app/remote.js";
import { openSources, type Sources } from "../../app/sources.js";
import {
  readSubmissions,
  reviewSubmissions,
  standsAlone,
  type Result,
  type Submission,
} from "../../app/submissions.js";
import { deadline } from "../../lib/deadline.js";
import { policyKind } from "../../patch/policy.js";
import type { ReleaseChoice } from "../../release/choose-release.js";
import { worldsAfter } from "../../review/commit/worlds.js";
import { reviewStored } from "../../review/review.js";
import { withChangeOptions } from "../options/changes.js";
import { connector } from "../options/history.js";
import { withSourceOptions } from "../options/sources.js";
import { junitReport, sarifReport } from "../reporters/ci-formats.js";
import { jsonReport, textReport } from "../reporters/verdicts.js";

const checkText = (results: readonly Result[], { note }: ReleaseChoice): string =>
  textReport(results) + (note ? `${note}.\n` : "");

const formats = { text: checkText, json: jsonReport, junit: junitReport, sarif: sarifReport };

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
    const submissions = readSubmissions(files, flags);
    const report = (results: readonly Result[], release: ReleaseChoice): void => {
      process.stdout.write(formats[flags.output](results, release));
      process.exitCode = results.every(({ verdict }) => verdict.allowed) ? 0 : 1;
    };
    const connect = connector(flags);
    const remote = flags.all ? undefined : await askCluster(submissions, flags, connect);
    if (remote) return report(remote.results, remote.release);
    const sources = await openSources(flags, {
      connect,
      offline: files.length > 0 && standsAlone(flags),
      reportsRelease: flags.output === "text" || flags.output === "json",
    });
    try {
      report(await check(submissions, flags, sources), sources.release());
    } finally {
      await sources.close();
    }
  });
}

async function check(submissions: readonly Submission[], flags: CheckFlags, sources: Sources): Promise<Result[]> {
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
}
