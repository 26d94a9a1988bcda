import type { DumpFile } from "../adapters/files/dumps.js";
import { bundledVersions, loadRelease, readSchema, releaseDeploying, withSchema } from "../adapters/files/releases.js";
import { chooseRelease, type ReleaseChoice, type ReleaseSigns } from "../release/choose-release.js";
import type { Release } from "../release/release.js";
import type { SourceFlags } from "./flags.js";

export interface ChosenRelease extends ReleaseChoice {
  readonly release: Release;
  /** Where it is only assumed, the others that are bundled. */
  readonly others?: readonly Release[];
}

/** Takes what a controller and a sidecar twin show now, as a server outlives their upgrades. */
export type ReleaseChooser = (running?: Pick<ReleaseSigns, "controller" | "twin">) => ChosenRelease;

async function envoyAtAdminUrl({ adminUrl }: SourceFlags): Promise<string | undefined> {
  if (!adminUrl) return undefined;
  const { adminUrls, envoyVersionAt } = await import("../adapters/proxies/index.js");
  return envoyVersionAt([...adminUrls(adminUrl).values()].flat());
}

/** Reads what the flags and files show of the release. */
export async function releaseChooser(flags: SourceFlags, dumps: readonly DumpFile[]): Promise<ReleaseChooser> {
  const schema = flags.descriptors === undefined ? undefined : readSchema(flags.descriptors);
  const given: ReleaseSigns = {
    flag: flags.release === undefined ? undefined : loadRelease(flags.release).version,
    twin:
      flags.envoyGateway &&
      (await (await import("../adapters/twin/process/build-info.js")).binaryVersionOf(flags.envoyGateway)),
    snapshot: dumps.find(({ release }) => release)?.release,
    descriptors: schema?.version,
  };
  const envoy = Object.values(given).some(Boolean)
    ? undefined
    : (dumps.find((dump) => dump.envoy)?.envoy ?? (await envoyAtAdminUrl(flags)));
  const proxy = envoy && releaseDeploying(envoy);
  const choose = (controller?: string, twin?: string): ChosenRelease => {
    const choice = chooseRelease({ ...given, proxy, controller, twin }, loadRelease().version);
    const release = loadRelease(choice.version);
    const others = choice.source === "assumed" ? bundledVersions.filter((version) => version !== choice.version) : [];
    return {
      ...choice,
      release: schema ? withSchema(release, schema) : release,
      others: others.map((version) => loadRelease(version)),
    };
  };
  const known = new Map<string, ChosenRelease>();
  return ({ controller, twin = given.twin } = {}) => {
    const key = `${controller} ${twin}`;
    const chosen = known.get(key) ?? choose(controller, twin);
    known.set(key, chosen);
    return chosen;
  };
}
