import { Command, Option } from "commander";
import { checkUpgrade, type UpgradeFlags } from "../../app/upgrade.js";
import { withChangeOptions } from "../options/changes.js";
import { withReviewOptions } from "../options/sources.js";
import { upgradeReports } from "../reporters/upgrade.js";

interface Flags extends Partial<UpgradeFlags> {
  readonly output?: keyof typeof upgradeReports;
}

export function upgradeCommand(): Command {
  const command: Command = new Command("upgrade").description(
    "say what another release or other settings would break; exits 0 nothing, 1 something, 2 could not run",
  );
  withChangeOptions(command)
    .option("--to <binary>", "the envoy-gateway to upgrade to; --envoy-gateway is today's")
    .option("--to-config <file>", "the controller's settings after the upgrade (default: today's)")
    .option("--to-release <version>", "the release of --to, if the binary does not show it")
    .option("--to-descriptors <file>", "the schema of --to, if patchwarden does not ship it")
    .addOption(
      new Option("-o, --output <format>", "default: text on a terminal, and otherwise json").choices(
        Object.keys(upgradeReports),
      ),
    );
  return withReviewOptions(command).action(async (files: string[], flags: Flags) => {
    const { envoyGateway, output = process.stdout.isTTY ? "text" : "json" } = flags;
    if (envoyGateway === undefined) command.error("error: give today's binary with --envoy-gateway");
    if (flags.to === undefined && flags.toConfig === undefined)
      command.error("error: give the new binary with --to, or the new settings with --to-config");
    const upgrade = await checkUpgrade(files, { ...flags, envoyGateway });
    process.stdout.write(upgradeReports[output](upgrade));
    process.exitCode = [...upgrade.policies, ...upgrade.gateways].every(({ verdict }) => verdict.allowed) ? 0 : 1;
  });
}
