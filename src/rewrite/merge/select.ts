import { parseQualifiedName } from "../../kube/object.js";
import { objectAt, type JsonObject, type Path } from "../../lib/json.js";
import { dialectOf, locate, quote } from "../../patch/jsonpath/index.js";
import { declaredSections, listenerServes, managerServes, sectionNamed, type Section } from "../../traffic/sections.js";
import {
  clustersOf,
  listenerName,
  managerFilter,
  managersOf,
  routeTableName,
  type Manager,
} from "../../traffic/walk.js";
import { parseClusterName, parseSectionName, parseSource, rulePrefix } from "../../xds/names.js";
import type { ResourceType } from "../../xds/resource.js";
import { named } from "../pointer.js";
import { ownRoutesPattern } from "../ties.js";
import { trafficListeners, type Bench } from "../trial.js";
import type { Merge, Selector } from "./parse.js";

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
  /** Without an HTTPRoute, it stands for the routes of the policy's namespace. */
  readonly confined?: boolean;
  readonly bench: Bench;
}

const source = "@.metadata.filter_metadata['envoy-gateway'].resources[0]";

const startsWith = (prefix: string): string => quote(`^${prefix.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")}`);

const where = (...tests: (string | false | undefined)[]): string =>
  tests.some(Boolean) ? `[?(${tests.filter(Boolean).join(" && ")})]` : "[*]";

export function matchesOf({ type, name, jsonPath }: Selection, { cluster, config, budget }: Bench): Path[] {
  const resource = config.first(type, name);
  if (!resource) return [];
  return jsonPath === undefined ? [[]] : locate(jsonPath, resource, dialectOf(cluster.schema), budget);
}

/** A bare name is a listener of the target Gateway or, when Gateways are merged, of those in the policy's namespace. */
function sectionsFor(listener: string, namespace: string, bench: Bench): Section[] {
  if (listener.includes("/")) return [sectionNamed(listener, bench.gateway, bench.cluster)];
  const declared = declaredSections(bench.gateway, bench.cluster).filter(({ id }) => {
    const parsed = parseSectionName(id);
    return parsed?.gateway.namespace === namespace && parsed.section === listener;
  });
  return declared.length > 0 ? declared : [{ id: `${bench.gateway}/${listener}` }];
}

function queryOf({ select, confined }: Merge, namespace: string, bench: Bench): Query {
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
    confined,
    bench,
  };
}

function ownedBy({ id }: Section): string {
  const { gateway, listenerSet, section = "" } = parseSectionName(id) ?? {};
  const { namespace = "", name = "" } = listenerSet ?? gateway ?? {};
  return `${source}.namespace == ${quote(namespace)} && ${source}.name == ${quote(name)} && ${source}.sectionName == ${quote(section)}`;
}

function routePrefix({ httpRoute, rule = "", confined, bench }: Query): string | undefined {
  if (!httpRoute) return confined ? quote(ownRoutesPattern(bench.namespace)) : undefined;
  const { namespace = "", name } = parseQualifiedName(httpRoute);
  const route = { kind: "HTTPRoute", namespace, name };
  return startsWith(rulePrefix(route, /^\d+$/.test(rule) ? rule : undefined));
}

const servingManagers = ({ sections, bench }: Query): Manager[] =>
  trafficListeners(bench)
    .flatMap(managersOf)
    .filter((manager) => sections?.some((section) => managerServes(manager, section, bench.config)) ?? true);

/** Plain HTTP listeners share a route table, so there the virtual hosts of one are told by their metadata. */
function selectHosts(manager: Manager, query: Query, ...tests: (string | undefined)[]): Selection[] {
  const name = routeTableName(manager);
  const byDomain = query.hostname && `@.domains[*] == ${quote(query.hostname)}`;
  const owners = manager.chain.isDefault && query.sections ? query.sections.map(ownedBy) : [undefined];
  if (name === undefined) return [];
  return owners.map((owner) => ({
    type: "RouteConfiguration",
    name,
    jsonPath: `$.virtual_hosts${where(owner, byDomain, ...tests)}`,
  }));
}

const hostsWithRoute = (manager: Manager, query: Query): Selection[] =>
  selectHosts(manager, query, routePrefix(query) && `@.routes[*].name =~ ${routePrefix(query)}`);

