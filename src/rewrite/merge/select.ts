import { objectAt, objectsAt, stringAt, stringsAt, type JsonObject, type Path } from "../../lib/json.js";
import { locate, quote } from "../../patch/jsonpath/index.js";
import type { ResourceType } from "../../xds/resource.js";
import { named } from "../pointer.js";
import {
  chainServes,
  chainsOf,
  declaredSections,
  listenerName,
  listenerServes,
  managerFilter,
  sectionNamed,
  trafficListeners,
  type Chain,
  type Section,
} from "../topology.js";
import type { Bench } from "../trial.js";
import { backendClusters, type Merge, type Selector } from "./parse.js";

/** Elements of one resource. The JSONPath states the selector, so it also matches elements that come later. */
export interface Selection {
  readonly type: ResourceType;
  readonly name: string;
  /** Absent for the resource itself. */
  readonly jsonPath?: string;
}

/** A selector with its short names filled in. */
interface Query extends Selector {
  readonly sections?: readonly Section[];
  readonly bench: Bench;
}

const source = "@.metadata.filter_metadata['envoy-gateway'].resources[0]";

const startsWith = (prefix: string): string => quote(`^${prefix.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")}`);

const where = (...tests: (string | false | undefined)[]): string =>
  tests.some(Boolean) ? `[?(${tests.filter(Boolean).join(" && ")})]` : "[*]";

export function matchesOf({ type, name, jsonPath }: Selection, { config, budget }: Bench): Path[] {
  const resource = config.first(type, name);
  if (!resource) return [];
  return jsonPath === undefined ? [[]] : locate(jsonPath, resource, budget);
}

/** A bare name is a listener of the target Gateway or, when Gateways are merged, of those in the policy's namespace. */
function sectionsFor(listener: string, namespace: string, bench: Bench): Section[] {
  if (listener.includes("/")) return [sectionNamed(listener, bench)];
  const declared = declaredSections(bench).filter(
    ({ id }) => id.startsWith(`${namespace}/`) && id.endsWith(`/${listener}`),
  );
  return declared.length > 0 ? declared : [{ id: `${bench.gateway}/${listener}` }];
}

function queryOf(select: Selector, namespace: string, bench: Bench): Query {
  const qualified = (name?: string): string | undefined =>
    !name || name.includes("/") ? name : `${namespace}/${name}`;
  const sections = select.listener === undefined ? undefined : sectionsFor(select.listener, namespace, bench);
  const hostname = select.hostname?.toLowerCase();
  return {
    ...select,
    hostname,
    httpRoute: qualified(select.httpRoute),
    policy: qualified(select.policy),
    sections,
    bench,
  };
}

function ownedBy({ id }: Section): string {
  const [namespace = "", name = "", section = ""] = id.split("/").slice(-3);
  return `${source}.namespace == ${quote(namespace)} && ${source}.name == ${quote(name)} && ${source}.sectionName == ${quote(section)}`;
}

const routePrefix = ({ httpRoute, rule = "" }: Query): string =>
  startsWith(`httproute/${httpRoute}/rule/${/^\d+$/.test(rule) ? `${rule}/` : ""}`);

const servingChains = ({ sections, bench }: Query): Chain[] =>
  trafficListeners(bench.config).flatMap((listener) =>
    chainsOf(listener, bench.config).filter(
      (chain) => sections?.some((one) => chainServes(chain, listener, one)) ?? true,
    ),
  );

/** Plain HTTP listeners share a route table, so there the virtual hosts of one are told by their metadata. */
function hostsOf({ routeTable, isDefault }: Chain, query: Query, ...tests: (string | undefined)[]): Selection[] {
  const name = stringAt(routeTable, "name");
  const byDomain = query.hostname && `@.domains[*] == ${quote(query.hostname)}`;
  const owners = isDefault && query.sections ? query.sections.map(ownedBy) : [undefined];
  if (name === undefined) return [];
  return owners.map((owner) => ({
    type: "RouteConfiguration",
    name,
    jsonPath: `$.virtual_hosts${where(owner, byDomain, ...tests)}`,
  }));
}

const hostsWithRoute = (chain: Chain, query: Query): Selection[] =>
  hostsOf(chain, query, query.httpRoute && `@.routes[*].name =~ ${routePrefix(query)}`);

