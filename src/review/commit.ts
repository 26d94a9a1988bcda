import type { Finding } from "../findings/finding.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { listenerRelatedKinds, translatedKinds } from "../kube/kinds.js";
import { subjectOf, type Change } from "../kube/object.js";
import { altersTranslation } from "../kube/reach.js";
import { withChanges } from "../kube/store.js";
import { inApplyOrder, policyKind, policyOf, type Policy } from "../patch/policy.js";
import { mutate } from "./mutate.js";
import type { BaseLookup, BaseSource, World } from "./ports.js";
import { review } from "./review.js";
import { gatewaysReached } from "./translated-change.js";
import type { ReviewRequest, Verdict } from "./verdict.js";

const isTranslated = (change: Change): boolean =>
  translatedKinds.some(({ kind }) => kind === subjectOf(change).kind) && altersTranslation(change);

/** Bases as they would be once `pending` is stored. `asked` holds the answers, which the reviews of one commit share. */
function basesAfter(
  pending: readonly Change[],
  world: World,
  asked: Map<string, Promise<BaseLookup>>,
  ids: ReadonlyMap<Change, number>,
): BaseSource {
  async function ask(changes: readonly Change[], gateway: GatewayId, signal: AbortSignal): Promise<BaseLookup> {
    const answer =
      changes.length > 0 ? (await world.bases.whatIf(changes, [gateway], signal)).get(gateway)?.after : undefined;
    if (answer && answer.kind !== "unknown") return answer;
    // Files cannot translate, but still say a lot about a policy that comes with other objects.
    const lookup = await world.bases.current(gateway, signal);
    const reaching = changes.some(
      (change) =>
        listenerRelatedKinds.includes(subjectOf(change).kind) && gatewaysReached(change, world).includes(gateway),
    );
    if (!answer || (!reaching && lookup.kind === "found" && lookup.base.origin !== "twin")) return lookup;
    return lookup.kind === "found"
      ? {
          ...lookup,
          base: { ...lookup.base, caveat: `the config without the other objects of this commit (${answer.reason})` },
        }
      : answer;
  }
  function after(changes: readonly Change[], gateway: GatewayId, signal: AbortSignal): Promise<BaseLookup> {
    const key = `${gateway} ${changes
      .map((change) => ids.get(change) ?? -1)
      .sort()
      .join()}`;
    const answer = asked.get(key) ?? ask(changes, gateway, signal);
    asked.set(key, answer);
    return answer;
  }
  return {
    current: (gateway, signal) => after(pending, gateway, signal),
    async whatIf(changes, gateways, signal) {
      if (pending.length === 0) return world.bases.whatIf(changes, gateways, signal);
      const whole = await world.bases.whatIf([...pending, ...changes], gateways, signal);
      const answers = [...whole].map(
        async ([gateway, answer]) =>
          [gateway, { before: await after(pending, gateway, signal), after: answer.after }] as const,
      );
      return new Map(await Promise.all(answers));
    },
  };
}

/** `rewritten` holds what the mutator has made of some of the changes. */
type WorldAfter = (except?: Change, rewritten?: ReadonlyMap<Change, Change>) => World;

/** Gives the world as it would be after all of `changes` but one. */
export function worldsAfter(changes: readonly Change[], world: World): WorldAfter {
  const asked = new Map<string, Promise<BaseLookup>>();
  const ids = new Map(changes.map((change, index) => [change, index]));
  return (except, rewritten) => {
    const written = changes.filter((change) => change !== except);
    if (written.length === 0) return world;
    const translated = written.filter(isTranslated);
    const others = written.map((change) => rewritten?.get(change) ?? change);
    // The proxies know nothing of the commit, so they are compared with the simulation only where it leaves the base alone.
    const changedAt = translated.length > 0 ? world.now : world.changedAt;
    return {
      ...world,
      changedAt,
      pending: new Set(others.flatMap(({ before, after }) => (before ? [] : (after ?? [])))),
      objects: withChanges(world.objects, others),
      bases: basesAfter(translated, world, asked, ids),
    };
  };
}

export interface Reviewed {
  /** With the object as the mutator left it. */
  readonly change: Change;
  readonly verdict: Verdict;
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
    const { object, findings } = await mutate(request, asWritten(change, rewritten), deadline());
    if (object !== change.after) rewritten.set(change, { ...change, after: object });
    notes.set(change, findings);
  }

  const stored = ({ change }: ReviewRequest): Change => rewritten.get(change) ?? change;
  const asStored = worldsAfter(requests.map(stored), world);
  const settled = requests.length > 1 ? world.objects : undefined;
  const reviewed: Reviewed[] = [];
  for (const request of requests) {
    const change = stored(request);
    const verdict = await review({ ...request, change, settled }, asStored(change), deadline());
    const findings = [...verdict.findings, ...(notes.get(request.change) ?? [])];
    reviewed.push({ change, verdict: { ...verdict, findings } });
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
