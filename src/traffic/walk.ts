import {
  isObject,
  listAt,
  numberAt,
  objectAt,
  stringAt,
  type Json,
  type JsonList,
  type JsonObject,
  type Path,
} from "../lib/json.js";
import { eachFreshItem } from "../lib/lists.js";
import { memoised } from "../lib/memo.js";
import { resolve, type Address, type Item } from "../xds/address.js";
import { isReadinessListener } from "../xds/names.js";
import { payloadType } from "../xds/payload.js";
import { resourceName } from "../xds/resource.js";
import type { Snapshot } from "../xds/snapshot.js";

/*
 * The way from a listener to a route: listener → filter chain → connection manager and its HTTP filters → route table →
 * virtual host → route. Config must be in normal form (xds/normalise.ts), which is what makes these types true.
 *
 * Chains and filters are few, so each comes wrapped with its path. Hosts and routes can be tens of thousands, so
 * `hostsOf` and `routesOf` return the config's own lists, which cost nothing and can key a memo.
 */

export const managerFilter = "envoy.filters.network.http_connection_manager";
export const managerType = "envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager";
export const httpFilterType = "envoy.extensions.filters.network.http_connection_manager.v3.HttpFilter";
export const routerFilter = "envoy.filters.http.router";
export const routerType = "envoy.extensions.filters.http.router.v3.Router";

type Named = JsonObject & { readonly name?: string };

/** By the name of a filter. */
type PerFilterConfig = Readonly<Record<string, JsonObject>>;

export type FilterChain = Named & {
  readonly filter_chain_match?: JsonObject & { readonly server_names?: readonly string[] };
  readonly transport_socket?: JsonObject;
};

/** A network filter or an HTTP filter. */
export type Filter = Named & { readonly typed_config?: JsonObject; readonly disabled?: boolean };

export type VirtualHost = Named & {
  readonly domains?: readonly string[];
  readonly typed_per_filter_config?: PerFilterConfig;
};

export type RouteAction = JsonObject & {
  readonly cluster?: string;
  readonly weighted_clusters?: JsonObject & { readonly clusters?: readonly Named[] };
};

export type Route = Named & {
  readonly match?: JsonObject;
  readonly route?: RouteAction;
  readonly redirect?: JsonObject;
  readonly direct_response?: JsonObject;
  readonly typed_per_filter_config?: PerFilterConfig;
};

/** A node, with the path to it from its listener or route table. */
export interface Located<Node extends JsonObject> {
  readonly node: Node;
  readonly path: Path;
}

export interface Chain extends Located<FilterChain> {
  /** The `default_filter_chain`, in which Envoy Gateway serves plain HTTP. */
  readonly isDefault: boolean;
}

/** The config of an HTTP connection manager. */
export interface Manager extends Located<JsonObject> {
  readonly listener: JsonObject;
  readonly chain: Chain;
  /** The filter's `typed_config`. It is `node` itself, but for a TypedStruct, whose value is as its author wrote it. */
  readonly typedConfig: JsonObject;
}

export interface HostedRoute extends Located<Route> {
  readonly host: VirtualHost;
}

/** A dump keeps what does not fit the schema, so an item may be no message. */
const asMessages = memoised((list: JsonList) =>
  list.every(isObject) ? list : list.map((item) => (isObject(item) ? item : {})),
);

const itemsAt = <Node extends JsonObject>(holder: Json | undefined, field: string): readonly Node[] =>
  asMessages(listAt(holder, field)) as readonly Node[];

const locateItems = <Node extends JsonObject>({ node, path }: Located<JsonObject>, field: string): Located<Node>[] =>
  itemsAt<Node>(node, field).map((item, index) => ({ node: item, path: [...path, field, index] }));

export const listenerName = (listener: JsonObject): string => resourceName("Listener", listener);

/** All but the listener for the kubelet's probe, in the order of their names. */
export const trafficListenerNames = (config: Snapshot): string[] =>
  config
    .names("Listener")
    .filter((name) => !isReadinessListener(name))
    .sort();

export const boundPort = (listener: Json | undefined): number | undefined =>
  numberAt(listener, "address", "socket_address", "port_value");

export const isUdpListener = (listener: JsonObject): boolean =>
  stringAt(listener, "address", "socket_address", "protocol") === "UDP";

