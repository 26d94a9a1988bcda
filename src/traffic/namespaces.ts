import type { JsonObject } from "../lib/json.js";
import { memoised } from "../lib/memo.js";
import { isSourceKind, parseSource } from "../xds/names.js";
import { ownerOf, type ResourceType } from "../xds/resource.js";
import type { Snapshot } from "../xds/snapshot.js";
import { chainsOf, managersOf, routeTableOf, walkRoutes } from "./walk.js";

const namespacesOfTable = memoised((table: JsonObject): readonly string[] => [
  ...new Set([...walkRoutes(table)].flatMap(({ node }) => ownerOf(node)?.namespace ?? [])),
]);

/** The chain of a TCP or TLS route is named after it. */
function namespacesOfListener(listener: JsonObject, config: Snapshot): string[] {
  const streams = chainsOf(listener).flatMap(({ node }) => parseSource(node.name ?? "") ?? []);
  const tables = managersOf(listener).map((manager) => routeTableOf(manager, config));
  return [
    ...streams.filter(({ kind }) => isSourceKind(kind)).map(({ namespace }) => namespace),
    ...tables.flatMap((table) => (table ? namespacesOfTable(table) : [])),
  ];
}

/** The namespaces whose routes a listener or a route table serves. Other types are not shared. */
export function namespacesServedBy(type: ResourceType, name: string, config: Snapshot): string[] {
  const resource = config.get(type, name);
  if (resource && type === "Listener") return [...new Set(namespacesOfListener(resource, config))].sort();
  return resource && type === "RouteConfiguration" ? namespacesOfTable(resource).toSorted() : [];
}

export const namespacesServed = (config: Snapshot): string[] =>
  [...new Set(config.all("Listener").flatMap((listener) => namespacesOfListener(listener, config)))].sort();
