import { numberAt, objectAt, objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import { ownerOf } from "../../xds/resource.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { ownerText } from "./owners.js";
import type { Target } from "./types.js";

/** What is behind a cluster. A cluster is named after a rule's position, so its name says nothing of that. */
export interface Backend {
  /** Such as `Service shop/web:80`. Where the config names no object, the addresses, or else the cluster. */
  readonly name: string;
  /** From 0 to 1. */
  readonly share: number;
}

export function endpointsOf(name: string, config: Snapshot): JsonObject | undefined {
  const cluster = config.get("Cluster", name);
  return cluster?.type === "EDS"
    ? config.get("ClusterLoadAssignment", stringAt(cluster, "eds_cluster_config", "service_name") ?? name)
    : objectAt(cluster, "load_assignment");
}

export function backendName(locality: JsonObject): string {
  const owner = ownerOf(locality);
  // v1.8 leaves the kind of a Service empty.
  if (owner)
    return `${ownerText({ ...owner, kind: owner.kind || "Service" })}${owner.sectionName ? `:${owner.sectionName}` : ""}`;
  const addresses = objectsAt(locality, "lb_endpoints").map((endpoint) => {
    const { socket_address: socket, pipe } = objectAt(endpoint, "endpoint", "address") ?? {};
    return stringAt(pipe, "path") ?? `${stringAt(socket, "address")}:${numberAt(socket, "port_value")}`;
  });
  return addresses.sort().join(" ");
}

/** In the order of their names. A fallback, which has a lower priority, has no share. */
export function backendsOf(targets: readonly Target[], config: Snapshot): Backend[] {
  const shares = new Map<string, number>();
  const add = (name: string, share: number): unknown => shares.set(name, (shares.get(name) ?? 0) + share);
  const weightOf = (locality: JsonObject): number =>
    locality.priority ? 0 : (numberAt(locality, "load_balancing_weight") ?? 1);
  for (const { cluster, share } of targets) {
    const localities = objectsAt(endpointsOf(cluster, config), "endpoints").filter(backendName);
    const total = localities.reduce((sum, locality) => sum + weightOf(locality), 0) || 1;
    if (localities.length === 0) add(`cluster ${cluster}`, share);
    for (const locality of localities) add(backendName(locality), (share * weightOf(locality)) / total);
  }
  return [...shares].map(([name, share]) => ({ name, share })).sort((a, b) => (a.name < b.name ? -1 : 1));
}

export const backendsText = (backends: readonly Backend[]): string =>
  backends
    .map(({ name, share }) => (backends.length > 1 ? `${name} (${+(share * 100).toFixed(2)}%)` : name))
    .join(", ");