function routesOf(chain: Chain, query: Query, forwardingOnly: boolean): Selection[] {
  const { httpRoute, rule } = query;
  const filter = where(
    httpRoute && `@.name =~ ${routePrefix(query)}`,
    rule && !/^\d+$/.test(rule) && `${source}.sectionName == ${quote(rule)}`,
    forwardingOnly && "@.route",
  );
  return hostsOf(chain, query).map((hosts) => ({ ...hosts, jsonPath: `${hosts.jsonPath}.routes${filter}` }));
}

function carriesTraffic(chain: Chain, query: Query): boolean {
  const { hostname, httpRoute, bench } = query;
  const serverNames = stringsAt(chain.node, "filter_chain_match", "server_names");
  if (!httpRoute && (!hostname || serverNames.includes(hostname))) return true;
  return hostsWithRoute(chain, query).some((hosts) => matchesOf(hosts, bench).length > 0);
}

const selectedChains = (query: Query): Chain[] => servingChains(query).filter((chain) => carriesTraffic(chain, query));

function listeners(query: Query): Selection[] {
  const { sections, hostname, httpRoute, bench } = query;
  const serves = (listener: JsonObject): boolean =>
    sections?.some((section) => listenerServes(listener, section, bench.config)) ?? true;
  const names =
    hostname || httpRoute
      ? selectedChains(query).map((chain) => chain.listener)
      : trafficListeners(bench.config).filter(serves).map(listenerName);
  return names.map((name) => ({ type: "Listener", name }));
}

function managers(query: Query, inside = ""): Selection[] {
  const isNarrowed = query.listener ?? query.hostname ?? query.httpRoute;
  return selectedChains(query).map(({ listener, node, isDefault }) => {
    const chain = isDefault
      ? "default_filter_chain"
      : `filter_chains${isNarrowed ? named(stringAt(node, "name") ?? "") : "[*]"}`;
    return {
      type: "Listener",
      name: listener,
      jsonPath: `$.${chain}.filters${named(managerFilter)}.typed_config${inside}`,
    };
  });
}

function clustersBehind(routes: Selection, bench: Bench): string[] {
  return matchesOf(routes, bench).flatMap((path) => {
    const action = objectAt(bench.config.first(routes.type, routes.name), ...path, "route");
    const weighted = objectsAt(action, "weighted_clusters", "clusters").map((cluster) => stringAt(cluster, "name"));
    return [stringAt(action, "cluster"), ...weighted].filter((name) => name !== undefined);
  });
}

function clusterNames(query: Query): string[] {
  const { cluster, backend, policy, bench } = query;
  if (cluster) return [cluster];
  if (!backend)
    return servingChains(query).flatMap((chain) =>
      routesOf(chain, query, true).flatMap((routes) => clustersBehind(routes, bench)),
    );
  return bench.config.names("Cluster").filter((name) => {
    const match = backendClusters[backend]?.exec(name);
    return match && (!policy || match[1] === policy);
  });
}

/** Envoy Gateway adds the name of its policy to that of a filter, after a slash. */
export const isFilterNamed = (filter: JsonObject, name: string): boolean =>
  `${stringAt(filter, "name")}/`.startsWith(`${name}/`);

const filtersNamed = (name: string): string =>
  `.http_filters[?(@.name == ${quote(name)} || @.name =~ ${startsWith(`${name}/`)})]`;

/** What a merge goes into, or what holds the list that an add goes into. */
function candidates({ scope, action, fragment }: Merge, query: Query): Selection[] {
  const overChains = (select: (chain: Chain) => Selection[]): Selection[] => servingChains(query).flatMap(select);
  switch (scope) {
    case "listener":
      return listeners(query);
    case "connectionManager":
    case "httpFilter":
      return managers(query, query.filter && filtersNamed(query.filter));
    case "virtualHost":
      if (action === "merge") return overChains((chain) => hostsWithRoute(chain, query));
      return overChains((chain) => hostsOf(chain, query).map(({ type, name }) => ({ type, name })));
    case "route":
      // Settings under `route` would turn a redirect or a direct response into a forward to nowhere.
      return overChains((chain) =>
        action === "add" ? hostsWithRoute(chain, query) : routesOf(chain, query, "route" in fragment),
      );
    case "cluster":
      return clusterNames(query)
        .sort()
        .map((name) => ({ type: "Cluster", name }));
  }
}

/** Each selection once: an HTTP/3 listener shares its twin's route tables. Some may match nothing. */
export function select(merge: Merge, namespace: string, bench: Bench): Selection[] {
  const all = candidates(merge, queryOf(merge.select, namespace, bench));
  return [...new Map(all.map((selection) => [JSON.stringify(selection), selection])).values()];
}
