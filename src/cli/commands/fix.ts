import { Command, InvalidArgumentError } from "commander";
import type { Manifest } from "../../adapters/files/manifests.js";
import { labelOf } from "../../adapters/files/text.js";
import type { SourceFlags } from "../../app/flags.js";
import { openSources } from "../../app/sources.js";
import { standsAlone } from "../../app/stored-objects.js";
import { reviewSubmissions } from "../../app/submissions.js";
import { expansionErrorFact, unexpandableFact } from "../../checks/expansion.js";
import { readManifestFiles, replaceFile, type ManifestFile } from "../../features/fix/files.js";
import { withRevisedDocuments } from "../../features/fix/text.js";
import type { Fact } from "../../findings/fact.js";
import { isError } from "../../findings/finding.js";
import { kindInfo } from "../../kube/kinds.js";
import { creationTimes, nameOf, type Change, type KubeObject } from "../../kube/object.js";
import { deadline } from "../../lib/deadline.js";
import { child, equal, isList, isObject, objectAt, stringAt, type Json } from "../../lib/json.js";
import { oneLine } from "../../lib/text.js";
import { inApplyOrder, policyKind, policyOf } from "../../patch/policy.js";
import { worldsAfter } from "../../review/commit/worlds.js";
import { gradeAll } from "../../review/grade.js";
import { isOurs, modesFor, type Mutated } from "../../review/mutate.js";
import { inputOf } from "../../review/mutate-input.js";
import type { World } from "../../review/ports.js";
import { asksForExpansion, modesAmong, wordsOf, type Mode } from "../../rewrite/annotations.js";
import { compact } from "../../rewrite/entries.js";
import { expansionOn } from "../../rewrite/expand.js";
import { rewriteCodes, rewritePolicy } from "../../rewrite/policy.js";
import { ExpansionError } from "../../rewrite/problem.js";
import { ownEntries } from "../../rewrite/record.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { withReviewOptions } from "../options/sources.js";
import { findingLine } from "../reporters/verdicts.js";

interface FixFlags extends SourceFlags {
  readonly rewrite?: Mode[];
  readonly check?: boolean;
  readonly namespace?: string;
}

type Fixes = ReadonlyMap<Manifest, Mutated>;

function parseModes(text: string): Mode[] {
  const words = new Set(wordsOf(text));
  const modes = modesAmong([...words]);
  if (text !== "none" && (modes.length === 0 || modes.length < words.size))
    throw new InvalidArgumentError("Use any of repair, pin and confine, with commas, or none.");
  return modes;
}

export function fixCommand(): Command {
  const command = new Command("fix")
    .description("repair, pin and expand patch policies in their files; exits 1 if something is left to do")
    .argument("<file...>", "manifests or folders of them; - reads standard input and writes standard output")
    .option(
      "--rewrite <modes>",
      "any of repair, pin and confine, with commas, or none (default: the policy's, or repair,pin)",
      parseModes,
    )
    .option("--check", "write nothing; exit 1 if a file would change")
    .option("-n, --namespace <name>", "for manifests that name none (default: default)");
  return withReviewOptions(command).action(async (paths: string[], flags: FixFlags) => {
    const files = readManifestFiles(paths, flags.namespace);
    const given = files.flatMap((file) => file.manifests);
    const submissions = given.map((manifest) => ({ ...manifest, deleted: false }));
    const sources = await openSources(flags, { offline: standsAlone(flags), commit: { submissions, notes: [] } });
    const manifests = given.filter(({ object }) => kindInfo(object));
    const world = sources.world();
    const fixes = await fixAll(manifests, flags, world)
      .then((made) => withFaultsLeft(made, manifests, world))
      .finally(() => sources.close());
    // Every file is edited in memory first, so that one which cannot be leaves the others alone too.
    const revised = files.map((file) => ({ file, text: revisedText(file, fixes) }));
    for (const { file, text } of revised) {
      if (!flags.check && file.file === "-") process.stdout.write(text);
      else if (!flags.check && text !== file.text) replaceFile(file, text);
      process.stderr.write(reportOn(file, fixes, flags));
    }
    const isPending = flags.check === true && revised.some(({ file, text }) => text !== file.text);
    const findings = [...fixes.values()].flatMap((fix) => fix.findings);
    process.exitCode = isPending || findings.some((one) => isError(one) || one.code === rewriteCodes.PW722.id) ? 1 : 0;
  });
}

