import { objectAt, stringAt, without, type JsonObject } from "../../../lib/json.js";
import { clip, quoted } from "../../../lib/text.js";
import type { Scope, Selector } from "../../../rewrite/merge/parse.js";
import { managerFilter, routerFilter } from "../../../traffic/walk.js";
import { NoEquivalent, type ConfigPatch } from "./patch.js";
import {
  clusterSelectors,
  hostSelectors,
  listenerSelectors,
  managerSelectors,
  routeSelector,
  tableSelectors,
} from "./selectors.js";

/* What each `applyTo` and operation does is in Istio's pilot/pkg/networking/core/envoyfilter. */

const each = (scope: Scope, selectors: readonly Selector[], rest: JsonObject): JsonObject[] =>
  selectors.map((select) => ({ scope, ...(Object.keys(select).length > 0 && { select }), ...rest }));

const oldNames = new Map([
  ["envoy.router", routerFilter],
  ["envoy.http_connection_manager", managerFilter],
]);

function filterAt({ match }: ConfigPatch, field: string): string | undefined {
  const name = match.text(`listener.filterChain.${field}.name`);
  if (name?.startsWith("istio")) throw new NoEquivalent(`${quoted(name)} is a filter of Istio's own`);
  return oldNames.get(name ?? "") ?? name;
}

const configOf = (filter: JsonObject): JsonObject | undefined =>
  objectAt(filter, "typed_config") ?? objectAt(filter, "typedConfig");

/** The config that a patch merges into a filter. Istio reads nothing else of the value but a new name. */
function filterConfig({ value }: ConfigPatch, filter: string): JsonObject {
  const [name = filter, config] = [stringAt(value, "name"), configOf(value)];
  if ((oldNames.get(name) ?? name) !== filter) throw new NoEquivalent("it renames the filter, which a merge cannot");
  if (!config) throw new NoEquivalent("its value has no typed_config");
  return config;
}

function mergeIntoManager(patch: ConfigPatch): JsonObject[] {
  const isManager = stringAt(configOf(patch.value), "@type")?.endsWith(".HttpConnectionManager");
  if ((filterAt(patch, "filter") ?? (isManager && managerFilter)) !== managerFilter)
    throw new NoEquivalent("of the network filters, a merge reaches only the HTTP connection manager");
  const merge = without(filterConfig(patch, managerFilter), "@type");
  return each("connectionManager", managerSelectors(patch), { merge });
}

/** The HTTP filter that a patch is placed by or merged into. */
function anchorOf(patch: ConfigPatch): string | undefined {
  if ((filterAt(patch, "filter") ?? managerFilter) !== managerFilter)
    throw new NoEquivalent("it matches a network filter that has no HTTP filters");
  return filterAt(patch, "filter.subFilter");
}

const addFilter = (patch: ConfigPatch, place: JsonObject): JsonObject[] =>
  each("httpFilter", managerSelectors(patch), { ...place, add: patch.value });

function mergeIntoFilter(patch: ConfigPatch): JsonObject[] {
  const filter = anchorOf(patch);
  if (!filter) throw new NoEquivalent("it names no subFilter, and a merge goes into one filter");
  const selectors = managerSelectors(patch).map((select) => ({ ...select, filter }));
  return each("httpFilter", selectors, { merge: { typed_config: filterConfig(patch, filter) } });
}

function mergeIntoRoutes(patch: ConfigPatch): JsonObject[] {
  const action = patch.match.text("routeConfiguration.vhost.route.action") ?? "ANY";
  // A fragment with `route` passes over redirects and direct responses.
  if (action !== "ANY" && action !== "ROUTE")
    throw new NoEquivalent(`a merge cannot select the action ${clip(action)}`);
  const merge = action === "ROUTE" ? { route: {}, ...patch.value } : patch.value;
  const route = routeSelector(patch);
  return each(
    "route",
    hostSelectors(patch).map((hosts) => ({ ...hosts, ...route })),
    { merge },
  );
}

function addRouteFirst(patch: ConfigPatch): JsonObject[] {
  const action = patch.match.text("routeConfiguration.vhost.route.action") ?? "ANY";
  if (action !== "ANY" || patch.match.text("routeConfiguration.vhost.route.name"))
    throw new NoEquivalent("a merge adds a route only at the start of a virtual host, whatever routes that has");
  return each("route", hostSelectors(patch), { add: patch.value });
}

const appendTo = (list: string) => (patch: ConfigPatch) =>
  each("listener", listenerSelectors(patch), { merge: { [list]: [patch.value] } });

