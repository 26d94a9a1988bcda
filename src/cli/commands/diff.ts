import { Command, Option } from "commander";
import { InputError } from "../../adapters/files/text.js";
import type { ChangeFlags, SourceFlags } from "../../app/flags.js";
import { askCluster } from "../../app/remote.js";
import { openSources } from "../../app/sources.js";
import { readSubmissions, reviewSubmissions, standsAlone } from "../../app/submissions.js";
import { commitConfigs } from "../../features/diff/configs.js";
import { diffReport, type DiffReport } from "../../features/diff/report.js";
import { changePictures } from "../../features/picture/subjects.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { withChangeOptions } from "../options/changes.js";
import { connector } from "../options/history.js";
import { withSourceOptions } from "../options/sources.js";
import { diffReports } from "../reporters/diff.js";
import { diffPage } from "../reporters/html/diff.js";
import { isNotable, textReport } from "../reporters/verdicts.js";

interface DiffFlags extends SourceFlags, ChangeFlags {
  readonly gateway?: GatewayId;
  readonly output: keyof typeof diffReports | "html";
}

export function diffCommand(): Command {
  const command = new Command("diff").description(
    "show what the given changes do to requests and to Envoy's config; exits 0 nothing, 1 something, 2 could not run",
  );
  withChangeOptions(command)
    .option("--gateway <name>", "only this one: namespace/name, or a merged class")
    .addOption(new Option("-o, --output <format>").choices([...Object.keys(diffReports), "html"]).default("text"));
  return withSourceOptions(command).action(async (files: string[], flags: DiffFlags) => {
    if (files.length === 0 && !flags.delete) command.error("error: give a file, or --delete");
    const submissions = readSubmissions(files, flags);
    const { output } = flags;
    const connect = connector(flags);
    // A page draws the whole config, which the cluster's patchwarden does not hand out.
    const remote = output !== "html" && (await askCluster(submissions, flags, connect, { gateway: flags.gateway }));
    if (remote) {
      process.stderr.write(textReport(remote.results.filter(isNotable)));
      const { diff, gateways, results, release } = remote;
      if (diff === undefined || (!gateways && output === "json"))
        throw new InputError(remote.problem ?? "the cluster's patchwarden gave no diff");
      const report = { diff, gateways: gateways ?? [] };
      return show(report, diffReports[output](report, results, release));
    }
    const sources = await openSources(flags, { connect, offline: files.length > 0 && standsAlone(flags) });
    try {
      const world = sources.world();
      const results = await reviewSubmissions(submissions, flags, world);
      process.stderr.write(textReport(results.filter(isNotable)));
      const changes = results.map(({ change }) => change);
      const compared = await commitConfigs(changes, flags.gateway, world);
      const report = diffReport(compared, world.schema);
      if (output !== "html") return show(report, diffReports[output](report, results, sources.release()));
      const drains = results.flatMap(({ verdict }) => verdict.drains);
      show(report, diffPage(report, results, await changePictures(compared, changes, drains, world)));
    } finally {
      await sources.close();
    }
  });
}

function show({ diff }: DiffReport, text: string): void {
  process.stdout.write(text);
  process.exitCode = diff ? 1 : 0;
}
