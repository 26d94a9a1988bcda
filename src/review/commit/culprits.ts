import type { ReviewRequest, Share } from "../../checks/context.js";
import { stoppedCodes } from "../../checks/stopped.js";
import { keyOfFact, type Fact } from "../../findings/fact.js";
import { outcomeGuardrails } from "../../guardrails/outcomes.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { listenerRelatedKinds } from "../../kube/kinds.js";
import { keyOf, nameOf, subjectOf, type Change } from "../../kube/object.js";
import { policyKind } from "../../patch/policy.js";
import type { World } from "../ports.js";
import { factsOnGateway, outcomesOf } from "../review.js";
import { gatewaysToSimulate, replayOnBoth } from "../simulate.js";
import type { WorldAfter } from "./worlds.js";

/*
 * A commit is translated as a whole, so a clean one costs the same whatever its size. Each thing found is then put on
 * one change: the first, in the order of a careful apply, with which it shows.
 */

export interface Blame {
  /** After these Envoy Gateway publishes nothing, so the rest of the commit is judged without them. */
  readonly stoppers: readonly Change[];
  readonly shareOf: (change: Change) => Share;
}

/** What others refer to comes first, and the policies that attach to them last. */
const applyOrder = ["EnvoyProxy", ...listenerRelatedKinds.filter((kind) => kind !== "EnvoyProxy")];
const rankOf = ({ change }: ReviewRequest): number => applyOrder.indexOf(subjectOf(change).kind);

type FactsAfter = (count: number) => Promise<readonly Fact[]>;

function askedOnce(find: FactsAfter): FactsAfter {
  const known = new Map<number, Promise<readonly Fact[]>>();
  return (count) => {
    const facts = known.get(count) ?? find(count);
    known.set(count, facts);
    return facts;
  };
}

/** The position of a change with which the fact shows, and without which it does not. */
async function firstToShow(fact: Fact, total: number, factsAfter: FactsAfter): Promise<number> {
  const key = keyOfFact(fact);
  let [clean, showing] = [0, total];
  while (showing - clean > 1) {
    const middle = Math.floor((clean + showing) / 2);
    if ((await factsAfter(middle)).some((other) => keyOfFact(other) === key)) showing = middle;
    else clean = middle;
  }
  return showing - 1;
}

class Inquiry {
  readonly stoppers: Change[] = [];
  readonly culprits = new Map<string, { gateway: GatewayId; change: Change }>();
  readonly outcomes: { fact: Fact; change: Change }[] = [];

  constructor(
    private readonly worldAfter: WorldAfter,
    /** The policies that the commit creates, whose own reviews tell what is wrong with them. */
    private readonly newPolicies: ReadonlySet<string>,
    private readonly deadline: () => AbortSignal,
  ) {}

