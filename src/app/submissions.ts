import type { Manifest } from "../adapters/files/manifests.js";
import type { ReviewRequest } from "../checks/context.js";
import { isReadFromFiles } from "../kube/kinds.js";
import { creationTimes, type Change, type KubeObject } from "../kube/object.js";
import type { Requester } from "../kube/requester.js";
import { deadline } from "../lib/deadline.js";
import { InvalidObject, withCrdDefaults } from "../release/crds.js";
import { isNewerThanBundled } from "../release/release.js";
import { reviewCommit, type Reviewed } from "../review/commit/index.js";
import { withCrdFindings } from "../review/crd-findings.js";
import type { World } from "../review/ports.js";
import { review, verdictOf } from "../review/review.js";
import type { ChangeFlags } from "./flags.js";

/** A manifest that is to be applied or deleted. */
export interface Submission extends Manifest {
  readonly deleted: boolean;
}

/** A submission without the file that it came from. */
export type Proposal = Pick<Submission, "object" | "deleted" | "guesses">;

/** A verdict, with where its object came from; a stored object has no manifest. */
export interface Result extends Reviewed {
  readonly manifest?: Manifest;
}

/** The change that the API server would put to the webhook. It alone sets an object's age and uid. */
function changeOf({ object, deleted }: Proposal, { objects, release }: World): Change {
  const before = objects.get(object.kind, object.metadata.namespace, object.metadata.name);
  if (deleted) return { before: before ?? object };
  const { creationTimestamp: _created, uid: _uid, ...written } = object.metadata;
  const kept = Object.entries(before?.metadata ?? {}).filter(([key]) => key === "creationTimestamp" || key === "uid");
  const after: KubeObject = {
    ...object,
    metadata: {
      ...written,
      ...(!before && { creationTimestamp: creationTimes.proposed }),
      ...Object.fromEntries(kept),
    },
  };
  return { before, after: withCrdDefaults(after, release.crds, { prune: !isNewerThanBundled(release) }) };
}

/** Mutates and reviews the submissions as one commit. */
export async function reviewSubmissions(
  submissions: readonly Submission[],
  flags: ChangeFlags,
  world: World,
): Promise<Result[]> {
  const requester = (flags.as ?? flags.asGroup) ? { username: flags.as ?? "", groups: flags.asGroup ?? [] } : undefined;
  const reviewed = await reviewProposals(submissions, requester, world, deadline);
  return reviewed.map((result, index) => ({ ...result, manifest: submissions[index] }));
}

/** Gives a result for each, in their order. */
export async function reviewProposals(
  submissions: readonly Proposal[],
  requester: Requester | undefined,
  world: World,
  deadline: () => AbortSignal,
): Promise<Reviewed[]> {
  const results = new Map<Proposal, Reviewed>();
  const requests = new Map<Proposal, ReviewRequest>();
  for (const submission of submissions) {
    const change = { after: submission.object };
    try {
      if (isReadFromFiles(submission.object))
        requests.set(submission, { change: changeOf(submission, world), requester });
      else results.set(submission, { change, verdict: await review({ change }, world, deadline()) });
    } catch (error) {
      if (!(error instanceof InvalidObject)) throw error;
      results.set(submission, { change, verdict: verdictOf([]) });
    }
  }
  const reviewed = await reviewCommit([...requests.values()], world, deadline);
  [...requests.keys()].forEach((submission, index) => reviewed[index] && results.set(submission, reviewed[index]));
  return submissions.flatMap((submission) => {
    const result = results.get(submission);
    if (!result || submission.deleted) return result ?? [];
    return { ...result, verdict: withCrdFindings(result.verdict, submission.object, world, submission.guesses) };
  });
}