/** The default chain comes first. */
export function chainsOf(listener: Json | undefined): Chain[] {
  const fallback = objectAt(listener, "default_filter_chain");
  const matched = itemsAt<FilterChain>(listener, "filter_chains").map((node, index) => ({
    node,
    path: ["filter_chains", index],
    isDefault: false,
  }));
  return fallback ? [{ node: fallback, path: ["default_filter_chain"], isDefault: true }, ...matched] : matched;
}

/** The chain that a path in the listener leads into. */
export const chainAt = (listener: Json | undefined, path: Path): Chain | undefined =>
  chainsOf(listener).find((chain) => chain.path.every((key, depth) => key === path[depth]));

export const networkFiltersOf = (chain: Chain): Located<Filter>[] => locateItems(chain, "filters");

/** Envoy tells a filter by the type of its config, whatever its name. Other filters may precede a manager. */
export const managersOf = (listener: JsonObject): Manager[] =>
  chainsOf(listener).flatMap((chain) =>
    networkFiltersOf(chain).flatMap(({ node: { typed_config: typedConfig }, path }) => {
      if (!typedConfig || payloadType(typedConfig) !== managerType) return [];
      const wrapped = objectAt(typedConfig, "value");
      const configPath = [...path, "typed_config", ...(wrapped ? ["value"] : [])];
      return { listener, chain, typedConfig, node: wrapped ?? typedConfig, path: configPath };
    }),
  );

/** In the order in which they see a request. */
export const httpFiltersOf = (manager: Located<JsonObject>): Located<Filter>[] => locateItems(manager, "http_filters");

export const isRouter = (filter: Json | undefined): boolean =>
  stringAt(filter, "name") === routerFilter || payloadType(objectAt(filter, "typed_config")) === routerType;

/** Absent for a manager that holds its own table, or uses scoped routes. */
export const routeTableName = ({ node }: Manager): string | undefined => stringAt(node, "rds", "route_config_name");

/** The table that Envoy routes by: the manager's own, or the one that it names. */
export function routeTableOf(manager: Manager, config: Snapshot): JsonObject | undefined {
  const name = routeTableName(manager);
  return name === undefined ? objectAt(manager.node, "route_config") : config.get("RouteConfiguration", name);
}

export const hostsOf = (table: Json | undefined): readonly VirtualHost[] => itemsAt(table, "virtual_hosts");

export const routesOf = (host: Json | undefined): readonly Route[] => itemsAt(host, "routes");

const noMatch: JsonObject = {};

export const matchOf = (route: Json | undefined): JsonObject => objectAt(route, "match") ?? noMatch;

export const hostPath = (host: number): Path => ["virtual_hosts", host];

export const routePath = (host: number, route: number): Path => ["virtual_hosts", host, "routes", route];

/** The virtual host and the route that an address in a route table lies in. */
export function elementsAt([hosts, host, routes, route]: Address): { host?: Item; route?: Item } {
  if (hosts !== "virtual_hosts" || typeof host !== "object") return {};
  return routes === "routes" && typeof route === "object" ? { host, route } : { host };
}

export const hostIn = (config: Snapshot, table: string, host: Item): VirtualHost | undefined =>
  objectAt(resolve(config.get("RouteConfiguration", table), ["virtual_hosts", host]));

export const routeIn = (host: VirtualHost | undefined, route: Item): Route | undefined =>
  objectAt(resolve(host, ["routes", route]));

/** Every route of a table, in order. */
export function* walkRoutes(table: Json | undefined): Generator<HostedRoute> {
  for (const [hostIndex, host] of hostsOf(table).entries())
    for (const [index, node] of routesOf(host).entries()) yield { node, host, path: routePath(hostIndex, index) };
}

/** Visits the routes that `table` does not share with `previous`, without entering a host that the two share. */
export function eachChangedRoute(
  table: JsonObject,
  previous: JsonObject | undefined,
  visit: (route: HostedRoute) => void,
): void {
  eachFreshItem(hostsOf(table), hostsOf(previous), (host, hostIndex, oldHost) =>
    eachFreshItem(routesOf(host), routesOf(oldHost), (node, index) =>
      visit({ node: node as Route, host: host as VirtualHost, path: routePath(hostIndex, index) }),
    ),
  );
}

/** The clusters that a route forwards to. Mirrors are not among them. */
export function clustersOf(route: Json | undefined): string[] {
  const action: RouteAction | undefined = objectAt(route, "route");
  const weighted = action?.weighted_clusters?.clusters?.map(({ name }) => name) ?? [];
  return [action?.cluster, ...weighted].filter((name) => name !== undefined);
}
