import { equal, listAt, objectAt, stringAt, stringsAt, without, type JsonObject } from "../../lib/json.js";
import { memoised, PairMemo } from "../../lib/memo.js";
import { ownerOf } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";
import type { Snapshot } from "../../xds/snapshot.js";
import {
  hostsOf,
  httpFiltersOf,
  matchOf,
  routesOf,
  routeTableOf,
  type Filter,
  type Route,
  type VirtualHost,
} from "../walk.js";
import { actionOf, streamActionOf, weightedClustersOf } from "./actions.js";
import { entriesOf } from "./entries.js";
import { filterAcross, filterOn } from "./filters.js";
import { routeNamedBy } from "./owners.js";
import { protectionBy } from "./protections.js";
import type { EffectiveRoute, Entry, RunningFilter, Scope } from "./types.js";

const filterNodesOf = memoised(({ manager }: Entry): readonly Filter[] =>
  manager ? httpFiltersOf(manager).map(({ node }) => node) : [],
);

/** Those that run on a request that has no route, and on a route that nothing overrides. */
export const defaultFiltersOf = memoised((entry: Entry, schema: Schema): readonly RunningFilter[] =>
  filterNodesOf(entry).flatMap((node) => filterOn(node, [], schema) ?? []),
);

const overrides = (holder: JsonObject, filter: Filter): boolean =>
  objectAt(holder, "typed_per_filter_config", stringAt(filter, "name") ?? "") !== undefined;

/** `inherited` with the filters that `holders` override resolved again. The others stay the same objects. */
function overridden(
  entry: Entry,
  inherited: readonly RunningFilter[],
  holders: readonly JsonObject[],
  resolve: (node: Filter) => RunningFilter | undefined,
): readonly RunningFilter[] {
  if (!holders.some((holder) => holder.typed_per_filter_config)) return inherited;
  const kept = new Map(inherited.map((filter) => [filter.node, filter]));
  return filterNodesOf(entry).flatMap(
    (node) => (holders.some((holder) => overrides(holder, node)) ? resolve(node) : kept.get(node)) ?? [],
  );
}

const tableSettings = memoised((table: JsonObject) => without(table, "virtual_hosts"));
const hostSettings = memoised((host: VirtualHost) => without(host, "routes"));

/** By the host's list of domains, which an edit of its routes keeps. */
const lastScopes = new PairMemo<Entry, object, Scope>();

export function scopeOf(entry: Entry, tableNode: JsonObject, hostNode: VirtualHost, schema: Schema): Scope {
  const [table, host, domains] = [tableSettings(tableNode), hostSettings(hostNode), listAt(hostNode, "domains")];
  const last = lastScopes.get(entry, domains);
  if (last && equal(last.host, host) && equal(last.table, table)) return last;
  const holders = [host, table];
  const filters = overridden(entry, defaultFiltersOf(entry, schema), holders, (node) =>
    filterOn(node, holders, schema),
  );
  return lastScopes.set(entry, domains, { entry, table, host, domains: stringsAt(domains), filters });
}

const rows = new PairMemo<Scope, Route, EffectiveRoute>();

export function effectiveRoute(scope: Scope, node: Route, schema: Schema): EffectiveRoute {
  const known = rows.get(scope, node);
  if (known) return known;
  const { entry, host, table } = scope;
  const clusters = weightedClustersOf(node.route);
  const holders = [node, host, table];
  const filters = overridden(entry, scope.filters, [node, ...clusters], (filter) =>
    clusters.length > 0 ? filterAcross(filter, clusters, holders, schema) : filterOn(filter, holders, schema),
  );
  return rows.set(scope, node, {
    scope,
    node,
    name: stringAt(node, "name"),
    match: matchOf(node),
    owner: ownerOf(node) ?? routeNamedBy(stringAt(node, "name")),
    action: actionOf(node),
    filters,
    protections: [...entry.protections, ...filters.flatMap((filter) => protectionBy(filter, node, host) ?? [])],
  });
}

/** The one row of an entry without HTTP. */
export const streamRoute = memoised((entry: Entry): EffectiveRoute => {
  const action = streamActionOf(entry.proxy);
  const name = stringAt(entry.chain?.node, "name");
  return {
    scope: { entry, table: {}, host: {}, domains: entry.serverNames, filters: [] },
    node: {},
    name,
    match: {},
    owner: routeNamedBy(name) ?? (action.kind === "forward" ? routeNamedBy(action.targets[0]?.cluster) : undefined),
    action,
    filters: [],
    protections: entry.protections,
  };
});

/** In the order in which Envoy tries them, host by host. */
export function routesAt(entry: Entry, config: Snapshot, schema: Schema): EffectiveRoute[] {
  if (!entry.manager) return [streamRoute(entry)];
  const table = routeTableOf(entry.manager, config) ?? {};
  return hostsOf(table).flatMap((host) => {
    const scope = scopeOf(entry, table, host, schema);
    return routesOf(host).map((node) => effectiveRoute(scope, node, schema));
  });
}

/** The whole table. A route has a row for each entry that leads to it. */
export const effectiveRoutes = (config: Snapshot, schema: Schema): EffectiveRoute[] =>
  entriesOf(config, schema).flatMap((entry) => routesAt(entry, config, schema));