/** In the order in which Envoy Gateway applies them, each on what the ones before it, already fixed, leave. */
async function fixAll(manifests: readonly Manifest[], flags: FixFlags, stored: World): Promise<Fixes> {
  const others = manifests.filter(({ object }) => object.kind !== policyKind);
  const results = await reviewSubmissions(
    others.map((other) => ({ ...other, deleted: false })),
    {},
    stored,
  );
  const world = worldsAfter(
    results.filter(({ verdict }) => verdict.allowed).map(({ change }) => change),
    stored,
  )();
  const policies = manifests
    .filter(({ object }) => object.kind === policyKind && isOurs(object, world))
    .map((manifest) => {
      const { object } = manifest;
      const before = world.objects.get(policyKind, object.metadata.namespace, object.metadata.name);
      const age = compact({
        ...object.metadata,
        creationTimestamp: before ? before.metadata.creationTimestamp : creationTimes.proposed,
      });
      return { manifest, before, aged: { ...object, metadata: age } as KubeObject };
    })
    .sort((a, b) => inApplyOrder(policyOf(a.aged), policyOf(b.aged)));
  const fixes = new Map<Manifest, Mutated>();
  const pending: Change[] = policies.map(({ before, aged }) => ({ before, after: aged }));
  for (const [index, { manifest, before, aged }] of policies.entries()) {
    const asked = modesFor(aged, world);
    const modes =
      flags.rewrite ?? (asked.some((mode) => mode !== "confine") ? asked : modesAmong(["repair", "pin", ...asked]));
    // The author reads the result before it is stored, so a caveat on the config holds nothing back.
    const { input } = await inputOf(aged, before, world, deadline(), pending);
    const request = { object: manifest.object, stored: before, modes, input, dropsOriginals: true };
    const { object, facts } = rewritePolicy(request, world);
    fixes.set(manifest, { object, findings: gradeAll([...facts, ...unexpandable(object, input, world)]) });
    pending[index] = { before, after: { ...object, metadata: aged.metadata } };
  }
  return fixes;
}

/** Adds what would still get each policy denied. */
async function withFaultsLeft(fixes: Fixes, manifests: readonly Manifest[], world: World): Promise<Fixes> {
  const fixed = manifests.map((one) => ({ ...one, object: fixes.get(one)?.object ?? one.object, deleted: false }));
  const results = await reviewSubmissions(fixed, {}, world);
  return new Map(
    [...fixes].map(([manifest, { object, findings }]) => {
      const faults = results[manifests.indexOf(manifest)]?.verdict.findings.filter(isError) ?? [];
      const fresh = faults.filter(({ code }) => !findings.some((known) => known.code === code));
      return [manifest, { object, findings: [...findings, ...fresh] }];
    }),
  );
}

function unexpandable(policy: KubeObject, input: Snapshot | string, world: World): Fact[] {
  if (!asksForExpansion(policy)) return [];
  if (typeof input === "string") return [unexpandableFact(policy, input)];
  const problem = expansionOn(policy, ownEntries(policy), input, world);
  return problem instanceof ExpansionError ? [expansionErrorFact(problem)] : [];
}

/** A manifest's object has its namespace filled in, and may be an item of a list. */
function withFix(node: Json, { object: written }: Manifest, { object }: Mutated): Json {
  if (!isObject(node)) return node;
  const metadata = objectAt(node, "metadata");
  const isIt =
    (metadata?.name ?? metadata?.generateName) === written.metadata.name &&
    (stringAt(metadata, "namespace") || written.metadata.namespace) === written.metadata.namespace &&
    equal(node.spec, written.spec);
  if (!isIt) return node;
  return compact({
    ...node,
    metadata: compact({ ...metadata, annotations: object.metadata.annotations }),
    spec: object.spec,
  });
}

function revisedText({ file, text, manifests }: ManifestFile, fixes: Fixes): string {
  const changed = [...fixes].filter(
    ([manifest, fix]) => manifests.includes(manifest) && fix.object !== manifest.object,
  );
  const revise = (node: Json): Json => {
    const items = child(node, "items");
    if (isList(node)) return node.map(revise);
    if (isObject(node) && isList(items)) return { ...node, items: items.map(revise) };
    return changed.reduce<Json>((result, [manifest, fix]) => withFix(result, manifest, fix), node);
  };
  return changed.length > 0 ? withRevisedDocuments(text, labelOf(file), revise) : text;
}

function reportOn({ file, manifests }: ManifestFile, fixes: Fixes, { check }: FixFlags): string {
  const reports = manifests.map((manifest) => {
    const fix = fixes.get(manifest);
    if (!fix) return "";
    const outcome = fix.object === manifest.object ? "unchanged" : check ? "would be rewritten" : "rewritten";
    const heading = `${labelOf(file)}:${manifest.lineOf()}: ${policyKind} ${nameOf(manifest.object)}: ${outcome}`;
    return `${oneLine(heading)}\n${fix.findings.map((finding) => findingLine(finding)).join("")}`;
  });
  return reports.join("");
}
