import type { Premise } from "../../findings/premises.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { isSecret, translatedKinds } from "../../kube/kinds.js";
import { subjectOf, type Change } from "../../kube/object.js";
import { altersTranslation } from "../../kube/reach.js";
import { withChanges } from "../../kube/store.js";
import { influenceOf } from "../influence.js";
import type { BaseLookup, BaseSource, WhatIf, World } from "../ports.js";

function isTranslated(change: Change): boolean {
  const subject = subjectOf(change);
  return (isSecret(subject) || translatedKinds.some(({ kind }) => kind === subject.kind)) && altersTranslation(change);
}

/** The bases of one commit, as they would be once some of its changes are stored. Its reviews share the answers. */
class CommitBases {
  readonly #answers = new Map<string, Promise<WhatIf | undefined>>();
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
    this.#influences = new Map(changes.map((change) => [change, influence(change)]));
  }

  /** The parts of a gateway's config that `pending` may alter. */
  altered(pending: readonly Change[], gateway: GatewayId): Premise[] {
    return [...new Set(pending.flatMap((change) => [...(this.#influences.get(change)?.get(gateway) ?? [])]))];
  }

  /** A what-if compares with what is stored, since that is what the proxies run until the commit is applied. */
  after(pending: readonly Change[]): BaseSource {
    return {
      current: (gateway, signal) => this.#baseAfter(pending, gateway, signal),
      whatIf: async (changes, gateways, signal) => {
        const all = [...pending, ...changes];
        const answers = await Promise.all(gateways.map((gateway) => this.#whatIf(all, gateway, signal)));
        return new Map(gateways.flatMap((gateway, index) => (answers[index] ? [[gateway, answers[index]]] : [])));
      },
    };
  }

  #whatIf(changes: readonly Change[], gateway: GatewayId, signal: AbortSignal): Promise<WhatIf | undefined> {
    const translate = async (): Promise<WhatIf | undefined> =>
      (await this.world.bases.whatIf(changes, [gateway], signal)).get(gateway);
    const ids = changes.map((change) => this.#ids.get(change));
    if (ids.includes(undefined)) return translate();
    const key = `${gateway} ${ids.sort().join()}`;
    const answer = this.#answers.get(key) ?? translate();
    this.#answers.set(key, answer);
    return answer;
  }

  async #baseAfter(pending: readonly Change[], gateway: GatewayId, signal: AbortSignal): Promise<BaseLookup> {
    const answer = pending.length > 0 ? (await this.#whatIf(pending, gateway, signal))?.after : undefined;
    if (answer && answer.kind !== "unknown") return answer;
    // Files cannot translate, but still say a lot about a policy that comes with other objects.
    const lookup = await this.world.bases.current(gateway, signal);
    if (!answer) return lookup;
    if (lookup.kind !== "found") return answer;
    const unsettled = this.altered(pending, gateway);
    if (unsettled.length === 0 || lookup.base.caveat) return lookup;
    const caveat = `the config without the other objects of this commit (${answer.reason})`;
    return { ...lookup, base: { ...lookup.base, caveat, unsettled } };
  }
}

/** `rewritten` holds what the mutator has made of some of the changes. */
export type WorldAfter = (except?: readonly Change[], rewritten?: ReadonlyMap<Change, Change>) => World;

/** Gives the world as it would be after `changes`, or after all but some. */
export function worldsAfter(changes: readonly Change[], world: World): WorldAfter {
  const allTranslated = changes.filter(isTranslated);
  const bases = new CommitBases(allTranslated, world);
  return (except = [], rewritten = new Map()) => {
    const omitted = new Set(except);
    const written = changes.filter((change) => !omitted.has(change));
    if (written.length === 0) return world;
    const translated = allTranslated.filter((change) => !omitted.has(change));
    const others = written.map((change) => rewritten.get(change) ?? change);
    // The proxies know nothing of the commit, so they are compared with the simulation only where it leaves the base alone.
    const changedAt = (gateway: GatewayId): ReadonlyMap<Premise, number> =>
      new Map([
        ...(world.changedAt?.(gateway) ?? []),
        ...bases.altered(translated, gateway).map((premise) => [premise, world.now] as const),
      ]);
    return {
      ...world,
      changedAt,
      storedBases: translated.length > 0 ? world.bases : undefined,
      alongside: others,
      pending: new Set(others.flatMap(({ before, after }) => (before ? [] : (after ?? [])))),
      objects: withChanges(world.objects, others),
      bases: bases.after(translated),
    };
  };
}
