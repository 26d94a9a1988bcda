import type { Budget } from "../../lib/budget.js";
import { canonicalText } from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import { candidatesFor } from "../request/lookup.js";
import { overlapOf, stemOf } from "../request/overlap.js";
import { matchOf, type Route } from "../walk.js";

/** Routes are told apart by their matches, since their names follow the positions of rules. */
export const keyOf = memoised((route: Route): string => canonicalText(matchOf(route)));

const positionsOf = memoised(
  (routes: readonly Route[]) => new Map([...routes.entries()].reverse().map(([at, route]) => [keyOf(route), at])),
);

const covers = (outer: Route, inner: Route): boolean => overlapOf(matchOf(outer), matchOf(inner)) === "all";

const mayOverlap = (a: Route, b: Route): boolean =>
  overlapOf(matchOf(a), matchOf(b)) !== "none" && overlapOf(matchOf(b), matchOf(a)) !== "none";

/** Most matches differ in their first letters, which is quick to tell. */
const scansPerStep = 8;

/** Those of `list` that may take requests of `route`, in order. The last is undefined if some may be left over. */
function takersIn(list: readonly Route[], route: Route, budget: Budget): (Route | undefined)[] {
  const takers: Route[] = [];
  budget.spend(list.length / scansPerStep);
  for (const other of list) {
    if (!mayOverlap(other, route)) continue;
    takers.push(other);
    if (covers(other, route)) return takers;
  }
  return [...takers, undefined];
}

type Pair = readonly [from: Route | undefined, to: Route | undefined];

/**
 * The routes of two lists between which requests may pass, where `moved` came, went or changed places. It errs towards
 * a pair, so no match is too odd to be noticed. Throws LimitExceeded.
 */
export function* possibleTakeovers(
  old: readonly Route[],
  now: readonly Route[],
  moved: readonly Route[],
  budget: Budget,
): Generator<Pair> {
  /** Whether a route ahead of `taker` in `list` has all the requests of `route` or of `taker` itself. */
  const isPreceded = (list: readonly Route[], taker: Route | undefined, route: Route | undefined): boolean => {
    const end = (taker && positionsOf(list).get(keyOf(taker))) ?? list.length;
    return [taker, route].some((inner) => {
      const candidates = inner ? candidatesFor(list, stemOf(matchOf(inner)) || "/") : [];
      budget.spend(candidates.length);
      return candidates.some((at) => at < end && covers(list[at] ?? {}, inner ?? {}));
    });
  };
  const isPossible = ([from, to]: Pair): boolean =>
    from !== to && !isPreceded(old, from, to) && !isPreceded(now, to, from);
  if (old.length === 0 || now.length === 0) {
    for (const route of moved) yield now.length === 0 ? [route, undefined] : [undefined, route];
    return;
  }
  const present = new Set(now);
  for (const route of moved) {
    const pairs = present.has(route)
      ? takersIn(old, route, budget).map((from): Pair => [from, route])
      : takersIn(now, route, budget).map((to): Pair => [route, to]);
    yield* pairs.filter(isPossible);
  }
}
