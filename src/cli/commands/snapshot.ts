import { mkdir, mkdtemp, readdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { Command } from "commander";
import { unlessMissing } from "../../adapters/files/disk.js";
import { snapshotFormat, snapshotKey } from "../../adapters/files/dumps.js";
import { InputError } from "../../adapters/files/text.js";
import type { SourceFlags } from "../../app/flags.js";
import { tell } from "../../app/notes.js";
import { openSources, type Sources } from "../../app/sources.js";
import { withoutCredentials } from "../../features/history/secrets.js";
import { baseDump, proxyDump, resourceList } from "../../features/history/snapshot.js";
import { observe } from "../../features/status/gateway.js";
import { isExact, type Observation } from "../../features/status/policy.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { deadline } from "../../lib/deadline.js";
import { objectAt, type Json, type JsonObject } from "../../lib/json.js";
import { listed, oneLine, quoted } from "../../lib/text.js";
import type { ReleaseChoice } from "../../release/choose-release.js";
import type { World } from "../../review/ports.js";
import { collect, withSourceOptions } from "../options/sources.js";

interface SnapshotFlags extends SourceFlags {
  readonly gateway?: GatewayId[];
}

/** One file of a snapshot, and the source flag that reads it. */
interface Part {
  readonly flag: string;
  readonly gateway?: GatewayId;
  readonly file: string;
  readonly text: string;
}

export function snapshotCommand(): Command {
  const command = new Command("snapshot")
    .description("save the base, the live config and the stored objects, for use without the cluster")
    .argument("<dir>", "a new or empty folder")
    .option("--gateway <name>", "save the config of this namespace/name, or merged class, only; repeatable", collect);
  return withSourceOptions(command).action(async (directory: string, flags: SnapshotFlags) => {
    if ((await unlessMissing(readdir(directory)))?.length)
      throw new InputError(`${directory} is not empty: choose a new folder`);
    const sources = await openSources(flags);
    try {
      const observations = await observeAll(flags.gateway ?? sources.gateways(), sources);
      const parts = await partsOf(observations, sources.world(), sources.release());
      await writeWhole(resolve(directory), [...parts, indexOf(parts, observations, sources.world())]);
      for (const gap of observations.flatMap(gapsIn)) tell(gap);
      const usage = parts.map(
        ({ flag, gateway, file }) => `  ${flag} ${asWord(`${gateway ? `${gateway}=` : ""}${join(directory, file)}`)}`,
      );
      process.stdout.write(`Saved. To use it, give check, render or status these flags:\n${usage.join(" \\\n")}\n`);
    } finally {
      await sources.close();
    }
  });
}

const asWord = (text: string): string =>
  /^[\w./=-]+$/.test(text) ? text : `'${oneLine(text).replaceAll("'", "'\\''")}'`;

async function observeAll(gateways: readonly GatewayId[], sources: Sources): Promise<Observation[]> {
  const known = sources.gateways();
  const stray = gateways.find((gateway) => !known.includes(gateway));
  if (stray !== undefined)
    throw new InputError(`there is no gateway ${quoted(stray)}; those known are: ${listed(known) || "none"}`);
  const observations: Observation[] = [];
  for (const gateway of new Set(gateways))
    observations.push(
      await observe(gateway, await sources.freshProxies(gateway, deadline()), sources.world(), deadline()),
    );
  return observations;
}

function gapsIn({ gateway, lookup, proxies, problems }: Observation): string[] {
  const why =
    "reason" in lookup
      ? lookup.reason
      : lookup.kind === "absent"
        ? "it is not served"
        : "that takes a twin (--envoy-gateway)";
  return [
    ...(isExact(lookup) ? [] : [`the unpatched config of ${gateway} was not saved: ${why}`]),
    ...problems,
    ...(proxies.length > 0 ? [] : [`no live config of ${gateway} was saved`]),
  ];
}

const asText = (json: Json): string => `${JSON.stringify(json, null, 1)}\n`;

/** Dumps are filed two levels down, as egctl files them. */
async function partsOf(
  observations: readonly Observation[],
  { schema, objects, controller }: World,
  { version, source }: ReleaseChoice,
): Promise<Part[]> {
  // A guess must not come back as a fact.
  const noted = (dump: JsonObject): JsonObject =>
    source === "assumed" || source === "proxy"
      ? dump
      : { ...dump, [snapshotKey]: { ...objectAt(dump, snapshotKey), release: version } };
  const bases: [string, JsonObject][] = [];
  const dumps: [string, JsonObject][] = [];
  const stats: Part[] = [];
  for (const { gateway, lookup, proxies } of observations) {
    if (lookup.kind === "found" && isExact(lookup))
      bases.push([gateway, { base: noted(await baseDump(gateway, lookup.base, proxies, schema)) }]);
    const byProxy: Record<string, Json> = {};
    // A stats file goes to the next dump of its gateway, so the dumps that have one come first.
    for (const [index, proxy] of proxies.toSorted((a, b) => Number(!a.stats) - Number(!b.stats)).entries()) {
      byProxy[`proxy-${index + 1}`] = noted(await proxyDump(gateway, proxy, schema));
      const text = [...(proxy.stats ?? [])].map(([name, value]) => `${name}: ${value}\n`).join("");
      if (text) stats.push({ flag: "--stats", gateway, file: `stats-${stats.length + 1}.txt`, text });
    }
    if (proxies.length > 0) dumps.push([gateway, byProxy]);
  }
  const runs = observations.flatMap(({ replay }) => replay?.runs ?? []);
  const unlessEmpty = (flag: string, file: string, groups: [string, JsonObject][]): Part[] =>
    groups.length > 0 ? [{ flag, file, text: asText(Object.fromEntries(groups)) }] : [];
  return [
    ...unlessEmpty("--base", "base.json", bases),
    ...unlessEmpty("--config-dump", "config-dump.json", dumps),
    ...stats,
    { flag: "--resources", file: "resources.json", text: asText(resourceList(objects, runs, schema)) },
    { flag: "--envoy-gateway-config", file: "envoy-gateway.json", text: asText(withoutCredentials(controller.config)) },
  ];
}

function indexOf(
  parts: readonly Part[],
  observations: readonly Observation[],
  { now, controller }: World,
): Omit<Part, "flag"> {
  const index = {
    format: snapshotFormat,
    takenAt: new Date(now).toISOString(),
    controllerVersion: controller.version ?? null,
    gateways: observations.map(({ gateway }) => gateway),
    files: parts.map(({ flag, gateway = null, file }) => ({ flag, gateway, file })),
  };
  return { file: "snapshot.json", text: asText(index) };
}

/** A snapshot that was cut short would pass for a smaller cluster. */
async function writeWhole(directory: string, files: readonly Omit<Part, "flag">[]): Promise<void> {
  await mkdir(dirname(directory), { recursive: true });
  const draft = await mkdtemp(`${directory}.draft-`);
  try {
    for (const { file, text } of files) await writeFile(join(draft, file), text, { flush: true });
    await rename(draft, directory);
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}
