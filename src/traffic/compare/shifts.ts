import type { Budget } from "../../lib/budget.js";
import { equal, sharedEnds, type JsonObject } from "../../lib/json.js";
import { headersSeen } from "../request/headers.js";
import { candidatesFor, routeFor, routesBelow } from "../request/lookup.js";
import { matchesRoute } from "../request/match.js";
import { pathToMatch } from "../request/path.js";
import type { Request } from "../request/request.js";
import { effectiveRoute, scopeOf, streamRoute } from "../table/routes.js";
import type { EffectiveRoute } from "../table/types.js";
import { matchOf, routesOf, type Route } from "../walk.js";
import { pathsFor, requestFor } from "./examples.js";
import { sitesBetween, type Alike, type Arrival, type Side, type Site } from "./sites.js";
import { keyOf, possibleTakeovers } from "./takeovers.js";

/** Some requests, with the route that takes them on each side. A side that gives them no route has none. */
export interface Shift {
  readonly site: Site;
  /** It takes these requests, and may take others too. */
  readonly match: JsonObject;
  readonly before?: EffectiveRoute;
  readonly after?: EffectiveRoute;
  /** One of them. Undefined if none could be made up, and null if earlier routes take all that could. */
  readonly example: () => Request | null | undefined;
}

export interface Comparison {
  readonly before: Side;
  readonly after: Side;
  /** Where it holds, the routes that the two sides share are passed over. */
  readonly alike: Alike;
  /** A step is one route that is tried on one request. */
  readonly budget: Budget;
  /** Pair routes wherever their matches may overlap, and not only where a request could be made up that shows it. */
  readonly cautious?: boolean;
}

/** Of two routes with one match, only the first is ever taken. */
function byMatch(routes: readonly Route[]): Map<string, Route> {
  const first = new Map<string, Route>();
  for (const route of routes) if (!first.has(keyOf(route))) first.set(keyOf(route), route);
  return first;
}

/** The routes of one site on one side. */
export class Routes {
  readonly list: readonly Route[];

  constructor(
    private readonly arrival: Arrival,
    private readonly side: Side,
    private readonly budget: Budget,
  ) {
    this.list = routesOf(arrival.host);
  }

  /** Without HTTP, the one row takes every request. */
  rowOf(route: Route | undefined): EffectiveRoute | undefined {
    const { entry, table, host } = this.arrival;
    if (entry && !entry.manager) return streamRoute(entry);
    const { schema } = this.side;
    return entry && table && host && route && effectiveRoute(scopeOf(entry, table, host, schema), route, schema);
  }

  take(request: Request): Route | undefined {
    const { entry, table } = this.arrival;
    if (!entry?.manager || !table) return undefined;
    const path = pathToMatch(request.path, table, this.side.schema);
    this.budget.spend(10);
    const headers = headersSeen(request, request.path, entry, this.side.schema);
    return routeFor(this.list, path, headers, this.budget)?.route;
  }

  meets(route: Route, request: Request): boolean {
    const { entry, table = {} } = this.arrival;
    const headers = entry && headersSeen(request, request.path, entry, this.side.schema);
    return (
      headers !== undefined &&
      matchesRoute(matchOf(route), pathToMatch(request.path, table, this.side.schema), headers) !== false
    );
  }
}

function requestsFor({ request }: Site, route: Route, other: Route = {}): Request[] {
  return pathsFor(matchOf(route)).map((path) => requestFor(request, path, [matchOf(other), matchOf(route)]));
}

/** The routes that are on one side alone, or that changed places with others. */
function unsettled(was: Map<string, Route>, is: Map<string, Route>): Route[] {
  const [old, now] = [[...was.keys()].filter((key) => is.has(key)), [...is.keys()].filter((key) => was.has(key))];
  const position = new Map(old.map((key, index) => [key, index]));
  // Of two routes that changed places, the one that is now first came later before.
  let least = Infinity;
  const overtaking = now.toReversed().filter((key) => {
    least = Math.min(least, position.get(key) ?? 0);
    return (position.get(key) ?? 0) > least;
  });
  return [
    ...[...is].flatMap(([key, route]) => (was.has(key) ? [] : [route])),
    ...[...was].flatMap(([key, route]) => (is.has(key) ? [] : [route])),
    ...overtaking.map((key) => is.get(key) ?? {}),
  ];
}

