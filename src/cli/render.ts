import { Command } from "commander";
import { redacted } from "../checks/redact.js";
import { InputError } from "../files/text.js";
import { policyKind, policyOf } from "../patch/policy.js";
import { policiesOn } from "../patch/targets.js";
import { servedGateways } from "../kube/gateways.js";
import { worldsAfter } from "../review/commit.js";
import type { Base, World } from "../review/ports.js";
import { patchedAhead, replayOn } from "../review/simulate.js";
import { renderDump } from "../xds/render.js";
import { replay } from "../patch/replay.js";
import type { Snapshot } from "../xds/snapshot.js";
import { subjectOf } from "../kube/object.js";
import { MemoryStore } from "../kube/store.js";
import { withChangeOptions, type ChangeFlags } from "./change-options.js";
import { deadline, readSubmissions, reviewSubmissions, standsAlone, type Result } from "./changes.js";
import { commandLog } from "./log.js";
import { textReport } from "./report.js";
import { withSourceOptions, type SourceFlags } from "./source-options.js";
import { openSources, type Sources } from "./sources.js";

interface RenderFlags extends SourceFlags, ChangeFlags {
  readonly gateway?: string;
  readonly toFiles?: string;
}

export function renderCommand(): Command {
  const command = new Command("render").description(
    "print a gateway's config after the given changes, as JSON in config-dump form",
  );
  withChangeOptions(command).option(
    "--gateway <name>",
    "namespace/name, or a merged class; needed when there are several",
  );
  return withSourceOptions(command).action(async (files: string[], flags: RenderFlags) => {
    const submissions = readSubmissions(files, flags);
    const sources = await openSources(flags, commandLog(), { offline: files.length > 0 && standsAlone(flags) });
    try {
      await render(await reviewSubmissions(submissions, flags, sources.world()), flags, sources);
    } finally {
      await sources.close();
    }
  });
}

async function render(results: readonly Result[], flags: RenderFlags, sources: Sources): Promise<void> {
  const stored = sources.world();
  const world = worldsAfter(
    results.map(({ change }) => change),
    stored,
  )();
  const gateway = flags.gateway ?? onlyGateway(results, sources, world);
  const lookup = await world.bases.current(gateway, deadline());
  if (lookup.kind !== "found")
    throw new InputError(
      `there is no config for ${gateway}: ${lookup.kind === "unknown" ? lookup.reason : "no such gateway is served"}`,
    );
  const config =
    lookup.base.origin === "dump"
      ? onDump(gateway, lookup.base, results, stored)
      : (await replayOn(lookup.base, policiesOn(gateway, world.objects), world)).config;
  const denied = results.filter(({ verdict }) => !verdict.allowed);
  process.stderr.write(textReport(denied));
  const shown = config
    .names("Secret")
    .reduce(
      (all, name) =>
        all.remove("Secret", name).add("Secret", redacted(config.get("Secret", name) ?? {}, "Secret", world.schema)),
      config,
    );
  process.stdout.write(`${JSON.stringify(renderDump(shown, lookup.base.unlisted), null, 2)}\n`);
}

/** The gateway that the submitted policies name, or else the only one there is. */
function onlyGateway(results: readonly Result[], sources: Sources, world: World): string {
  const named = results
    .map(({ change }) => subjectOf(change))
    .filter(({ kind }) => kind === policyKind)
    .map((policy) => policyOf(policy).gateway);
  const known = [named, sources.gateways(), [...servedGateways(world.objects, world.controller).keys()]].find(
    (names) => names.length > 0,
  );
  const [gateway, ...others] = new Set(known);
  if (gateway && others.length === 0) return gateway;
  throw new InputError(
    gateway ? `choose a gateway with --gateway: ${[gateway, ...others].join(", ")}` : "name the gateway with --gateway",
  );
}

/** A dump already holds the stored policies, so only new ones that run after them can be applied to it. */
function onDump(gateway: string, base: Base, results: readonly Result[], stored: World): Snapshot {
  const changes = results.map(({ change }) => change).filter((change) => subjectOf(change).kind === policyKind);
  for (const change of changes) {
    const ahead = patchedAhead(base, policyOf(change.before ?? subjectOf(change)), policiesOn(gateway, stored.objects));
    if (ahead)
      throw new InputError(
        `the config dump already holds the stored policy ${ahead.id}: give the unpatched config with --base`,
      );
  }
  return replay(
    base.config,
    policiesOn(gateway, new MemoryStore(changes.flatMap(({ after }) => after ?? []))),
    stored.schema,
  ).config;
}