function selectRoutes(manager: Manager, query: Query, forwardingOnly: boolean): Selection[] {
  const { rule } = query;
  const filter = where(
    routePrefix(query) && `@.name =~ ${routePrefix(query)}`,
    rule && !/^\d+$/.test(rule) && `${source}.sectionName == ${quote(rule)}`,
    forwardingOnly && "@.route",
  );
  return selectHosts(manager, query).map((hosts) => ({ ...hosts, jsonPath: `${hosts.jsonPath}.routes${filter}` }));
}

function carriesTraffic(manager: Manager, query: Query): boolean {
  const { hostname, httpRoute, bench } = query;
  const serverNames = manager.chain.node.filter_chain_match?.server_names ?? [];
  if (!httpRoute && (!hostname || serverNames.includes(hostname))) return true;
  return hostsWithRoute(manager, query).some((hosts) => matchesOf(hosts, bench).length > 0);
}

const selectedManagers = (query: Query): Manager[] =>
  servingManagers(query).filter((manager) => carriesTraffic(manager, query));

function listeners(query: Query): Selection[] {
  const { sections, hostname, httpRoute, bench } = query;
  const serves = (listener: JsonObject): boolean =>
    sections?.some((section) => listenerServes(listener, section, bench.config)) ?? true;
  const names =
    hostname || httpRoute
      ? selectedManagers(query).map((manager) => listenerName(manager.listener))
      : trafficListeners(bench).filter(serves).map(listenerName);
  return names.map((name) => ({ type: "Listener", name }));
}

function managers(query: Query, inside = ""): Selection[] {
  const isNarrowed = query.listener ?? query.hostname ?? query.httpRoute;
  return selectedManagers(query).map(({ listener, chain: { node, isDefault } }) => {
    const chain = isDefault ? "default_filter_chain" : `filter_chains${isNarrowed ? named(node.name ?? "") : "[*]"}`;
    return {
      type: "Listener",
      name: listenerName(listener),
      jsonPath: `$.${chain}.filters${named(managerFilter)}.typed_config${inside}`,
    };
  });
}

function clustersBehind(routes: Selection, bench: Bench): string[] {
  const table = bench.config.first(routes.type, routes.name);
  return matchesOf(routes, bench).flatMap((path) => clustersOf(objectAt(table, ...path)));
}

function servesBackend(cluster: string, { backend, policy }: Query): boolean {
  const made = parseClusterName(cluster);
  if (made?.for !== "policy") return made?.for === backend && !policy;
  const { feature, namespace, name } = made.policy;
  return feature === backend?.toLowerCase() && (!policy || policy === `${namespace}/${name}`);
}

function clusterNames(query: Query): string[] {
  const { cluster, backend, bench } = query;
  if (cluster) return [cluster];
  if (!backend)
    return servingManagers(query).flatMap((manager) =>
      selectRoutes(manager, query, true).flatMap((routes) => clustersBehind(routes, bench)),
    );
  return bench.config
    .names("Cluster")
    .filter(
      (name) => servesBackend(name, query) && (!query.confined || parseSource(name)?.namespace === bench.namespace),
    );
}

/** The JSONPath form of `isFilterNamed`. */
const filtersNamed = (name: string): string =>
  `.http_filters[?(@.name == ${quote(name)} || @.name =~ ${startsWith(`${name}/`)})]`;

/** What a merge goes into, or what holds the list that an add goes into. */
function candidates({ scope, action, fragment }: Merge, query: Query): Selection[] {
  const overManagers = (select: (manager: Manager) => Selection[]): Selection[] =>
    servingManagers(query).flatMap(select);
  switch (scope) {
    case "listener":
      return listeners(query);
    case "connectionManager":
    case "httpFilter":
      return managers(query, query.filter && filtersNamed(query.filter));
    case "routeConfiguration":
    case "virtualHost":
      if (scope === "virtualHost" && action === "merge")
        return overManagers((manager) => hostsWithRoute(manager, query));
      return overManagers((manager) => selectHosts(manager, query).map(({ type, name }) => ({ type, name })));
    case "route":
      // Settings under `route` would turn a redirect or a direct response into a forward to nowhere.
      return overManagers((manager) =>
        action === "add" ? hostsWithRoute(manager, query) : selectRoutes(manager, query, "route" in fragment),
      );
    case "cluster":
      return clusterNames(query)
        .sort()
        .map((name) => ({ type: "Cluster", name }));
  }
}

/** Each selection once: an HTTP/3 listener shares its TCP counterpart's route tables. Some may match nothing. */
export function select(merge: Merge, namespace: string, bench: Bench): Selection[] {
  const all = candidates(merge, queryOf(merge, namespace, bench));
  return [...new Map(all.map((selection) => [JSON.stringify(selection), selection])).values()];
}
