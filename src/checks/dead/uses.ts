import { objectAt, type JsonList, type JsonObject } from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import { weightedClustersOf } from "../../traffic/table/actions.js";
import { filterOn } from "../../traffic/table/filters.js";
import type { RunningFilter } from "../../traffic/table/types.js";
import { hostsOf, routesOf, type Filter, type Route } from "../../traffic/walk.js";
import type { View } from "./write.js";

/** By the name of a filter, the routes that have config for it. */
const overridingRoutes = memoised((routes: JsonList): ReadonlyMap<string, readonly Route[]> => {
  const byFilter = new Map<string, Route[]>();
  for (const route of routes as readonly Route[]) {
    const holders = route.route?.weighted_clusters ? [route, ...weightedClustersOf(route.route)] : [route];
    const names = holders.flatMap((holder) => Object.keys(objectAt(holder, "typed_per_filter_config") ?? {}));
    for (const name of new Set(names)) {
      const known = byFilter.get(name);
      if (known) known.push(route);
      else byFilter.set(name, [route]);
    }
  }
  return byFilter;
});

/** Whether the table's routes are all in it, and there are some. Nothing is called dead for want of any route. */
export const hasKnownRoutes = (table: JsonObject | undefined): table is JsonObject =>
  !table?.vhds &&
  hostsOf(table).some((host) => routesOf(host).length > 0) &&
  !hostsOf(table).some((host) => host.matcher);

/** Whether the filter runs on some route in a way that passes `test`. The routes that override nothing count as one. */
export function runsOnSomeRoute(
  node: Filter,
  table: JsonObject,
  { schema, budget }: View,
  test: (filter: RunningFilter) => boolean,
): boolean {
  const passes = (...holders: JsonObject[]): boolean => {
    budget.spend(4);
    const filter = filterOn(node, [...holders, table], schema);
    return filter !== undefined && test(filter);
  };
  return hostsOf(table).some((host) => {
    const routes = routesOf(host);
    const overriding = overridingRoutes(routes).get(node.name ?? "") ?? [];
    if (overriding.length < routes.length && passes(host)) return true;
    return overriding.some((route) => {
      const clusters = weightedClustersOf(route.route);
      return clusters.length > 0 ? clusters.some((cluster) => passes(cluster, route, host)) : passes(route, host);
    });
  });
}
