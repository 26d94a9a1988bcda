import type { GatewayId } from "../../../kube/gateway-id.js";
import { keyOf, subjectOf, type Change } from "../../../kube/object.js";
import { pauser } from "../../../lib/deadline.js";
import type { Crds } from "../../../release/crds.js";
import type { FalseCondition } from "../../../kube/condition.js";
import type { WhatIf } from "../../../review/ports.js";
import type { Snapshot } from "../../../xds/snapshot.js";
import { absent, found, type BaseCache } from "../cache.js";
import { newConditions, subjectKeyOf } from "../conditions.js";
import { canBeShown } from "../view/shown.js";
import { compose } from "./compose.js";
import { Inseparable, layoutOf, prefixOf } from "./layout.js";
import { reachOf } from "./needs.js";
import { isRoute, orderProbe, ranksIn, type RankOf } from "./order-probe.js";

/** A proposal's answer, or the size of the largest group in which it may try again. */
export type Outcome = WhatIf | { readonly groupLimit: number };

/** Takes the position of a proposal. Each answer is put together only when asked for. */
export type Outcomes = (index: number) => Outcome;

/** An invalid object would fail the whole group. */
export const canShareRound = (change: Change, crds: Crds): boolean =>
  isRoute(subjectOf(change)) && (!change.after || canBeShown(change.after, crds));

const alone: Outcome = { groupLimit: 1 };

/**
 * Answers proposals for different routes of one gateway from one translation of them all. Each answer is the base with
 * that one route's own parts exchanged. That is exact only if nothing else in the config depends on the route, so:
 * - putting together no proposal has to give the base, and putting together all of them the twin's result;
 * - a proposal that drops a need is left out, as another in the group could be hiding the loss.
 */
export async function sharedRound(cache: BaseCache, gateway: GatewayId, changes: readonly Change[]): Promise<Outcomes> {
  const stored = cache.view(gateway);
  const united = stored && cache.viewWith(gateway, changes);
  if (!stored || !united) return () => ({ before: absent, after: absent });
  const [before] = await cache.bases([stored]);
  if (!before || "failure" in before) return () => alone;

  const proposed = changes.flatMap((change) => united.objects.get(keyOf(subjectOf(change))) ?? []);
  const probe = orderProbe(stored, united, proposed);
  const [after, order] = await cache
    .translate([{ view: united, previous: cache.decoded(stored) }, { view: probe }])
    // One of the proposals may be to blame, and must not take the others with it.
    .catch(() => []);
  if (!after || "failure" in after || !order || "failure" in order) return () => halved(changes);

  try {
    const prefixes = changes.map((change) => prefixOf(subjectOf(change)));
    const outcomes = await separate(before.config, after.config, prefixes, ranksIn(order.config));
    return withConditions(outcomes, changes, newConditions(before.conditions, after.conditions));
  } catch (error) {
    if (error instanceof Inseparable) return () => alone;
    throw error;
  }
}

/** A route's conditions are its own. Those of another object, such as a policy, could come from any of the proposals. */
function withConditions(outcomes: Outcomes, changes: readonly Change[], all: readonly FalseCondition[]): Outcomes {
  const routes = changes.map((change) => keyOf(subjectOf(change)));
  if (all.some((condition) => !routes.includes(subjectKeyOf(condition)))) return () => halved(changes);
  return (index) => {
    const outcome = outcomes(index);
    const conditions = all.filter((condition) => subjectKeyOf(condition) === routes[index]);
    return "groupLimit" in outcome || conditions.length === 0 ? outcome : { ...outcome, conditions };
  };
}

const halved = (group: readonly unknown[]): Outcome => ({ groupLimit: Math.floor(group.length / 2) });

export async function separate(
  before: Snapshot,
  after: Snapshot,
  prefixes: readonly string[],
  rankOf: RankOf,
): Promise<Outcomes> {
  const pause = pauser();
  const all = new Set(prefixes);
  const base = layoutOf(before, (name) => rankOf(name, "stored"));
  const united = layoutOf(after, (name, prefix) => rankOf(name, all.has(prefix) ? "proposed" : "stored"));
  await pause();
  if (compose(base, united, new Set()) !== before) throw new Inseparable("the hosts are in another order");
  const reproduced = compose(base, united, all).changesSince(after).length === 0;
  await pause();

  const reaches = prefixes.map(reachOf(base, united));
  const suspects = reaches.map(({ adds, drops }) => drops || (adds && !reproduced));
  return (index) => {
    if (suspects[index]) return alone;
    if (!reproduced) return suspects.includes(true) ? { groupLimit: prefixes.length } : halved(prefixes);
    return { before: found(before), after: found(compose(base, united, new Set(prefixes.slice(index, index + 1)))) };
  };
}
