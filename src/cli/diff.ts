import { Command } from "commander";
import { InputError } from "../files/text.js";
import { kindInfo } from "../kube/kinds.js";
import { subjectOf } from "../kube/object.js";
import type { World } from "../review/ports.js";
import { withChangeOptions, type ChangeFlags } from "./change-options.js";
import { readSubmissions, reviewSubmissions, standsAlone, type Result } from "./changes.js";
import { certainConfig, gatewaysAltered } from "./diff-configs.js";
import { diffText } from "./diff-text.js";
import { textReport } from "./report.js";
import { withSourceOptions, type SourceFlags } from "./source-options.js";
import { openSources } from "./sources.js";

interface DiffFlags extends SourceFlags, ChangeFlags {
  readonly gateway?: string;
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
        !verdict.allowed || verdict.findings.some(({ code }) => code === "PW800");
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
  const changes = results.map(({ change }) => change).filter((change) => kindInfo(subjectOf(change)));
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
