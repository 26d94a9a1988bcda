import { withConfigMaps } from "../adapters/cluster/referenced.js";
import type { Manifest } from "../adapters/files/manifests.js";
import { readControllerConfig } from "../adapters/files/settings.js";
import { InputError } from "../adapters/files/text.js";
import type { Twin } from "../adapters/twin/index.js";
import { crdCodes } from "../checks/crd.js";
import { compareUpgrade, type UpgradeReport } from "../features/upgrade/index.js";
import { controllerOf } from "../kube/controller.js";
import { keyOf, subjectOf, type Change } from "../kube/object.js";
import type { JsonObject } from "../lib/json.js";
import type { Release } from "../release/release.js";
import { changesStoredBy } from "../review/commit/index.js";
import { worldsAfter } from "../review/commit/worlds.js";
import type { World } from "../review/ports.js";
import { readCommit } from "./commit.js";
import type { ChangeFlags, SourceFlags } from "./flags.js";
import { releaseChooser, type ChosenRelease } from "./release.js";
import { openSources, type Sources } from "./sources.js";
import { standsAlone } from "./stored-objects.js";
import { reviewSubmissions, type Submission } from "./submissions.js";

/** What runs after the upgrade. What is left out stays as it is today. */
export interface UpgradeFlags extends SourceFlags, ChangeFlags {
  readonly envoyGateway: string;
  readonly to?: string;
  readonly toConfig?: string;
  readonly toRelease?: string;
  readonly toDescriptors?: string;
}

export interface Upgrade extends UpgradeReport {
  readonly from: ChosenRelease;
  readonly to: ChosenRelease;
  /** Those of the objects that came from files, by key. */
  readonly manifests: ReadonlyMap<string, Manifest>;
}

/** A binary decides the release of its side, whatever the cluster runs. */
async function releaseOf(flags: SourceFlags, releaseFlag: string): Promise<ChosenRelease> {
  const chosen = (await releaseChooser(flags, []))();
  if (chosen.source === "assumed")
    throw new InputError(
      `${flags.envoyGateway} shows no version of Envoy Gateway: give an envoy-gateway binary, and ${releaseFlag} if it has no version`,
    );
  return chosen;
}

/** With merges and templates expanded, as they would be stored today. */
async function changesOf(submissions: readonly Submission[], flags: ChangeFlags, world: World): Promise<Change[]> {
  const results = await reviewSubmissions(submissions, flags, world);
  for (const { change, verdict } of results) {
    const invalid = verdict.findings.find(({ code }) => code === crdCodes.PW100.id);
    if (invalid) throw new InputError(`${keyOf(subjectOf(change))}: ${invalid.place}: ${invalid.cause}`);
  }
  return changesStoredBy(results);
}

interface Side {
  readonly binary: string;
  readonly release: Release;
  readonly config?: JsonObject;
}

/** The bases come from the twin alone: a dump or the history holds the old release's config. */
async function startSide(
  { binary, release, config }: Side,
  sources: Sources,
  flags: SourceFlags,
  twins: Twin[],
): Promise<World> {
  const [{ startTwin }, { commandLog }] = await Promise.all([import("../adapters/twin/index.js"), import("./log.js")]);
  const { objects, cluster } = sources;
  const world = sources.world();
  const controller = controllerOf(config ?? world.controller.config, world.controller.namespace, release.version);
  const twin = await startTwin({
    objects,
    controller: () => controller,
    release: () => release,
    log: commandLog,
    run: { binary },
    assumeClasses: !cluster,
    callExtensionServers: flags.callExtensionServers,
  });
  twins.push(twin);
  const bases = cluster ? withConfigMaps(twin, cluster) : twin;
  return { ...world, release, schema: release.schema, controller, bases };
}

/** Runs both sides on the stored objects, with `files` applied. */
export async function checkUpgrade(files: readonly string[], flags: UpgradeFlags): Promise<Upgrade> {
  const { envoyGateway, to: binary = envoyGateway } = flags;
  const commit = readCommit(files, flags);
  const config = flags.toConfig === undefined ? undefined : readControllerConfig(flags.toConfig);
  const kept = flags.to === undefined ? flags : undefined;
  const next = {
    envoyGateway: binary,
    release: flags.toRelease ?? kept?.release,
    descriptors: flags.toDescriptors ?? kept?.descriptors,
  };
  const [from, to] = [await releaseOf(flags, "--release"), await releaseOf(next, "--to-release")];

  const sources = await openSources(
    { ...flags, envoyGateway: undefined, twinDir: undefined, release: from.version },
    { commit, offline: files.length > 0 && standsAlone(flags), translates: true },
  );
  const twins: Twin[] = [];
  try {
    const today = await startSide({ binary: envoyGateway, release: from.release }, sources, flags, twins);
    const upgraded = await startSide({ binary, release: to.release, config }, sources, flags, twins);
    const changes = await changesOf(commit.submissions, flags, today);
    const manifests = new Map([
      ...(sources.files?.manifests ?? []),
      ...commit.submissions.map((each) => [keyOf(each.object), each] as const),
    ]);
    return {
      from,
      to,
      manifests,
      ...(await compareUpgrade(worldsAfter(changes, today)(), worldsAfter(changes, upgraded)())),
    };
  } finally {
    await Promise.all([...twins.map((twin) => twin.close()), sources.close()]);
  }
}
