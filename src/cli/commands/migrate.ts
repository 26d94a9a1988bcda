import { Command } from "commander";
import { stringify } from "yaml";
import { withoutBookkeeping } from "../../adapters/cluster/slim.js";
import { InputError } from "../../adapters/files/text.js";
import { readCommit } from "../../app/commit.js";
import type { SourceFlags } from "../../app/flags.js";
import { writeAside } from "../../app/notes.js";
import { openSources, type Sources } from "../../app/sources.js";
import { hasCluster } from "../../app/stored-objects.js";
import { reviewProposals, reviewSubmissions } from "../../app/submissions.js";
import { diffText } from "../../features/diff/text.js";
import { yamlStyle } from "../../features/fix/text.js";
import { importFilters, isEnvoyFilter } from "../../features/migrate/istio/index.js";
import type { OperationResult } from "../../features/migrate/migrate.js";
import { differencesOf, planMigration, type MigrationPlan } from "../../features/migrate/plan.js";
import { isError } from "../../findings/finding.js";
import { parseGatewayId } from "../../kube/gateway-id.js";
import { servedGateways } from "../../kube/gateways.js";
import { isReadFromFiles } from "../../kube/kinds.js";
import { nameOf, subjectOf, type Change, type KubeObject } from "../../kube/object.js";
import { deadline } from "../../lib/deadline.js";
import { listed, oneLine } from "../../lib/text.js";
import { policyKind } from "../../patch/policy.js";
import { worldsAfter } from "../../review/commit/worlds.js";
import type { World } from "../../review/ports.js";
import { verdictOf } from "../../review/review.js";
import { compact } from "../../rewrite/entries.js";
import { withReviewOptions } from "../options/sources.js";
import { importLines } from "../reporters/envoy-filters.js";
import { textReport } from "../reporters/verdicts.js";

interface MigrateFlags extends SourceFlags {
  readonly all?: boolean;
  readonly namespace?: string;
  readonly gateway?: string;
}

const say = (line: string): void => void process.stderr.write(`${oneLine(line)}\n`);

const notProved =
  "Not proved: a native policy covers a whole listener or route, which may be more than the patch did. " +
  "To compare the config before and after, run a twin with --envoy-gateway.";

export function migrateCommand(): Command {
  const command = new Command("migrate")
    .description("print native policies for patches, and merges for Istio's EnvoyFilters; exits 1 if they would differ")
    .argument(
      "[file...]",
      "patch policies or EnvoyFilters, and any objects that are not stored yet; - is standard input",
    )
    .option("--all", "also migrate every stored patch policy")
    .option(
      "--gateway <name>",
      "for EnvoyFilters: namespace/name, or a merged class (default: the one that each names)",
    )
    .option("-n, --namespace <name>", "for manifests that name none (default: default)");
  return withReviewOptions(command).action(async (files: string[], flags: MigrateFlags) => {
    if (files.length === 0 && !flags.all)
      command.error("error: give a file with a patch policy or an EnvoyFilter, or --all");
    const commit = readCommit(files, flags);
    const submissions = commit.submissions.filter(({ object }) => isReadFromFiles(object));
    const filters = commit.submissions.flatMap(({ object }) =>
      isEnvoyFilter(object)
        ? { ...object, metadata: { namespace: flags.namespace ?? "default", ...object.metadata } }
        : [],
    );
    if (filters.length > 0 && flags.all) command.error("error: migrate EnvoyFilters and stored policies in two runs");
    const sources = await openSources(flags, { commit, offline: filters.length > 0 && !hasCluster(flags) });
    try {
      const results = await reviewSubmissions(submissions, flags, sources.world());
      writeAside(textReport(results.filter(({ verdict }) => !verdict.allowed)));
      const given = results.map(({ change }) => change);
      const isSame = await (filters.length > 0
        ? fromIstio(filters, given, flags, sources)
        : toNative(given, flags, sources));
      process.exitCode = isSame ? 0 : 1;
    } finally {
      await sources.close();
    }
  });
}

const print = (objects: readonly KubeObject[]): void =>
  void process.stdout.write(objects.map(manifestText).join("---\n"));

