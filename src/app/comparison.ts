import { statSync } from "node:fs";
import { join, relative } from "node:path";
import { placeOf, type Manifest } from "../adapters/files/manifests.js";
import { gitTree, isTracked, resolveRef } from "../adapters/files/repository/git.js";
import { nothingIn, readRepository, type Reading } from "../adapters/files/repository/index.js";
import { diskTree, type Tree } from "../adapters/files/repository/tree.js";
import { distinct } from "../adapters/files/stored.js";
import { decodeText, InputError } from "../adapters/files/text.js";
import { isReadFromFiles } from "../kube/kinds.js";
import { keyOf, type KubeObject } from "../kube/object.js";
import { equal, valueAt, type Json } from "../lib/json.js";
import type { Commit, CommitFlags } from "./commit.js";

/** One side of a comparison. `paths` are its own forms of those that were asked for. */
interface Side {
  readonly paths: readonly string[];
  readonly tree?: Tree;
  readonly folder?: string;
}

function sideOf(flag: string, name: string, paths: readonly string[]): Side {
  const stats = statSync(name, { throwIfNoEntry: false });
  const { id, problem } = resolveRef(name);
  // A pull request could otherwise choose what it is compared with, by adding a folder named like the ref.
  if (stats && id)
    throw new InputError(
      `${flag} ${name} is both a path and a git ref: write ./${name} for the one, or ${name}^0 for the other`,
    );
  if (id) return { paths, tree: gitTree(id, paths) };
  if (stats) return { paths: stats.isDirectory() ? paths.map((path) => join(name, path)) : [name], folder: name };
  const why = problem ? ` (${problem})` : ". A shallow clone may have to fetch it first";
  throw new InputError(`${flag} ${name} is neither a folder nor a git ref${why}`);
}

const has = ({ tree }: Side, path: string | undefined): path is string =>
  path !== undefined && (tree ?? diskTree(path)).find(path) !== undefined;

const ownPath = ({ folder }: Side, file: string): string => (folder === undefined ? file : join(folder, file));

/** The values files that the change adds. One that is in neither tree, as a CI job may write it, serves both. */
function addedValues(old: Side, next: Side, { values = [] }: CommitFlags): string[] {
  const isInNext = (file: string): boolean =>
    (next.tree ?? next.folder) ? has(next, ownPath(next, file)) : isTracked(file);
  return values.filter((file) => !has(old, ownPath(old, file)) && isInNext(file));
}

/** A path that one side lacks is one that the change adds or removes. */
function read(side: Side, flags: CommitFlags, lenient: boolean): Reading {
  const values = flags.values?.map((file) => (has(side, ownPath(side, file)) ? ownPath(side, file) : file));
  const paths = side.paths.filter((path) => has(side, path));
  return readRepository(paths, { ...flags, values, lenient }, side.tree);
}

/** A foreign kind may share its name with one of ours. */
const identityOf = (object: KubeObject): string =>
  `${isReadFromFiles(object) ? "" : object.apiVersion} ${keyOf(object)}`;

const byIdentity = (manifests: readonly Manifest[]): Map<string, KubeObject> =>
  new Map(manifests.map(({ object }) => [identityOf(object), object]));

const sourceOf = ({ object }: Manifest): Json | undefined =>
  valueAt(object, "spec", "sourceRef") ?? valueAt(object, "spec", "source", "repoURL");

/** Flux and Argo CD stop at a path that is gone, so that must not pass for the delete of all that it held. */
function refuseLostPaths(old: readonly Manifest[], next: readonly Manifest[]): void {
  for (const manifest of next.filter(({ missingPath }) => missingPath !== undefined)) {
    const earlier = old.find(({ object }) => identityOf(object) === identityOf(manifest.object));
    if (earlier && earlier.missingPath === undefined && equal(sourceOf(earlier), sourceOf(manifest)))
      throw new InputError(`${placeOf(manifest, "spec.path")}: ${manifest.missingPath} is not in the repository`);
  }
}

/** Nor must a kustomization that the change breaks, though what is left of it may show nothing for a gateway. */
function refuseNewlyBroken([oldSide, before]: [Side, Reading], [newSide, after]: [Side, Reading]): void {
  const known = [...before.brokenKustomizations.keys()].map((file) => relative(oldSide.folder ?? ".", file));
  for (const [file, problem] of after.brokenKustomizations)
    if (!known.includes(relative(newSide.folder ?? ".", file))) throw new InputError(`${file}: ${problem}`);
}

/** A side's own copy of the file of `--envoy-gateway-config`. */
function settingsOn(side: Side, file: string | undefined): string | undefined {
  const path = file && ownPath(side, file);
  return has(side, path) ? decodeText((side.tree ?? diskTree(path)).read(path), path) : undefined;
}

/** The commit that leads from the tree of `--from` to that of `--to`. */
export function readComparison(from: string, given: readonly string[], flags: CommitFlags): Commit {
  if (given.includes("-"))
    throw new InputError("--from compares folders or git refs, so it cannot read standard input");
  const paths = given.length > 0 ? given : ["."];
  const [oldSide, newSide] = [
    sideOf("--from", from, paths),
    flags.to === undefined ? { paths } : sideOf("--to", flags.to, paths),
  ];
  const absent = paths.find((_, index) => !has(oldSide, oldSide.paths[index]) && !has(newSide, newSide.paths[index]));
  if (absent !== undefined)
    throw new InputError(`${absent} is in neither ${from} nor ${flags.to ?? "the working directory"}`);
  const newValues = addedValues(oldSide, newSide, flags);
  const values = flags.values?.filter((file) => !newValues.includes(file));
  // The change may be the one that repairs the old tree.
  const [after, before] = [read(newSide, flags, false), read(oldSide, { ...flags, values }, true)];
  const [old, next] = [distinct(before.manifests, { lenient: true }), distinct(after.manifests)];
  if (old.length === 0 && next.length === 0) throw nothingIn([from, flags.to ?? paths.join(", ")], after.notes);
  refuseLostPaths(old, next);
  const [was, now] = [byIdentity(old), byIdentity(next)];
  const submissions = [
    ...next
      .filter(({ object }) => !equal(object, was.get(identityOf(object))))
      .map((each) => ({ ...each, deleted: false })),
    ...old.filter(({ object }) => !now.has(identityOf(object))).map((each) => ({ ...each, deleted: true })),
  ];
  if (submissions.some(({ object, deleted }) => deleted && isReadFromFiles(object)))
    refuseNewlyBroken([oldSide, before], [newSide, after]);
  const broken = before.unreadable.map(
    (path) => `${path} cannot be read in ${from}, so all that it holds now counts as new`,
  );
  const added = paths
    .filter((_, index) => !has(oldSide, oldSide.paths[index]))
    .map((path) => `${path} is not in ${from}, so all that it holds counts as new`);
  added.push(...newValues.map((file) => `${file} is not in ${from}, whose charts are rendered without it`));
  const settings = {
    old: settingsOn(oldSide, flags.envoyGatewayConfig),
    next: settingsOn(newSide, flags.envoyGatewayConfig),
  };
  return { submissions, notes: [...after.notes, ...broken, ...added], trees: { old, next }, settings };
}
