import { Command } from "commander";
import { stringify } from "yaml";
import { oneLine } from "../checks/finding.js";
import { withoutBookkeeping } from "../cluster/slim.js";
import { withCrdDefaults } from "../files/crd-defaults.js";
import { InputError } from "../files/text.js";
import { kindInfo } from "../kube/kinds.js";
import { nameOf, subjectOf, type Change, type KubeObject } from "../kube/object.js";
import { inApplyOrder, policyKind, policyOf, type Policy } from "../patch/policy.js";
import { replay, type Run } from "../patch/replay.js";
import { worldsAfter } from "../review/commit.js";
import { inputOf } from "../review/mutate-input.js";
import { isOurs } from "../review/mutate.js";
import type { World } from "../review/ports.js";
import { compact } from "../rewrite/entries.js";
import { realChanges } from "../rewrite/native/difference.js";
import { migrationOf, type Fate } from "../rewrite/native/migrate.js";
import { remainderOf } from "../rewrite/native/remainder.js";
import { deadline, readSubmissions, reviewSubmissions, standsAlone } from "./changes.js";
import { certainConfig, gatewaysAltered } from "./diff-configs.js";
import { diffText } from "./diff-text.js";
import { yamlStyle } from "./fix-text.js";
import { commandLog } from "./log.js";
import { withSourceOptions, type SourceFlags } from "./source-options.js";
import { openSources } from "./sources.js";

interface MigrateFlags extends SourceFlags {
  readonly all?: boolean;
  readonly namespace?: string;
}

const say = (line: string): void => void process.stderr.write(`${oneLine(line)}\n`);

export function migrateCommand(): Command {
  const command = new Command("migrate")
    .description("print native policies that replace patches; with a twin, exits 1 unless the config is the same")
    .argument("[file...]", "patch policies, and any objects that are not stored yet; - is standard input")
    .option("--all", "also migrate every stored patch policy")
    .option("-n, --namespace <name>", "for manifests that name none (default: default)");
  return withSourceOptions(command).action(async (files: string[], flags: MigrateFlags) => {
    if (files.length === 0 && !flags.all) command.error("error: give a file with a patch policy, or --all");
    const submissions = readSubmissions(files, flags).filter(({ object }) => kindInfo(object));
    const sources = await openSources(flags, commandLog(), { offline: files.length > 0 && standsAlone(flags) });
    try {
      const world = sources.world();
      const given = (await reviewSubmissions(submissions, flags, world)).map(({ change }) => change);
      const moves = await migrate(given, flags, world);
      process.stdout.write(moves.flatMap(({ after }) => (after ? manifestText(after) : [])).join("---\n"));
      if (moves.length === 0) say("Nothing can be moved.");
      else if (!sources.twin)
        say("Not proved: to compare the config before and after, run a twin with --envoy-gateway.");
      else process.exitCode = (await prove(given, moves, world)) ? 0 : 1;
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

const isPolicy = (change: Change): boolean => subjectOf(change).kind === policyKind;

/** `world` has every object that was given but the policies, which are `pending`. A string says why there is no run. */
async function runOf(policy: Policy, pending: readonly Change[], world: World): Promise<Run | string | undefined> {
  const { object, gateway, id } = policy;
  const stored = world.objects.get(policyKind, policy.namespace, object.metadata.name);
  const lookup = await world.bases.current(gateway, deadline());
  if (stored && lookup.kind === "found" && lookup.base.origin === "dump")
    throw new InputError(`the config dump already holds ${id}: run a twin with --envoy-gateway, or give --base`);
  const { input } = await inputOf(object, stored, world, deadline(), pending);
  return typeof input === "string" ? input : replay(input, [policy], world.schema).runs[0];
}

function sayFates({ id }: Policy, fates: readonly Fate[]): void {
  say(`${policyKind} ${id}`);
  fates.forEach((fate, index) =>
    say(
      `  spec.jsonPatches[${index}] ${"stays" in fate ? `stays: ${fate.stays}` : `moves to ${fate.fields.join(", ")}`}`,
    ),
  );
}

/** The native objects to apply, then what becomes of the policies. */
async function migrate(given: readonly Change[], { all }: MigrateFlags, stored: World): Promise<Change[]> {
  const pending = given.filter(isPolicy);
  const world = worldsAfter(
    given.filter((change) => !isPolicy(change)),
    stored,
  )();
  const objects = all ? worldsAfter(pending, world)().objects.list(policyKind) : pending.map(subjectOf);
  if (objects.length === 0) throw new InputError(`there is no ${policyKind} to migrate`);
  let native: readonly Change[] = [];
  const remainders: Change[] = [];
  for (const policy of objects
    .filter((object) => isOurs(object, world))
    .map(policyOf)
    .sort(inApplyOrder)) {
    const run = await runOf(policy, pending, world);
    if (typeof run !== "object") {
      // Among all the stored ones, a policy that waits for its Gateway must not stop the rest.
      if (!all) throw new InputError(`${policy.id} cannot be migrated: ${run}`);
      say(`${policyKind} ${policy.id} stays: ${run}`);
      continue;
    }
    const { fates, changes } = migrationOf(run, world, native);
    sayFates(policy, fates);
    if (fates.every((fate) => "stays" in fate)) continue;
    const after = remainderOf(policy.object, fates);
    if (!after) say("  Nothing is left of it: delete it once the output is applied.");
    remainders.push(after ? { before: policy.object, after } : { before: policy.object });
    native = changes;
  }
  return [...native, ...remainders];
}

const keyOf = (change: Change): string => `${subjectOf(change).kind} ${nameOf(subjectOf(change))}`;

/** One change for each object, from what is stored to what `moves` leave of it. */
function combined(given: readonly Change[], moves: readonly Change[]): Change[] {
  const changes = new Map(given.map((change) => [keyOf(change), change]));
  for (const move of moves) {
    const { before } = changes.get(keyOf(move)) ?? move;
    if (move.after) changes.set(keyOf(move), { before, after: withCrdDefaults(move.after) });
    else if (before) changes.set(keyOf(move), { before });
    else changes.delete(keyOf(move));
  }
  return [...changes.values()];
}

/** A native policy may reach further than the patch did, so every gateway that it reaches is compared. */
async function prove(given: readonly Change[], moves: readonly Change[], world: World): Promise<boolean> {
  let isSame = true;
  for (const gateway of gatewaysAltered(moves, worldsAfter(given, world)())) {
    const patched = await certainConfig(gateway, given, world);
    const changes = realChanges(patched, await certainConfig(gateway, combined(given, moves), world));
    say(
      changes.length === 0
        ? `Proved: the config of ${gateway} comes out the same.`
        : `The config of ${gateway} would differ:`,
    );
    process.stderr.write(diffText(gateway, changes, world.schema));
    isSame &&= changes.length === 0;
  }
  return isSame;
}
