import { existsSync } from "node:fs";
import { Command, Option } from "commander";
import { InputError } from "../../adapters/files/text.js";
import { readCommit } from "../../app/commit.js";
import type { ChangeFlags, SourceFlags } from "../../app/flags.js";
import { tell, writeAside } from "../../app/notes.js";
import { openSources } from "../../app/sources.js";
import { reviewSubmissions } from "../../app/submissions.js";
import { rowsOf, type Row } from "../../features/ls/listing.js";
import { insteadOf } from "../../findings/not-found.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { servedGateways } from "../../kube/gateways.js";
import { deadline } from "../../lib/deadline.js";
import { quoted } from "../../lib/text.js";
import type { World } from "../../review/ports.js";
import { changesStoredBy } from "../../review/commit/index.js";
import { worldsAfter } from "../../review/commit/worlds.js";
import { currentConfig } from "../../review/replay.js";
import { inventoryKinds, type InventoryKind } from "../../rewrite/inventory.js";
import { withChangeOptions } from "../options/changes.js";
import { withReviewOptions } from "../options/sources.js";
import { listingJson, listingText } from "../reporters/listing.js";
import { textReport } from "../reporters/verdicts.js";

const formats = { text: listingText, json: listingJson };

interface LsFlags extends SourceFlags, ChangeFlags {
  readonly gateway?: GatewayId;
  readonly match?: string;
  readonly output: keyof typeof formats;
}

/** A first argument such as `routes` is a kind, even beside a folder of that name, which `./routes` names. */
function splitArguments([first = "", ...rest]: readonly string[]): {
  kinds: readonly InventoryKind[];
  files: string[];
} {
  const kind = inventoryKinds.find((known) => known === first || known === `${first}s`);
  if (kind) return { kinds: [kind], files: rest };
  if (/^[a-z]+$/i.test(first) && !existsSync(first))
    throw new InputError(`${quoted(first)} is neither a file nor a kind: ${insteadOf(first, inventoryKinds)}`);
  return { kinds: inventoryKinds, files: first ? [first, ...rest] : [] };
}

/** A gateway whose config is unknown is said to be, and does not keep the others from being listed. */
async function rowsOn(gateway: GatewayId, kinds: readonly InventoryKind[], world: World): Promise<Row[]> {
  const current = await currentConfig(gateway, world, deadline());
  if (current.kind !== "found") {
    tell(`there is no config for ${gateway}: ${"reason" in current ? current.reason : "it is not served"}`);
    process.exitCode = 2;
    return [];
  }
  if (current.base.caveat) tell(`the list for ${gateway} rests on ${current.base.caveat}`);
  return rowsOf(gateway, kinds, current.replay, world);
}

export function lsCommand(): Command {
  const command = new Command("ls")
    .usage(`[options] [${inventoryKinds.join("|")}] [file...]`)
    .description("list what a patch can address, with its owner and the merge and JSONPath that select it");
  withChangeOptions(command)
    .option("--gateway <name>", "only this one: namespace/name, or a merged class")
    .option("--match <text>", "only what has this text in its name, summary or owner")
    .addOption(new Option("-o, --output <format>").choices(Object.keys(formats)).default("text"));
  return withReviewOptions(command).action(async (args: string[], flags: LsFlags) => {
    const { kinds, files } = splitArguments(args);
    const commit = readCommit(files, flags);
    const sources = await openSources(flags, { commit });
    try {
      const results = await reviewSubmissions(commit.submissions, flags, sources.world());
      writeAside(textReport(results.filter(({ verdict }) => !verdict.allowed)));
      const world = worldsAfter(changesStoredBy(results), sources.world())();
      const known = [
        ...new Set([...sources.gateways(), ...servedGateways(world.objects, world.controller).keys()]),
      ].sort();
      if (known.length === 0) throw new InputError("no gateway is served");
      if (flags.gateway !== undefined && !known.includes(flags.gateway))
        throw new InputError(`there is no gateway ${quoted(flags.gateway)}: ${insteadOf(flags.gateway, known)}`);
      const rows: Row[][] = [];
      for (const gateway of flags.gateway ? [flags.gateway] : known) rows.push(await rowsOn(gateway, kinds, world));
      const text = flags.match?.toLowerCase() ?? "";
      const shown = rows
        .flat()
        .filter(({ name, summary, owner }) => `${name} ${summary} ${owner ?? ""}`.toLowerCase().includes(text));
      if (shown.length === 0 && !process.exitCode) tell("there is nothing to list");
      process.stdout.write(formats[flags.output](shown));
    } finally {
      await sources.close();
    }
  });
}
