import { Command } from "commander";
import { InputError } from "../../adapters/files/text.js";
import type { ChangeFlags, SourceFlags } from "../../app/flags.js";
import { askCluster } from "../../app/remote.js";
import { openSources } from "../../app/sources.js";
import { readSubmissions, reviewSubmissions, standsAlone, type Result } from "../../app/submissions.js";
import { commitDiff } from "../../features/diff/configs.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { withChangeOptions } from "../options/changes.js";
import { connector } from "../options/history.js";
import { withSourceOptions } from "../options/sources.js";
import { textReport } from "../reporters/verdicts.js";

interface DiffFlags extends SourceFlags, ChangeFlags {
  readonly gateway?: GatewayId;
}

export function diffCommand(): Command {
  const command = new Command("diff").description(
    "show what the given changes do to Envoy's config; exits 0 nothing, 1 something, 2 could not run",
  );
  withChangeOptions(command).option("--gateway <name>", "only this one: namespace/name, or a merged class");
  return withSourceOptions(command).action(async (files: string[], flags: DiffFlags) => {
    if (files.length === 0 && !flags.delete) command.error("error: give a file, or --delete");
    const submissions = readSubmissions(files, flags);
    const connect = connector(flags);
    const remote = await askCluster(submissions, flags, connect, { gateway: flags.gateway });
    if (remote) {
      process.stderr.write(textReport(remote.results.filter(isNotable)));
      if (remote.diff === undefined) throw new InputError(remote.problem ?? "the cluster's patchwarden gave no diff");
      return show(remote.diff);
    }
    const sources = await openSources(flags, { connect, offline: files.length > 0 && standsAlone(flags) });
    try {
      const world = sources.world();
      const results = await reviewSubmissions(submissions, flags, world);
      process.stderr.write(textReport(results.filter(isNotable)));
      show(
        await commitDiff(
          results.map(({ change }) => change),
          flags.gateway,
          world,
        ),
      );
    } finally {
      await sources.close();
    }
  });
}

function show(diff: string): void {
  process.stdout.write(diff);
  process.exitCode = diff ? 1 : 0;
}

/** An operation that fails changes nothing, so without its findings an empty diff would mislead. */
const isNotable = ({ verdict }: Result): boolean =>
  !verdict.allowed || verdict.findings.some(({ reason }) => reason === "awaits-target");
