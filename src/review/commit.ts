import type { ReviewRequest } from "../checks/context.js";
import type { Finding } from "../findings/finding.js";
import type { Premise } from "../findings/premises.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { isSecret, translatedKinds } from "../kube/kinds.js";
import { subjectOf, type Change } from "../kube/object.js";
import { altersTranslation } from "../kube/reach.js";
import { withChanges } from "../kube/store.js";
import { inApplyOrder, policyKind, policyOf, type Policy } from "../patch/policy.js";
import { influenceOf } from "./influence.js";
import { mutate } from "./mutate.js";
import type { BaseLookup, BaseSource, World } from "./ports.js";
import { review, type Verdict } from "./review.js";

const isTranslated = (change: Change): boolean =>
  (translatedKinds.some(({ kind }) => kind === subjectOf(change).kind) || isSecret(subjectOf(change))) &&
  altersTranslation(change);

/** The bases of one commit, as they would be once some of its changes are stored. Its reviews share the answers. */
class CommitBases {
  readonly #answers = new Map<string, Promise<BaseLookup>>();
  readonly #ids: ReadonlyMap<Change, number>;
  readonly #influences: ReadonlyMap<Change, ReadonlyMap<GatewayId, ReadonlySet<Premise>>>;

  constructor(
    changes: readonly Change[],
    private readonly world: World,
  ) {
    this.#ids = new Map(changes.map((change, index) => [change, index]));
    const changed = { objects: withChanges(world.objects, changes), controller: world.controller };
    const influence = (change: Change): Map<GatewayId, Set<Premise>> =>
      new Map([...influenceOf(change, world), ...influenceOf(change, changed)]);
    this.#influences = new Map(changes.filter(isTranslated).map((change) => [change, influence(change)]));
  }

  /** The parts of a gateway's config that `pending` may alter. */
  altered(pending: readonly Change[], gateway: GatewayId): Premise[] {
    return [...new Set(pending.flatMap((change) => [...(this.#influences.get(change)?.get(gateway) ?? [])]))];
  }

  after(pending: readonly Change[]): BaseSource {
    const { bases } = this.world;
    return {
      current: (gateway, signal) => this.#baseAfter(pending, gateway, signal),
      whatIf: async (changes, gateways, signal) => {
        if (pending.length === 0) return bases.whatIf(changes, gateways, signal);
        const whole = await bases.whatIf([...pending, ...changes], gateways, signal);
        const answers = [...whole].map(
          async ([gateway, answer]) =>
            [gateway, { ...answer, before: await this.#baseAfter(pending, gateway, signal) }] as const,
        );
        return new Map(await Promise.all(answers));
      },
    };
  }

  #baseAfter(pending: readonly Change[], gateway: GatewayId, signal: AbortSignal): Promise<BaseLookup> {
    const ids = pending.map((change) => this.#ids.get(change));
    const key = `${gateway} ${ids.sort().join()}`;
    const answer = this.#answers.get(key) ?? this.#translate(pending, gateway, signal);
    this.#answers.set(key, answer);
    return answer;
  }

  async #translate(pending: readonly Change[], gateway: GatewayId, signal: AbortSignal): Promise<BaseLookup> {
    const { bases } = this.world;
    const answer =
      pending.length > 0 ? (await bases.whatIf(pending, [gateway], signal)).get(gateway)?.after : undefined;
    if (answer && answer.kind !== "unknown") return answer;
    // Files cannot translate, but still say a lot about a policy that comes with other objects.
    const lookup = await bases.current(gateway, signal);
    if (!answer) return lookup;
    if (lookup.kind !== "found") return answer;
    const unsettled = this.altered(pending, gateway);
    if (unsettled.length === 0 || lookup.base.caveat) return lookup;
    const caveat = `the config without the other objects of this commit (${answer.reason})`;
    return { ...lookup, base: { ...lookup.base, caveat, unsettled } };
  }
}

/** `rewritten` holds what the mutator has made of some of the changes. */
type WorldAfter = (except?: Change, rewritten?: ReadonlyMap<Change, Change>) => World;

/** Gives the world as it would be after all of `changes` but one. */
export function worldsAfter(changes: readonly Change[], world: World): WorldAfter {
  const bases = new CommitBases(changes, world);
  return (except, rewritten) => {
    const written = changes.filter((change) => change !== except);
    if (written.length === 0) return world;
    const translated = written.filter(isTranslated);
    const others = written.map((change) => rewritten?.get(change) ?? change);
    // The proxies know nothing of the commit, so they are compared with the simulation only where it leaves the base alone.
    const changedAt = (gateway: GatewayId): ReadonlyMap<Premise, number> =>
      new Map([
        ...(world.changedAt?.(gateway) ?? []),
        ...bases.altered(translated, gateway).map((premise) => [premise, world.now] as const),
      ]);
    return {
      ...world,
      changedAt,
      pending: new Set(others.flatMap(({ before, after }) => (before ? [] : (after ?? [])))),
      objects: withChanges(world.objects, others),
      bases: bases.after(translated),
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
