import { Command } from "commander";
import { InputError } from "../../adapters/files/text.js";
import { readCommit } from "../../app/commit.js";
import type { ChangeFlags, SourceFlags } from "../../app/flags.js";
import { tell, writeAside } from "../../app/notes.js";
import { openSources, type Sources } from "../../app/sources.js";
import { reviewSubmissions, type Result } from "../../app/submissions.js";
import { exportToFiles, type ExportInput } from "../../features/export/export.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { servedGateways } from "../../kube/gateways.js";
import { subjectOf, type Change } from "../../kube/object.js";
import { withChanges } from "../../kube/store.js";
import { deadline } from "../../lib/deadline.js";
import { oneLine } from "../../lib/text.js";
import { gatewayBuild } from "../../patch/environment.js";
import { policyKind, policyOf } from "../../patch/policy.js";
import { changesStoredBy } from "../../review/commit/index.js";
import { bootstrapOf } from "../../review/replay.js";
import { asDumped, configAfter } from "../../review/result.js";
import { renderDump } from "../../xds/render.js";
import { withChangeOptions } from "../options/changes.js";
import { withReviewOptions } from "../options/sources.js";
import { textReport } from "../reporters/verdicts.js";

interface RenderFlags extends SourceFlags, ChangeFlags {
  readonly gateway?: GatewayId;
  readonly toFiles?: string;
}

export function renderCommand(): Command {
  const command = new Command("render").description(
    "print a gateway's config after the given changes, as JSON in config-dump form",
  );
  withChangeOptions(command)
    .option("--gateway <name>", "namespace/name, or a merged class; needed when there are several")
    .option("--to-files <dir>", "write it as files that a plain Envoy loads; exits 1 if that is refused");
  return withReviewOptions(command).action(async (files: string[], flags: RenderFlags) => {
    const commit = readCommit(files, flags);
    const sources = await openSources(flags, { commit });
    try {
      await render(await reviewSubmissions(commit.submissions, flags, sources.world()), flags, sources);
    } finally {
      await sources.close();
    }
  });
}

async function render(results: readonly Result[], flags: RenderFlags, sources: Sources): Promise<void> {
  const denied = results.filter(({ verdict }) => !verdict.allowed);
  writeAside(textReport(denied));
  if (flags.toFiles !== undefined && denied.length > 0) return refuse(["a change is denied"]);
  const world = sources.world();
  const changes = changesStoredBy(results);
  const gateway = flags.gateway ?? onlyGateway(changes, sources);
  const found = await configAfter(gateway, changes, world, deadline());
  if (found.kind !== "found")
    throw new InputError(
      `there is no config for ${gateway}: ${"reason" in found ? found.reason : "no such gateway is served"}`,
    );
  const { base, config } = found;
  const { proxies } = await world.proxies.current(gateway, deadline());
  if (base.caveat) tell(`this rests on ${base.caveat}`);
  if (flags.toFiles !== undefined) {
    const warned = results.filter(({ verdict }) => verdict.findings.some((finding) => finding.severity !== "info"));
    writeAside(textReport(warned));
    const build = gatewayBuild(gateway, world, bootstrapOf(base, proxies));
    const objects = withChanges(world.objects, changes);
    const slices = (
      sources.cluster ? changes.flatMap(({ after }) => after ?? []) : objects.list("EndpointSlice")
    ).filter(({ kind }) => kind === "EndpointSlice");
    return toFiles(flags.toFiles, {
      gateway,
      config,
      base,
      proxies,
      stored: world.objects,
      objects,
      slices,
      build,
      schema: world.schema,
    });
  }
  const shown = asDumped(config, bootstrapOf(base, proxies), world.schema);
  process.stdout.write(`${JSON.stringify(renderDump(shown, base.unlisted), null, 2)}\n`);
}

function refuse(reasons: readonly string[]): void {
  tell("nothing was exported:");
  for (const reason of reasons) process.stderr.write(`  ${oneLine(reason)}\n`);
  process.exitCode = 1;
}

async function toFiles(folder: string, input: ExportInput): Promise<void> {
  const outcome = await exportToFiles(folder, input);
  if (outcome.kind === "refused") return refuse(outcome.reasons);
  outcome.warnings.forEach(tell);
  process.stdout.write(`${oneLine(`Exported ${input.gateway}. Envoy loads it with: envoy -c ${outcome.bootstrap}`)}\n`);
}

/** The gateway that the submitted policies name, or else the only one there is. */
function onlyGateway(changes: readonly Change[], sources: Sources): GatewayId {
  const { objects, controller } = sources.world();
  const named = changes
    .map(subjectOf)
    .filter(({ kind }) => kind === policyKind)
    .map((policy) => policyOf(policy).gateway);
  const known = [named, sources.gateways(), [...servedGateways(withChanges(objects, changes), controller).keys()]].find(
    (names) => names.length > 0,
  );
  const [gateway, ...others] = new Set(known);
  if (gateway && others.length === 0) return gateway;
  throw new InputError(
    gateway ? `choose a gateway with --gateway: ${[gateway, ...others].join(", ")}` : "name the gateway with --gateway",
  );
}
