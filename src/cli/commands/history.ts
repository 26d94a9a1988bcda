import { Command, Option } from "commander";
import { ageOf } from "../../features/history/age.js";
import type { Entry, History } from "../../features/history/history.js";
import { manifestsText } from "../../features/history/manifests.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { nameOf } from "../../kube/object.js";
import { oneLine } from "../../lib/text.js";
import { renderDump } from "../../xds/render.js";
import { openHistory, positiveInteger, withHistoryOptions, type HistoryFlags } from "../options/history.js";

interface ShowFlags extends HistoryFlags {
  readonly revision?: number;
  readonly show?: "policies" | "config" | "base";
  readonly output: "text" | "json";
}

export function historyCommand(): Command {
  const command = new Command("history")
    .description("list the last known good states, or print one")
    .argument("[gateway]", "namespace/name, or a merged class; all of them by default")
    .option("--revision <n>", "print this state", positiveInteger)
    .addOption(
      new Option("--show <part>", "print this part of a state, by default the newest").choices([
        "policies",
        "config",
        "base",
      ]),
    )
    .addOption(new Option("-o, --output <format>", "of the list").choices(["text", "json"]).default("text"));
  return withHistoryOptions(command).action(async (gateway: GatewayId | undefined, flags: ShowFlags) => {
    const showing = flags.revision !== undefined || flags.show !== undefined;
    if (showing && gateway === undefined) command.error("error: name the gateway whose state to print");
    const history = await openHistory(flags);
    if (showing && gateway !== undefined) return void process.stdout.write(await show(history, gateway, flags));
    const entries = await history.list(gateway);
    const empty = `${oneLine(`There is no recorded state${gateway ? ` of ${gateway}` : ""} in ${history.place}.`)}\n`;
    process.stdout.write(flags.output === "json" ? json(entries) : entries.length > 0 ? table(entries) : empty);
  });
}

async function show(history: History, gateway: GatewayId, { revision, show = "policies" }: ShowFlags): Promise<string> {
  const entry = await history.find(gateway, revision);
  const state = await history.read(entry);
  if (show === "policies") {
    const note = "its secret values were not recorded";
    return manifestsText(
      state.policies.map(({ manifest, withheld }) => ({
        manifest,
        comment: withheld && `${nameOf(manifest)}: ${note}`,
      })),
    );
  }
  const config = state[show];
  if (!config)
    throw new Error(`revision ${entry.revision} of ${gateway} was recorded without a twin, so it has no base`);
  return `${JSON.stringify(renderDump(config), null, 2)}\n`;
}

function json(entries: readonly Entry[]): string {
  const states = entries.map(({ key, revision, head }) => ({ revision, ...(head ?? { gateway: key, damaged: true }) }));
  return `${JSON.stringify({ states }, null, 2)}\n`;
}

function table(entries: readonly Entry[]): string {
  const rows = [
    ["GATEWAY", "REVISION", "RECORDED", "AGE", "POLICIES", "PROXIES"],
    ...entries.map(({ key, revision, head }) =>
      head
        ? [head.gateway, revision, head.recordedAt, ageOf(head.recordedAt, Date.now()), head.policies, head.proxies]
        : [key, revision, "(damaged)"],
    ),
  ].map((row) => row.map((cell) => oneLine(String(cell))));
  const widths = rows[0]?.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0))) ?? [];
  return rows
    .map(
      (row) =>
        `${row
          .map((cell, column) => cell.padEnd(widths[column] ?? 0))
          .join("  ")
          .trimEnd()}\n`,
    )
    .join("");
}