/** Requests that go to a route with another match, found by trying those of `moved` and of the routes that they overlap. */
function* reroutings(site: Site, old: Routes, now: Routes, moved: readonly Route[], budget: Budget): Generator<Shift> {
  const seen = new Set<string>();
  function* attempt(route: Route, other?: Route): Generator<Shift> {
    for (const request of requestsFor(site, route, other)) {
      const [from, to] = [old.take(request), now.take(request)];
      const [fromKey, toKey] = [from && keyOf(from), to && keyOf(to)];
      if (fromKey === toKey || seen.has(`${fromKey} ${toKey}`)) continue;
      seen.add(`${fromKey} ${toKey}`);
      yield { site, match: matchOf(route), before: old.rowOf(from), after: now.rowOf(to), example: () => request };
    }
  }
  for (const route of moved) yield* attempt(route);
  if (old.list.length === 0 || now.list.length === 0) return;
  // Where two routes overlap, the narrower gives the path, and both the other conditions.
  function* against(route: Route, others: readonly Route[]): Generator<Shift> {
    const overlapping = candidatesFor(others, pathsFor(matchOf(route))[0] ?? "");
    budget.spend(overlapping.length);
    for (const other of overlapping.map((position) => others[position] ?? {}))
      if (keyOf(other) !== keyOf(route)) yield* attempt(route, other);
  }
  for (const route of moved) yield* against(route, old.list);
  for (const route of routesBelow(old.list, moved)) yield* against(route, moved);
}

function* possibleReroutings(
  site: Site,
  old: Routes,
  now: Routes,
  moved: readonly Route[],
  budget: Budget,
): Generator<Shift> {
  for (const [from, to] of possibleTakeovers(old.list, now.list, moved, budget)) {
    const [narrow = {}, wide = {}] = to && (!from || moved.includes(to)) ? [to, from] : [from, to];
    const example = (): Request | undefined =>
      [...requestsFor(site, narrow, wide), ...requestsFor(site, wide, narrow)].find(
        (request) => old.take(request) === from && now.take(request) === to,
      );
    yield { site, match: matchOf(narrow), before: old.rowOf(from), after: now.rowOf(to), example };
  }
}

export function* shiftsAt(site: Site, { before, after, alike, budget, cautious }: Comparison): Generator<Shift> {
  const [old, now] = [new Routes(site.before, before, budget), new Routes(site.after, after, budget)];
  if (!site.before.host && !site.after.host) {
    const rows = { before: old.rowOf(undefined), after: now.rowOf(undefined) };
    if (rows.before ?? rows.after) yield { site, match: {}, ...rows, example: () => site.request };
    return;
  }
  const isAlike = alike(site.before, site.after);
  if (isAlike && old.list === now.list) return;
  const { start, tail } = sharedEnds(old.list, now.list);
  const changed = ({ list }: Routes): readonly Route[] => list.slice(start, list.length - tail);
  const [was, is] = [byMatch(changed(old)), byMatch(changed(now))];
  const [allWas, allIs] = isAlike ? [was, is] : [byMatch(old.list), byMatch(now.list)];
  for (const [key, route] of allIs) {
    const earlier = allWas.get(key);
    if (!earlier || (isAlike && equal(earlier, route))) continue;
    const example = (): Request | null | undefined => {
      const fitting = requestsFor(site, route).filter((request) => now.meets(route, request));
      const found = fitting.find((request) => now.take(request) === route && old.take(request) === earlier);
      return found ?? (fitting.length > 0 && !cautious ? null : undefined);
    };
    yield { site, match: matchOf(route), before: old.rowOf(earlier), after: now.rowOf(route), example };
  }
  const moved = unsettled(was, is);
  if (moved.length > 0) yield* (cautious ? possibleReroutings : reroutings)(site, old, now, moved, budget);
}

/**
 * Pairs what takes the same requests on two sides. A pair need not differ. Routes are paired by their matches, since
 * their names follow the positions of rules. Throws LimitExceeded.
 */
export function* shiftsBetween(comparison: Comparison): Generator<Shift> {
  for (const site of sitesBetween(comparison.before, comparison.after, comparison.alike))
    yield* shiftsAt(site, comparison);
}
