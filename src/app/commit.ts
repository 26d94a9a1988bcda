import type { Manifest } from "../adapters/files/manifests.js";
import { nothingIn, readRepository, type ReadOptions } from "../adapters/files/repository/index.js";
import { distinct } from "../adapters/files/stored.js";
import { InputError, labelOf } from "../adapters/files/text.js";
import { isReadFromFiles } from "../kube/kinds.js";
import { keyOf } from "../kube/object.js";
import { readComparison } from "./comparison.js";
import type { ChangeFlags, SourceFlags } from "./flags.js";
import type { Submission } from "./submissions.js";

/** What the arguments of a command ask to apply and to delete. */
export interface Commit {
  readonly submissions: readonly Submission[];
  /** What was skipped or assumed in reading it. */
  readonly notes: readonly string[];
  /** All that `--from` and `--to` hold, changed or not. */
  readonly trees?: { readonly old: readonly Manifest[]; readonly next: readonly Manifest[] };
  /** The text of `--envoy-gateway-config` in each tree that has the file. */
  readonly settings?: { readonly old?: string; readonly next?: string };
}

export type CommitFlags = ChangeFlags & Pick<SourceFlags, "envoyGatewayConfig"> & Pick<ReadOptions, "onRead">;

export const readCommit = (paths: readonly string[], flags: CommitFlags): Commit =>
  flags.from === undefined ? readGiven(paths, flags) : readComparison(flags.from, paths, flags);

function readGiven(paths: readonly string[], flags: CommitFlags): Commit {
  const [applied, deleted] = [readRepository(paths, flags), readRepository(flags.delete ?? [], flags)];
  const given = [...paths, ...(flags.delete ?? [])];
  const notes = [...applied.notes, ...deleted.notes];
  const submissions = [
    ...distinct(applied.manifests).map((manifest) => ({ ...manifest, deleted: false })),
    ...distinct(deleted.manifests).map((manifest) => ({ ...manifest, deleted: true })),
  ];
  if (given.length > 0 && submissions.length === 0) throw nothingIn(given.map(labelOf), notes);
  const kept = new Set(applied.manifests.map(({ object }) => keyOf(object)));
  const both = deleted.manifests.find(({ object }) => isReadFromFiles(object) && kept.has(keyOf(object)));
  if (both)
    throw new InputError(`${keyOf(both.object)} is given twice: to apply, and in ${labelOf(both.file)} to delete`);
  return { submissions, notes };
}
