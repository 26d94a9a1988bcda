import { Command, Option } from "commander";
import { ageOf } from "../../features/history/age.js";
import { statesDiff } from "../../features/history/difference.js";
import type { Entry, History } from "../../features/history/history.js";
import { manifestsText } from "../../features/history/manifests.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { nameOf } from "../../kube/object.js";
import { oneLine } from "../../lib/text.js";
import { renderDump } from "../../xds/render.js";
import { openHistory, positiveInteger, withHistoryOptions, type HistoryFlags } from "../options/history.js";
import { table } from "../reporters/table.js";

interface ShowFlags extends HistoryFlags {
  readonly revision?: number;
  readonly diff?: number;
  readonly show?: "policies" | "config" | "base";
  readonly output: "text" | "json";
}

export function historyCommand(): Command {
  const command = new Command("history")
    .description("list the last known good states, print one, or compare two")
    .argument("[gateway]", "namespace/name, or a merged class; all of them by default")
    .option("--revision <n>", "print this state", positiveInteger)
    .addOption(
      new Option("--show <part>", "print this part of a state, by default the newest").choices([
        "policies",
        "config",
        "base",
      ]),
    )
    .addOption(
      new Option("--diff <n>", "show what changed from this state to --revision, by default the newest")
        .argParser(positiveInteger)
        .conflicts("show"),
    )
    .addOption(new Option("-o, --output <format>", "of the list").choices(["text", "json"]).default("text"));
  return withHistoryOptions(command).action(async (gateway: GatewayId | undefined, flags: ShowFlags) => {
    const showing = flags.revision !== undefined || flags.show !== undefined || flags.diff !== undefined;
    if (showing && gateway === undefined) command.error("error: name the gateway whose state to print");
    const history = await openHistory(flags);
    if (flags.diff !== undefined && gateway !== undefined)
      return void process.stdout.write(await diff(history, gateway, flags.diff, flags.revision));
    if (showing && gateway !== undefined) return void process.stdout.write(await show(history, gateway, flags));
    const entries = await history.list(gateway);
    const empty = `${oneLine(`There is no recorded state${gateway ? ` of ${gateway}` : ""} in ${history.place}.`)}\n`;
    process.stdout.write(flags.output === "json" ? json(entries) : entries.length > 0 ? text(entries) : empty);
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

async function diff(history: History, gateway: GatewayId, from: number, to: number | undefined): Promise<string> {
  const [before, after] = [await history.find(gateway, from), await history.find(gateway, to)];
  const text = statesDiff(await history.read(before), await history.read(after));
  return text || `Revisions ${before.revision} and ${after.revision} have the same policies.\n`;
}

function json(entries: readonly Entry[]): string {
  const states = entries.map(({ key, revision, head, damaged }) => ({
    revision,
    ...(head ?? { gateway: key }),
    ...(damaged && { damaged }),
  }));
  return `${JSON.stringify({ states }, null, 2)}\n`;
}

const text = (entries: readonly Entry[]): string =>
  table([
    ["GATEWAY", "REVISION", "RECORDED", "AGE", "POLICIES", "PROXIES"],
    ...entries.map(({ key, revision, head, damaged }) =>
      head && !damaged
        ? [head.gateway, revision, head.recordedAt, ageOf(head.recordedAt, Date.now()), head.policies, head.proxies]
        : [head?.gateway ?? key, revision, "(damaged)"],
    ),
  ]);
