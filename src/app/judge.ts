import { crdCodes } from "../checks/crd.js";
import { isError } from "../findings/finding.js";
import { apiGroup, keyOf, nameOf, subjectOf, type Change } from "../kube/object.js";
import { annotationsUnder, keepsSpec } from "../kube/reach.js";
import { withChanges } from "../kube/store.js";
import { deadline } from "../lib/deadline.js";
import { listed } from "../lib/text.js";
import { policyKind } from "../patch/policy.js";
import { changesStoredBy, reviewCommit } from "../review/commit/index.js";
import { worldsAfter } from "../review/commit/worlds.js";
import type { World } from "../review/ports.js";
import { reviewStored } from "../review/review.js";
import type { Commit } from "./commit.js";
import type { ChangeFlags } from "./flags.js";
import type { Sources } from "./sources.js";
import { reviewSubmissions, type Result, type Submission } from "./submissions.js";

export interface Judged {
  /** What the changes apply to. */
  readonly world: World;
  readonly changes: readonly Change[];
  /** Those of the commit, and then those of stored policies. */
  readonly results: readonly Result[];
  readonly notes: readonly string[];
}

/**
 * The old tree's policies went through the mutating webhook, which expands merges and templates. Those that the change
 * leaves alone go through it again, since a GitOps controller applies the whole new tree.
 */
async function withRewrites({ submissions, trees }: Commit, world: World): Promise<[World, readonly Submission[]]> {
  const annotated = world.objects
    .list(policyKind)
    .filter((policy) => Object.keys(annotationsUnder(policy, `${apiGroup}/`)).length > 0);
  if (!trees || submissions.length === 0 || annotated.length === 0) return [world, submissions];
  const bare = {
    ...world,
    objects: withChanges(
      world.objects,
      annotated.map((before) => ({ before })),
    ),
  };
  const reviewed = await reviewCommit(
    annotated.map((after) => ({ change: { after } })),
    bare,
    deadline,
  );
  const rewritten = reviewed.map(({ change }) => change).filter((change, index) => change.after !== annotated[index]);
  const again = new Set(rewritten.map((change) => keyOf(subjectOf(change))));
  for (const { object } of submissions) again.delete(keyOf(object));
  const reapplied = trees.next
    .filter(({ object }) => again.has(keyOf(object)))
    .map((each) => ({ ...each, deleted: false }));
  return [{ ...world, objects: withChanges(world.objects, rewritten) }, [...submissions, ...reapplied]];
}

/** The API server would never store it, so it has no effect. */
const isRefused = ({ verdict }: Result): boolean =>
  verdict.findings.some((finding) => isError(finding) && finding.code in crdCodes);

/** Reviews a commit, and with `all` the stored policies too, as they fare after it. */
export async function judge(
  commit: Commit,
  flags: ChangeFlags & { readonly all?: boolean },
  sources: Sources,
): Promise<Judged> {
  const [world, submissions] = await withRewrites(commit, sources.world());
  const results = (await reviewSubmissions(submissions, flags, world)).filter(
    ({ change, verdict }, index) => index < commit.submissions.length || !keepsSpec(change) || !verdict.allowed,
  );
  const changes = changesStoredBy(results.filter((result) => !isRefused(result)));
  // Both trees are translated with the new settings, so what those break would pass for an old fault.
  const judgesAll = flags.all ?? sources.files?.settings.areChanged;
  if (!judgesAll && !commit.trees) return { world, changes, results, notes: [] };
  const after = worldsAfter(changes, world)();
  const submitted = new Set(results.map(({ change }) => keyOf(subjectOf(change))));
  const stored: Result[] = [];
  for (const policy of after.objects.list(policyKind).filter((each) => !submitted.has(keyOf(each)))) {
    const verdict = await reviewStored(policy, after, deadline());
    stored.push({ change: { after: policy }, verdict, manifest: sources.files?.manifests.get(keyOf(policy)) });
  }
  return judgesAll
    ? { world, changes, results: [...results, ...stored], notes: [] }
    : { world, changes, results, notes: oldFaultNotes(stored, results) };
}

/** A patch that applies in neither tree, as under a wrong `-n`, would keep every change green. */
function oldFaultNotes(stored: readonly Result[], results: readonly Result[]): string[] {
  const told = new Set(results.flatMap(({ verdict }) => verdict.findings.filter(isError).map(({ policy }) => policy)));
  const faulty = stored
    .filter(({ verdict }) => !verdict.allowed)
    .map(({ change }) => nameOf(subjectOf(change)))
    .filter((name) => !told.has(name));
  return faulty.length > 0
    ? [`These policies have faults that are not this change's, which --all shows: ${listed(faulty)}`]
    : [];
}
