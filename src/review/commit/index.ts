import type { ReviewRequest } from "../../checks/context.js";
import type { Suspension } from "../../checks/writes.js";
import type { Finding } from "../../findings/finding.js";
import { isReadFromFiles } from "../../kube/kinds.js";
import { keyOf, subjectOf, type Change, type KubeObject } from "../../kube/object.js";
import { inApplyOrder, policyKind, policyOf, type Policy } from "../../patch/policy.js";
import { withSuspended } from "../../rewrite/suspended.js";
import { mutate } from "../mutate.js";
import type { World } from "../ports.js";
import { review, type Verdict } from "../review.js";
import { blameFor } from "./culprits.js";
import { worldsAfter } from "./worlds.js";

export interface Reviewed {
  /** With the object as the mutator left it. */
  readonly change: Change;
  readonly verdict: Verdict;
  /** Tenants' policies, of which patchwarden suspends operations first. They are not for the requester to see. */
  readonly suspensions?: readonly Suspension[];
}

/** All that a commit has stored, for what reads the config after it. A policy of the commit itself stays as written. */
export function changesStoredBy(reviewed: readonly Reviewed[]): Change[] {
  const own = reviewed.map(({ change }) => change).filter((change) => isReadFromFiles(subjectOf(change)));
  const suspended = new Map<KubeObject, KubeObject>();
  const written = new Set(own.map((change) => keyOf(subjectOf(change))));
  for (const { policy, digests } of reviewed.flatMap(({ suspensions = [] }) => suspensions))
    if (!written.has(keyOf(policy))) suspended.set(policy, withSuspended(suspended.get(policy) ?? policy, digests));
  return [...own, ...[...suspended].map(([before, after]) => ({ before, after }))];
}

/**
 * Mutates and reviews several changes as one commit. Each is judged with all the others in place, so their order does
 * not matter. `deadline` gives each review its own signal.
 */
export async function reviewCommit(
  requests: readonly ReviewRequest[],
  world: World,
  deadline: () => AbortSignal,
): Promise<Reviewed[]> {
  const asWritten = worldsAfter(
    requests.map(({ change }) => change),
    world,
  );
  const rewritten = new Map<Change, Change>();
  const notes = new Map<Change, readonly Finding[]>();
  for (const request of inOrderOfMutation(requests)) {
    const { change } = request;
    const { object, findings } = await mutate(request, asWritten([change], rewritten), deadline());
    if (object !== change.after) rewritten.set(change, { ...change, after: object });
    notes.set(change, findings);
  }

  const stored = requests.map((request) => ({ ...request, change: rewritten.get(request.change) ?? request.change }));
  const verdicts = await reviewTogether(stored, world, deadline);
  const notesInOrder = requests.map(({ change }) => notes.get(change) ?? []);
  return verdicts.map(({ verdict, ...rest }, index) => ({
    ...rest,
    verdict: { ...verdict, findings: [...verdict.findings, ...(notesInOrder[index] ?? [])] },
  }));
}

async function reviewTogether(
  requests: readonly ReviewRequest[],
  world: World,
  deadline: () => AbortSignal,
): Promise<Reviewed[]> {
  const worldAfter = worldsAfter(
    requests.map(({ change }) => change),
    world,
  );
  const blame = requests.length > 1 ? await blameFor(requests, worldAfter, deadline) : undefined;
  const reviewed: Reviewed[] = [];
  for (const request of requests) {
    const { change } = request;
    const share = subjectOf(change).kind === policyKind ? undefined : blame?.shareOf(change);
    const amongOthers = worldAfter([change, ...(blame?.stoppers ?? [])]);
    const inCommit = { ...request, settled: blame && world.objects, share, listsWrites: true };
    const { writes = [], ...verdict } = await review(inCommit, amongOthers, deadline());
    reviewed.push({ change, verdict, suspensions: writes.filter((write) => write.kind === "suspend") });
  }
  return reviewed;
}

/** Policies come last, in Envoy Gateway's order, since a pin or a merge reads what the ones before it leave. */
function inOrderOfMutation(requests: readonly ReviewRequest[]): ReviewRequest[] {
  const applied = requests.filter(({ change }) => change.after);
  const isPolicy = ({ change }: ReviewRequest): boolean => subjectOf(change).kind === policyKind;
  const policyIn = ({ change }: ReviewRequest): Policy => policyOf(subjectOf(change));
  return [
    ...applied.filter((request) => !isPolicy(request)),
    ...applied.filter(isPolicy).sort((a, b) => inApplyOrder(policyIn(a), policyIn(b))),
  ];
}
