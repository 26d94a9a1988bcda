import { Command } from "commander";
import { stringify } from "yaml";
import { withoutBookkeeping } from "../../adapters/cluster/slim.js";
import { readCommit } from "../../app/commit.js";
import type { SourceFlags } from "../../app/flags.js";
import { openSources } from "../../app/sources.js";
import { reviewSubmissions } from "../../app/submissions.js";
import { diffText } from "../../features/diff/text.js";
import { yamlStyle } from "../../features/fix/text.js";
import type { OperationResult } from "../../features/migrate/migrate.js";
import { differencesOf, planMigration, type MigrationPlan } from "../../features/migrate/plan.js";
import { kindInfo } from "../../kube/kinds.js";
import { nameOf, subjectOf, type Change, type KubeObject } from "../../kube/object.js";
import { oneLine } from "../../lib/text.js";
import { policyKind } from "../../patch/policy.js";
import type { World } from "../../review/ports.js";
import { compact } from "../../rewrite/entries.js";
import { withReviewOptions } from "../options/sources.js";
import { textReport } from "../reporters/verdicts.js";

interface MigrateFlags extends SourceFlags {
  readonly all?: boolean;
  readonly namespace?: string;
}

const say = (line: string): void => void process.stderr.write(`${oneLine(line)}\n`);

const notProved =
  "Not proved: a native policy covers a whole listener or route, which may be more than the patch did. " +
  "To compare the config before and after, run a twin with --envoy-gateway.";

export function migrateCommand(): Command {
  const command = new Command("migrate")
    .description("print native policies that replace patches; with a twin, exits 1 unless the config is the same")
    .argument("[file...]", "patch policies, and any objects that are not stored yet; - is standard input")
    .option("--all", "also migrate every stored patch policy")
    .option("-n, --namespace <name>", "for manifests that name none (default: default)");
  return withReviewOptions(command).action(async (files: string[], flags: MigrateFlags) => {
    if (files.length === 0 && !flags.all) command.error("error: give a file with a patch policy, or --all");
    const commit = readCommit(files, flags);
    const submissions = commit.submissions.filter(({ object }) => kindInfo(object));
    const sources = await openSources(flags, { commit });
    try {
      const world = sources.world();
      const results = await reviewSubmissions(submissions, flags, world);
      process.stderr.write(textReport(results.filter(({ verdict }) => !verdict.allowed)));
      const given = results.map(({ change }) => change);
      const plan = await planMigration(given, world, flags.all);
      const { moves } = plan;
      sayResults(plan);
      process.stdout.write(moves.flatMap(({ after }) => (after ? manifestText(after) : [])).join("---\n"));
      if (moves.length === 0) say("Nothing can be moved.");
      else if (!sources.twin) say(notProved);
      else process.exitCode = (await prove(given, plan, world)) ? 0 : 1;
      if (plan.limits.length > 0) say("The output and the patches differ for objects that come later:");
      for (const limit of plan.limits) say(`  ${limit}`);
    } finally {
      await sources.close();
    }
  });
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
    else process.stderr.write(`The config of ${gateway} would differ:\n${diffText(gateway, changes, world.schema)}`);
  }
  return [...differences.values()].every((changes) => changes.length === 0);
}