/** By `applyTo` and operation, in the order in which Istio applies them. */
const translations: readonly (readonly [string, readonly string[], (patch: ConfigPatch) => JsonObject[]])[] = [
  ["CLUSTER", ["MERGE"], (patch) => each("cluster", clusterSelectors(patch), { merge: patch.value })],
  ["LISTENER", ["MERGE"], (patch) => each("listener", listenerSelectors(patch), { merge: patch.value })],
  ["LISTENER_FILTER", ["ADD"], appendTo("listener_filters")],
  ["NETWORK_FILTER", ["MERGE"], mergeIntoManager],
  ["HTTP_FILTER", ["INSERT_FIRST", "INSERT_BEFORE", "INSERT_AFTER", "ADD"], insertFilter],
  ["HTTP_FILTER", ["MERGE"], mergeIntoFilter],
  ["FILTER_CHAIN", ["ADD"], appendTo("filter_chains")],
  [
    "ROUTE_CONFIGURATION",
    ["MERGE"],
    (patch) => each("routeConfiguration", tableSelectors(patch), { merge: patch.value }),
  ],
  ["VIRTUAL_HOST", ["MERGE"], (patch) => each("virtualHost", hostSelectors(patch), { merge: patch.value })],
  ["HTTP_ROUTE", ["MERGE"], mergeIntoRoutes],
  ["HTTP_ROUTE", ["INSERT_FIRST", "INSERT_BEFORE"], addRouteFirst],
  ["VIRTUAL_HOST", ["ADD"], (patch) => each("virtualHost", tableSelectors(patch), { add: patch.value })],
  ["LISTENER", ["ADD"], (patch) => each("listener", [{}], { add: patch.value })],
  ["CLUSTER", ["ADD"], (patch) => each("cluster", [{}], { add: patch.value })],
];

function insertFilter(patch: ConfigPatch): JsonObject[] {
  const [anchor, { operation }] = [anchorOf(patch), patch];
  if (operation === "INSERT_BEFORE" && anchor) return addFilter(patch, { before: anchor });
  if (operation === "INSERT_AFTER" && anchor) return addFilter(patch, { after: anchor });
  if (operation === "INSERT_FIRST" || operation === "INSERT_BEFORE") return addFilter(patch, { first: true });
  patch.note("the filter goes before the router, as Envoy refuses one after it");
  return addFilter(patch, { before: routerFilter });
}

/** Istio passes over the parts of a match that lie below what a patch edits, and its own examples have them. */
const unheeded: Readonly<Record<string, readonly string[]>> = {
  "LISTENER ADD": ["listener"],
  LISTENER: ["listener.filterChain", "listener.listenerFilter"],
  LISTENER_FILTER: ["listener.filterChain", "listener.listenerFilter"],
  FILTER_CHAIN: ["listener.filterChain"],
  NETWORK_FILTER: ["listener.filterChain.filter.subFilter"],
  ROUTE_CONFIGURATION: ["routeConfiguration.vhost"],
  "VIRTUAL_HOST ADD": ["routeConfiguration.vhost"],
  VIRTUAL_HOST: ["routeConfiguration.vhost.route"],
  "CLUSTER ADD": ["cluster"],
};

const instead: Readonly<Record<string, string>> = {
  BOOTSTRAP: "use spec.bootstrap of an EnvoyProxy",
  EXTENSION_CONFIG: "put the config in the filter's typed_config, or use an EnvoyExtensionPolicy",
  FILTER_CHAIN: "use a ClientTrafficPolicy for TLS settings, or write a JSON patch",
  LISTENER_FILTER: "use a ClientTrafficPolicy for the PROXY protocol, or write a JSON patch",
};

/** The merges for one patch, and their turn among the others. Throws NoEquivalent. */
export function mergesFor(applyTo: string, patch: ConfigPatch): { turn: number; merges: JsonObject[] } {
  const turn = translations.findIndex(
    ([target, operations]) => target === applyTo && operations.includes(patch.operation),
  );
  const merges = translations[turn]?.[2](patch);
  if (!merges) {
    const advice = Object.hasOwn(instead, applyTo) ? instead[applyTo] : "write a JSON patch";
    throw new NoEquivalent(`no merge does ${clip(patch.operation)} on ${clip(applyTo)}: ${advice}`);
  }
  patch.match.refuseUnread(unheeded[`${applyTo} ${patch.operation}`] ?? unheeded[applyTo]);
  return { turn, merges };
}