async function toNative(given: readonly Change[], { all }: MigrateFlags, sources: Sources): Promise<boolean> {
  const world = sources.world();
  const plan = await planMigration(given, world, all);
  const { moves, limits } = plan;
  sayResults(plan);
  print(moves.flatMap(({ after }) => after ?? []));
  if (moves.length === 0) say("Nothing can be moved.");
  else if (!sources.twin) say(notProved);
  const isSame = moves.length === 0 || !sources.twin || (await prove(given, plan, world));
  if (limits.length > 0) say("The output and the patches differ for objects that come later:");
  for (const limit of limits) say(`  ${limit}`);
  return isSame;
}

/** Gives whether every patch for a gateway has a merge, and the result is admitted. */
async function fromIstio(
  filters: readonly KubeObject[],
  given: readonly Change[],
  flags: MigrateFlags,
  sources: Sources,
): Promise<boolean> {
  const world = worldsAfter(given, sources.world())();
  const known = [...new Set([...sources.gateways(), ...servedGateways(world.objects, world.controller).keys()])];
  const gateway = flags.gateway === undefined ? undefined : parseGatewayId(flags.gateway);
  if (gateway && known.length > 0 && !known.includes(gateway))
    throw new InputError(`there is no gateway ${gateway}: use one of ${listed(known)}`);
  const imported = await importFilters(filters, { gateway, known, given }, sources.world());
  imported.flatMap(importLines).forEach(say);
  if (given.some((change) => subjectOf(change).kind === policyKind))
    say("The patch policies among the files were taken as stored. Migrate them in a run of their own.");
  print(imported.flatMap(({ policy }) => policy ?? []));
  const tried = imported.flatMap(({ policy, wasTried }) =>
    policy && wasTried ? { object: policy, deleted: false } : [],
  );
  const reviewed = await reviewProposals(tried, undefined, world, deadline);
  const withoutAdvice = reviewed.map(({ change, verdict }) => ({
    change,
    verdict: verdictOf(verdict.findings.filter((finding) => isError(finding) || finding.category !== "advice")),
  }));
  writeAside(textReport(withoutAdvice));
  if (imported.some(({ policy }) => policy))
    say('Where the webhook is not installed, expand the output with "patchwarden fix".');
  const isWhole = imported.every(({ results }) => results.every(({ kind }) => kind !== "none"));
  return isWhole && reviewed.every(({ verdict }) => verdict.allowed);
}

/** As somebody would write it: without what the API server adds. */
function manifestText(object: KubeObject): string {
  const { apiVersion, kind, metadata, spec } = withoutBookkeeping(object);
  const { name, namespace, labels, annotations } = metadata;
  return stringify({ apiVersion, kind, metadata: compact({ name, namespace, labels, annotations }), spec }, yamlStyle);
}

const resultText = (result: OperationResult): string =>
  "stays" in result ? `stays: ${result.stays}` : `moves to ${result.fields.join(", ")}`;

function sayResults({ results, moves }: MigrationPlan): void {
  const emptied = new Set(moves.filter(({ after }) => !after).map((move) => nameOf(subjectOf(move))));
  for (const [id, outcome] of results) {
    if (typeof outcome === "string") {
      say(`${policyKind} ${id} stays: ${outcome}`);
      continue;
    }
    say(`${policyKind} ${id}`);
    outcome.forEach((result, index) => say(`  spec.jsonPatches[${index}] ${resultText(result)}`));
    if (emptied.has(id)) say("  Nothing is left of it: delete it once the output is applied.");
  }
}

async function prove(given: readonly Change[], { moves, limits }: MigrationPlan, world: World): Promise<boolean> {
  const scope = limits.length > 0 ? " That holds for today's objects only." : "";
  const differences = await differencesOf(given, moves, world);
  for (const [gateway, changes] of differences) {
    if (changes.length === 0) say(`Proved: the config of ${gateway} comes out the same.${scope}`);
    else writeAside(`The config of ${gateway} would differ:\n${diffText(gateway, changes, world.schema)}`);
  }
  return [...differences.values()].every((changes) => changes.length === 0);
}
