import {
  canonicalText,
  child,
  numberAt,
  objectAt,
  objectsAt,
  stringAt,
  valueAt,
  type Json,
  type JsonObject,
} from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import { clustersOf, hostsOf, routesOf, type Route } from "../../traffic/walk.js";
import { parseFilterName } from "../../xds/names.js";
import { ownerOf } from "../../xds/resource.js";
import type { Snapshot } from "../../xds/snapshot.js";

/* What stands between a request and a backend, so that traffic is never steered round it. */

/** Filters that guard nothing. Any other may. */
export const harmlessFamilies =
  "buffer compressor cors decompressor fault grpc_stats grpc_web header_mutation stateful_session".split(" ");

export const filterProtection = (filter: string, config: Json | undefined): string =>
  `${filter} ${canonicalText(config)}`;

export const redirectsToHttps = (route: Json | undefined): boolean =>
  valueAt(route, "redirect", "https_redirect") === true || stringAt(route, "redirect", "scheme_redirect") === "https";

export function protectionsOf(route: Json | undefined): string[] {
  const filters = Object.entries(objectAt(route, "typed_per_filter_config") ?? {});
  return [
    ...filters.flatMap(([filter, config]) =>
      harmlessFamilies.includes(parseFilterName(filter).family) ? [] : filterProtection(filter, config),
    ),
    ...objectsAt(route, "route", "rate_limits").map(canonicalText),
    ...(redirectsToHttps(route) ? ["https"] : []),
    // Envoy Gateway answers 500 in place of a route whose SecurityPolicy is invalid.
    ...((numberAt(route, "direct_response", "status") ?? 0) >= 400 ? ["refusal"] : []),
  ];
}

export const forwards = (route: Json | undefined): boolean => child(route, "route") !== undefined;

export function hasAll(route: Json | undefined, protections: ReadonlySet<string>): boolean {
  const own = new Set(protectionsOf(route));
  return protections.size <= own.size && [...protections].every((protection) => own.has(protection));
}

export interface HostProtections {
  /** Those of any of its routes. */
  readonly all: ReadonlySet<string>;
  /** Every route that forwards has them all, so it does not matter which one a request takes. */
  readonly uniform: boolean;
}

export const hostProtections = memoised((host: JsonObject): HostProtections => {
  const routes = routesOf(host);
  const all = new Set(routes.flatMap(protectionsOf));
  return { all, uniform: routes.every((route) => !forwards(route) || hasAll(route, all)) };
});

export const hasRateLimits = memoised((host: JsonObject): boolean => {
  const has = (element: JsonObject): boolean =>
    (child(element, "rate_limits") ?? valueAt(element, "route", "rate_limits")) !== undefined ||
    Object.keys(objectAt(element, "typed_per_filter_config") ?? {}).some((filter) =>
      parseFilterName(filter).family.endsWith("ratelimit"),
    );
  return [host, ...routesOf(host)].some(has);
});

const routesByCluster = memoised((table: JsonObject): ReadonlyMap<string, readonly Route[]> => {
  const index = new Map<string, Route[]>();
  for (const route of hostsOf(table).flatMap(routesOf))
    for (const name of clustersOf(route)) if (!index.get(name)?.push(route)) index.set(name, [route]);
  return index;
});

/** The routes that forward to a cluster. */
export const routesTo = (cluster: string, base: Snapshot): Route[] =>
  base.all("RouteConfiguration").flatMap((table) => routesByCluster(table).get(cluster) ?? []);

/** Under mergeBackends a cluster is its Service's, and routes of several namespaces may share it. */
export function servesOthers(cluster: string, namespace: string, base: Snapshot): boolean {
  const isBackend = /^(Service|ServiceImport|Backend)$/.test(ownerOf(base.get("Cluster", cluster))?.kind ?? "");
  return isBackend && routesTo(cluster, base).some((route) => ownerOf(route)?.namespace !== namespace);
}
