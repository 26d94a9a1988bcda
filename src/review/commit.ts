import { listenerRelatedKinds, translatedKinds } from "../kube/kinds.js";
import { subjectOf, type Change, type KubeObject } from "../kube/object.js";
import { altersTranslation } from "../kube/reach.js";
import { withChanges } from "../kube/store.js";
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
  async function ask(changes: readonly Change[], gateway: string, signal: AbortSignal): Promise<BaseLookup> {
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
  function after(changes: readonly Change[], gateway: string, signal: AbortSignal): Promise<BaseLookup> {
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

/** Gives the world as it would be after all of `changes` but one. */
export function worldsAfter(changes: readonly Change[], world: World): (except?: Change) => World {
  const asked = new Map<string, Promise<BaseLookup>>();
  const ids = new Map(changes.map((change, index) => [change, index]));
  return (except) => {
    const others = changes.filter((change) => change !== except);
    if (others.length === 0) return world;
    const translated = others.filter(isTranslated);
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
  const mutated = [];
  for (const request of requests) {
    const { change } = request;
    const mutation = change.after && (await mutate(request, asWritten(change), deadline()));
    const after: KubeObject | undefined = mutation?.object;
    mutated.push({
      request,
      change: after && after !== change.after ? { ...change, after } : change,
      notes: mutation?.findings ?? [],
    });
  }

  const asStored = worldsAfter(
    mutated.map(({ change }) => change),
    world,
  );
  const settled = requests.length > 1 ? world.objects : undefined;
  const reviewed: Reviewed[] = [];
  for (const { request, change, notes } of mutated) {
    const verdict = await review({ ...request, change, settled }, asStored(change), deadline());
    reviewed.push({ change, verdict: { ...verdict, findings: [...verdict.findings, ...notes] } });
  }
  return reviewed;
}
