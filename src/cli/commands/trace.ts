import { Command, Option } from "commander";
import { readCommit } from "../../app/commit.js";
import type { ChangeFlags, SourceFlags } from "../../app/flags.js";
import { writeAside } from "../../app/notes.js";
import { openSources } from "../../app/sources.js";
import { reviewSubmissions } from "../../app/submissions.js";
import { gatewaysAltered } from "../../features/diff/configs.js";
import { trace } from "../../features/trace/index.js";
import { parseRequest } from "../../features/trace/request.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { changesStoredBy } from "../../review/commit/index.js";
import { withChangeOptions } from "../options/changes.js";
import { collect, withReviewOptions } from "../options/sources.js";
import { traceReports } from "../reporters/trace.js";
import { isNotable, textReport } from "../reporters/verdicts.js";

interface TraceFlags extends SourceFlags, ChangeFlags {
  readonly request: string;
  readonly header?: readonly string[];
  readonly gateway?: GatewayId;
  readonly output: keyof typeof traceReports;
}

export function traceCommand(): Command {
  const command = new Command("trace")
    .description("show a request's way through a gateway, before and after the given changes; sends nothing")
    .argument("<url>", "http://, https://, tcp://, tls:// or udp://");
  withChangeOptions(command)
    .option("-X, --request <method>", "the method", "GET")
    .option("-H, --header <name: value>", "a request header; repeatable", collect)
    .option("--gateway <name>", "namespace/name, or a merged class; needed when several serve the URL")
    .addOption(new Option("-o, --output <format>").choices(Object.keys(traceReports)).default("text"));
  return withReviewOptions(command).action(async (url: string, files: string[], flags: TraceFlags) => {
    const request = parseRequest(url, flags.request, flags.header ?? []);
    const commit = readCommit(files, flags);
    const sources = await openSources(flags, { commit });
    try {
      const world = sources.world();
      const results = await reviewSubmissions(commit.submissions, flags, world);
      writeAside(textReport(results.filter(isNotable)));
      const changes = changesStoredBy(results);
      const gateways = flags.gateway
        ? [flags.gateway]
        : new Set([...sources.gateways(), ...gatewaysAltered(changes, world)]);
      process.stdout.write(traceReports[flags.output](await trace(request, [...gateways], changes, world), request));
    } finally {
      await sources.close();
    }
  });
}
