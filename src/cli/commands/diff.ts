import { Command } from "commander";
import { InputError } from "../../adapters/files/text.js";
import type { ChangeFlags, SourceFlags } from "../../app/flags.js";
import { openSources } from "../../app/sources.js";
import { readSubmissions, reviewSubmissions, standsAlone, type Result } from "../../app/submissions.js";
import { certainConfig, gatewaysAltered } from "../../features/diff/configs.js";
import { diffText } from "../../features/diff/text.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { isReadFromFiles } from "../../kube/kinds.js";
import { subjectOf } from "../../kube/object.js";
import type { World } from "../../review/ports.js";
import { withChangeOptions } from "../options/changes.js";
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
    const sources = await openSources(flags, { offline: files.length > 0 && standsAlone(flags) });
    try {
      const world = sources.world();
      const results = await reviewSubmissions(submissions, flags, world);
      // An operation that fails changes nothing, so without its findings an empty diff would mislead.
      const isNotable = ({ verdict }: Result): boolean =>
        !verdict.allowed || verdict.findings.some(({ reason }) => reason === "awaits-target");
      process.stderr.write(textReport(results.filter(isNotable)));
      const text = await diff(results, flags, world);
      process.stdout.write(text);
      process.exitCode = text ? 1 : 0;
    } finally {
      await sources.close();
    }
  });
}

async function diff(results: readonly Result[], flags: DiffFlags, world: World): Promise<string> {
  const changes = results.map(({ change }) => change).filter((change) => isReadFromFiles(subjectOf(change)));
  let text = "";
  for (const gateway of flags.gateway ? [flags.gateway] : gatewaysAltered(changes, world)) {
    const before = await certainConfig(gateway, [], world);
    const after = await certainConfig(gateway, changes, world);
    if (flags.gateway && [before, after].every((config) => config.names("Listener").length === 0))
      throw new InputError(`there is no config for ${gateway}: no such gateway is served`);
    text += diffText(gateway, after.changesSince(before), world.schema);
  }
  return text;
}
