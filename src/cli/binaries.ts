import { statSync } from "node:fs";
import type { Command } from "commander";
import { findTool } from "../adapters/files/repository/tools.js";
import { loadRelease } from "../adapters/files/releases.js";
import { InputError } from "../adapters/files/text.js";
import type { SourceFlags } from "../app/flags.js";
import { tell } from "../app/notes.js";
import { hasCluster } from "../app/stored-objects.js";
import { minorOf } from "../release/version.js";

/** A bare name is looked for as a shell would, and then in the working directory. */
function located(name: string): string {
  if (name.includes("/")) return name;
  const found = findTool(name) ?? (statSync(name, { throwIfNoEntry: false })?.isFile() ? name : undefined);
  if (found === undefined) throw new InputError(`${name} is not on the PATH: install it, or give its path`);
  return found;
}

/** The variable's binary, or none if that is empty. Without it, the one on the PATH, where that can be confined. */
function defaultBinary(name: string, variable: string): string | undefined {
  const given = process.env[variable];
  if (given !== undefined) return given === "" ? undefined : located(given);
  return process.platform === "linux" ? findTool(name) : undefined;
}

async function defaultEnvoy(): Promise<string | undefined> {
  const binary = defaultBinary("envoy", "PATCHWARDEN_ENVOY");
  if (!binary || (await (await import("../adapters/envoy/root.js")).isElf(binary).catch(() => false))) return binary;
  tell(`${binary} is not used, as it is no Linux binary. Give the one that it starts with --envoy`);
  return undefined;
}

/** These always read a cluster, whose own patchwarden has a twin of the right release. */
const onClusters = ["serve", "status", "history", "rollback", "snapshot"];

function readsOnlyFiles(command: Command): boolean {
  const flags = command.opts<SourceFlags & { from?: string }>();
  if (onClusters.includes(command.name())) return false;
  if (command.name() === "test" || (flags.resources ?? flags.from ?? flags.offline ?? flags.base ?? flags.configDump))
    return true;
  return !hasCluster(flags);
}

async function isOfRelease(binary: string, release: string | undefined): Promise<boolean> {
  if (release === undefined) return true;
  const version = await (await import("../adapters/twin/process/build-info.js")).binaryVersionOf(binary);
  if (version === undefined || minorOf(version) === minorOf(loadRelease(release).version)) return true;
  tell(`${binary} is not used, as it is Envoy Gateway ${version} and --release is ${release}`);
  return false;
}

/** Turns the names in a command's flags into paths, and fills in the binaries that it was not given. */
export async function findBinaries(command: Command): Promise<void> {
  const binaries = command.options
    .filter(({ flags }) => flags.endsWith("<binary>"))
    .map((each) => each.attributeName());
  for (const key of binaries) {
    const given = command.getOptionValue(key) as string | undefined;
    if (given === "")
      throw new InputError(
        `${command.options.find((each) => each.attributeName() === key)?.long} is empty: give a binary`,
      );
    if (given !== undefined) command.setOptionValue(key, located(given));
  }
  const lacks = (key: string): boolean => binaries.includes(key) && command.getOptionValue(key) === undefined;
  if (!readsOnlyFiles(command)) return;
  const { base, configDump, twinDir, adminUrl, release } = command.opts<SourceFlags>();
  const hasConfig = base ?? configDump ?? twinDir ?? adminUrl;
  const gateway = lacks("envoyGateway") && !hasConfig && defaultBinary("envoy-gateway", "PATCHWARDEN_ENVOY_GATEWAY");
  const twin = gateway && (await isOfRelease(gateway, release)) ? gateway : undefined;
  if (twin) command.setOptionValueWithSource("envoyGateway", twin, "implied");
  // Where a twin can be confined, so can Envoy. A command with no twin goes on working where neither can.
  const envoy = lacks("envoy") && !lacks("envoyGateway") ? await defaultEnvoy() : undefined;
  if (envoy) command.setOptionValue("envoy", envoy);
  if (twin ?? envoy) tell(`using ${[twin, envoy].filter(Boolean).join(" and ")}`);
}
