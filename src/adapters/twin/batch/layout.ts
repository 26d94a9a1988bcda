import type { KubeObject } from "../../../kube/object.js";
import { stringAt, type JsonObject } from "../../../lib/json.js";
import { hostsOf, routesOf } from "../../../traffic/walk.js";
import { parseSource, sourcePrefix } from "../../../xds/names.js";
import { ownerOf, resourceName, type ResourceType } from "../../../xds/resource.js";
import type { Snapshot } from "../../../xds/snapshot.js";

/** The config cannot be taken apart by route, so each proposal needs a round of its own. */
export class Inseparable extends Error {}

/** The prefix of the names of everything that Envoy Gateway makes from one route, such as `httproute/shop/cart`. */
export const prefixOf = ({ kind, metadata }: KubeObject): string =>
  sourcePrefix({ kind, namespace: metadata.namespace ?? "", name: metadata.name });

function prefixIn(name: string): string | undefined {
  const source = parseSource(name);
  return source && ["httproute", "grpcroute"].includes(source.kind) && source.rest.length > 0
    ? sourcePrefix(source)
    : undefined;
}

export interface Entry {
  readonly route: JsonObject;
  readonly prefix: string;
  readonly rank: number;
}

export interface VirtualHost {
  readonly node: JsonObject;
  /** The Gateway listener that it belongs to. Several can share a route table. */
  readonly section: string;
  readonly domain: string;
  readonly entries: readonly Entry[];
}

export interface OwnResource {
  readonly type: ResourceType;
  readonly name: string;
  readonly resource: JsonObject;
}

/** A config, by the route that each part comes from. */
export interface Layout {
  readonly config: Snapshot;
  readonly tables: ReadonlyMap<string, readonly VirtualHost[]>;
  /** Clusters and endpoints, by prefix. */
  readonly owned: ReadonlyMap<string, readonly OwnResource[]>;
  /** The clusters and secrets that belong to no one route. */
  readonly commonNames: readonly string[];
}

export function layoutOf(config: Snapshot, rankOf: (name: string, prefix: string) => number | undefined): Layout {
  const entryOf = (route: JsonObject): Entry => {
    const name = stringAt(route, "name") ?? "";
    const prefix = prefixIn(name);
    const rank = prefix === undefined ? undefined : rankOf(name, prefix);
    if (prefix === undefined || rank === undefined) throw new Inseparable(`${name} has no place in the order`);
    return { route, prefix, rank };
  };
  const hostOf = (node: JsonObject): VirtualHost => {
    const entries = routesOf(node).map(entryOf);
    if (entries.some(({ rank }, index) => rank <= (entries[index - 1]?.rank ?? -1)))
      throw new Inseparable(`${stringAt(node, "name")} is in another order`);
    return { node, section: JSON.stringify(ownerOf(node)), domain: stringAt(node, "domains", 0) ?? "", entries };
  };

  const owned = new Map<string, OwnResource[]>();
  for (const type of ["Cluster", "ClusterLoadAssignment"] as const) {
    for (const resource of config.all(type)) {
      const name = resourceName(type, resource);
      const prefix = prefixIn(name);
      if (prefix) owned.set(prefix, [...(owned.get(prefix) ?? []), { type, name, resource }]);
    }
  }
  const tables = config
    .names("RouteConfiguration")
    .map((name) => [name, hostsOf(config.get("RouteConfiguration", name)).map(hostOf)] as const);
  const commonNames = [...config.names("Cluster").filter((name) => !prefixIn(name)), ...config.names("Secret")];
  return { config, tables: new Map(tables), owned, commonNames };
}