  #factsAfter(gateway: GatewayId, requests: readonly ReviewRequest[]): FactsAfter {
    return askedOnce(async (count) => {
      const [last, ...later] = requests.slice(count - 1);
      if (!last) return [];
      const world = this.worldAfter([...this.stoppers, last.change, ...later.map(({ change }) => change)]);
      return (await factsOnGateway(gateway, last, world, this.deadline())) ?? [];
    });
  }

  async removeStoppers(gateway: GatewayId, all: readonly ReviewRequest[]): Promise<void> {
    for (;;) {
      const requests = all.filter(({ change }) => !this.stoppers.includes(change));
      const factsAfter = this.#factsAfter(gateway, requests);
      const stop = (await factsAfter(requests.length)).find(isStop);
      const stopsAfter: FactsAfter = async (count) => (await factsAfter(count)).filter(isStop);
      const stopper = stop && requests[await firstToShow(stop, requests.length, stopsAfter)];
      if (!stopper) return;
      this.stoppers.push(stopper.change);
    }
  }

  /** What the first of one namespace's changes do to the config that all the others of the commit leave. */
  #outcomesAfter(gateway: GatewayId, own: readonly ReviewRequest[]): FactsAfter {
    const without = (requests: readonly ReviewRequest[]): World =>
      this.worldAfter([...this.stoppers, ...requests.map(({ change }) => change)]);
    return async (count) => {
      const [request, world, signal] = [own[count - 1], without(own.slice(count - 1)), this.deadline()];
      const after = request && (await world.bases.whatIf([request.change], [gateway], signal)).get(gateway)?.after;
      if (!request || !after) return [];
      const before = await without(own).bases.current(gateway, signal);
      const impact = await replayOnBoth(gateway, { before, after }, request.change, world, signal);
      return outcomesOf(impact, request, world, signal);
    };
  }

  /** Each namespace answers for its own changes alone. */
  async assignOutcomes(gateway: GatewayId, all: readonly ReviewRequest[]): Promise<void> {
    const { objects } = this.worldAfter();
    const judged = all.filter(
      (request) => !this.stoppers.includes(request.change) && outcomeGuardrails(gateway, request, objects).length > 0,
    );
    const namespaceOf = ({ change }: ReviewRequest): string | undefined => subjectOf(change).metadata.namespace;
    for (const namespace of new Set(judged.map(namespaceOf))) {
      const own = judged.filter((request) => namespaceOf(request) === namespace);
      const factsAfter = askedOnce(this.#outcomesAfter(gateway, own));
      for (const fact of await factsAfter(own.length)) {
        const culprit = own[await firstToShow(fact, own.length, factsAfter)];
        if (culprit) this.outcomes.push({ fact, change: culprit.change });
      }
    }
  }

  async assignFacts(gateway: GatewayId, all: readonly ReviewRequest[]): Promise<void> {
    const requests = all.filter(({ change }) => !this.stoppers.includes(change));
    const byKey = new Map(requests.map((request) => [keyOf(subjectOf(request.change)), request]));
    const factsAfter = this.#factsAfter(gateway, requests);
    for (const fact of await factsAfter(requests.length)) {
      const key = keyOfFact(fact);
      if (this.culprits.has(key)) continue;
      const culprit = byKey.get(fact.about ?? "") ?? requests[await firstToShow(fact, requests.length, factsAfter)];
      if (culprit && !this.newPolicies.has(fact.owner ?? ""))
        this.culprits.set(key, { gateway, change: culprit.change });
    }
  }
}

const isStop = ({ code, excuse }: Fact): boolean => code === stoppedCodes.PW120 && !excuse;

/** Shares out what a commit's changes to other kinds than patch policies bring about together. */
export async function blameFor(
  requests: readonly ReviewRequest[],
  worldAfter: WorldAfter,
  deadline: () => AbortSignal,
): Promise<Blame> {
  const byGateway = new Map<GatewayId, ReviewRequest[]>();
  for (const request of requests.toSorted((a, b) => rankOf(a) - rankOf(b)))
    for (const gateway of gatewaysToSimulate(request.change, worldAfter([request.change])))
      byGateway.set(gateway, [...(byGateway.get(gateway) ?? []), request]);
  const created = requests.flatMap(({ change: { before, after } }) =>
    !before && after?.kind === policyKind ? nameOf(after) : [],
  );
  const inquiry = new Inquiry(worldAfter, new Set(created), deadline);
  for (const [gateway, reaching] of byGateway) await inquiry.removeStoppers(gateway, reaching);
  for (const [gateway, reaching] of byGateway) await inquiry.assignFacts(gateway, reaching);
  for (const [gateway, reaching] of byGateway) await inquiry.assignOutcomes(gateway, reaching);

  const { stoppers, culprits, outcomes } = inquiry;
  const shareOf = (change: Change): Share => ({
    outcomes: outcomes.flatMap((one) => (one.change === change ? one.fact : [])),
    hasPartIn: (gateway) =>
      stoppers.includes(change) ||
      [...culprits.values()].some((one) => one.change === change && one.gateway === gateway),
    isOthers: (fact) =>
      !stoppers.includes(change) &&
      (created.includes(fact.owner ?? "") || (culprits.get(keyOfFact(fact))?.change ?? change) !== change),
  });
  return { stoppers, shareOf };
}
