import { canonicalText, equal, without } from "../../lib/json.js";
import { headersSeen } from "../request/headers.js";
import { stemOf } from "../request/overlap.js";
import { splitPath, type Request } from "../request/request.js";
import { upstreamPath } from "../request/rewrite.js";
import { backendsOf } from "../table/backends.js";
import type { EffectiveRoute } from "../table/types.js";
import { matchOf, type Route } from "../walk.js";
import { dodgesOf, pathsFor, requestFor } from "./examples.js";
import { Routes, shiftsAt, type Comparison, type Shift } from "./shifts.js";
import { sitesBetween, type Alike, type Site } from "./sites.js";

/* The routes that a change leaves different, for rules that must hold of each. All of these throw LimitExceeded. */

/** A shift whose requests have a route afterwards. */
export type Altered = Shift & { readonly after: EffectiveRoute };

/** Holds where a route that is itself unchanged has the same row. */
export const sameScope: Alike = (before, after) =>
  before.entry === after.entry &&
  equal(without(before.table ?? {}, "virtual_hosts"), without(after.table ?? {}, "virtual_hosts")) &&
  equal(without(before.host ?? {}, "routes"), without(after.host ?? {}, "routes"));

const sidesAt = (site: Site, { before, after, budget }: Comparison): [Routes, Routes] => [
  new Routes(site.before, before, budget),
  new Routes(site.after, after, budget),
];

function* rowsAt(site: Site, comparison: Comparison): Generator<Altered> {
  const [old, now] = sidesAt(site, comparison);
  const stream = site.after.host ? undefined : now.rowOf(undefined);
  if (stream) yield { site, match: {}, before: old.rowOf(undefined), after: stream, example: () => site.request };
  const kept = new Set(sameScope(site.before, site.after) ? old.list : []);
  const shared = new Set(now.list);
  const keyOf = (route: Route): string => canonicalText(matchOf(route));
  const replaced = new Map(
    old.list.flatMap((route) => (shared.has(route) ? [] : [[keyOf(route), route] as const])).reverse(),
  );
  const earlier = new Set(old.list);
  for (const route of now.list) {
    const after = kept.has(route) ? undefined : now.rowOf(route);
    if (!after) continue;
    const requests = (): Request[] =>
      pathsFor(after.match).map((path) => requestFor(site.request, path, [after.match]));
    const example = (): Request | undefined => requests().find((request) => now.take(request) === route);
    const before = old.rowOf(earlier.has(route) ? route : replaced.get(keyOf(route)));
    yield { site, match: after.match, before, after, example };
  }
}

const sitesOf = ({ before, after }: Comparison): Iterable<Site> => sitesBetween(before, after, sameScope);

/** Each row that is new or different, with the one that had its match. That includes routes that others hide for now. */
export function* alteredRows(comparison: Comparison): Generator<Altered> {
  for (const site of sitesOf(comparison)) yield* rowsAt(site, comparison);
}

/** Likewise, but with each route that took its requests. So a route that takes those of a deleted one is among them. */
export function* alteredRequests(comparison: Comparison): Generator<Altered> {
  for (const site of sitesOf(comparison)) {
    const paired = new Set<EffectiveRoute>();
    for (const shift of shiftsAt(site, comparison)) {
      if (!shift.after) continue;
      paired.add(shift.after);
      yield { ...shift, after: shift.after };
    }
    for (const row of rowsAt(site, comparison)) if (!paired.has(row.after)) yield row;
  }
}

const isBelow = (target: string, root: string): boolean => `${splitPath(target)[0]}/`.startsWith(`${root}/`);

/** Paths with which a route may serve `root`: its own, the root's, and those that a rewrite or a pattern may join. */
function pathsThrough(route: Route, root: string): string[] {
  const match = matchOf(route);
  const [stem, lower] = [stemOf(match), root.toLowerCase()];
  const rewrites = Object.keys(route.route ?? {}).some((field) => /^(prefix|regex|path)_rewrite/.test(field));
  if (!rewrites && !stem.startsWith(lower) && !lower.startsWith(stem)) return [];
  const own = pathsFor(match);
  const [first = ""] = own;
  const joined = [`${first.replace(/\/$/, "")}${root}`, root + first, root + first.slice(first.lastIndexOf("/"))];
  return [root || "/", `${root}/x`, ...own, ...joined];
}

/** The routes that take requests for these paths or any below them, and those that rewrite a request into one for the same backend. */
export function* alteredBelow(paths: readonly string[], comparison: Comparison): Generator<Altered> {
  const { config, schema } = comparison.after;
  const backends = ({ action }: EffectiveRoute): string[] =>
    action.kind === "forward" ? backendsOf(action.targets, config).map(({ name }) => name) : [];
  for (const site of sitesOf(comparison)) {
    const [old, now] = sidesAt(site, comparison);
    const routes = [...new Set([...now.list, ...old.list])];
    const dodges = [{}, ...dodgesOf(routes.map(matchOf))];
    for (const root of paths.map((path) => path.replace(/\/+$/, ""))) {
      const requests = routes.flatMap((route) =>
        pathsThrough(route, root).flatMap((path) =>
          dodges.map((dodge) => requestFor(site.request, path, [dodge, matchOf(route)])),
        ),
      );
      const served = requests.flatMap((request) => {
        const after = now.rowOf(now.take(request));
        return after ? { request, after } : [];
      });
      const guarded = new Set(
        served.flatMap(({ request, after }) => (isBelow(request.path, root) ? backends(after) : [])),
      );
      const servesRoot = (route: EffectiveRoute | undefined, request: Request): route is EffectiveRoute => {
        if (!route || isBelow(request.path, root)) return route !== undefined;
        const sent = upstreamPath(route, headersSeen(request, request.path, route.scope.entry, schema)) ?? "";
        return isBelow(sent, root) && backends(route).some((name) => guarded.has(name));
      };
      for (const { request, after } of served) {
        if (!servesRoot(after, request)) continue;
        const earlier = old.rowOf(old.take(request));
        const before = servesRoot(earlier, request) ? earlier : undefined;
        if (before !== after) yield { site, match: after.match, before, after, example: () => request };
      }
    }
  }
}
