import type { DescField } from "@bufbuild/protobuf";
import { unlimited, type Budget } from "../lib/budget.js";
import { child, objectAt, stringAt, stringsAt, type JsonObject, type Path } from "../lib/json.js";
import { memoisedWith } from "../lib/memo.js";
import type { ResourceType } from "../xds/resource.js";
import type { Schema } from "../xds/schema.js";
import { walk } from "../xds/walk.js";
import { isInert } from "./slots.js";

/** A name in one resource that stands for something else. `HttpFilter` is the key of a per-route config. */
export interface Reference {
  readonly to: Exclude<ResourceType, "Listener"> | "HttpFilter";
  readonly name: string;
  readonly path: Path;
  /** Envoy waits for it with no timeout before it uses the resource that refers to it. */
  readonly blocks?: boolean;
}

type Finder = (node: JsonObject, field?: DescField) => Reference[];

const cluster =
  (field: string): Finder =>
  (node) => {
    const name = stringAt(node, field);
    return name
      ? [{ to: "Cluster", name, path: [field] }]
      : stringsAt(node, field).map((name, index) => ({ to: "Cluster", name, path: [field, index] }));
  };

/** Only what comes over ADS is Envoy Gateway's to serve. */
function served(
  to: Reference["to"],
  name: string | undefined,
  path: Path,
  source: JsonObject | undefined,
): Reference[] {
  return name !== undefined && (child(source, "ads") ?? child(source, "self"))
    ? [{ to, name, path, blocks: stringAt(source, "initial_fetch_timeout") === "0s" }]
    : [];
}

const filterKeys: Finder = (node) =>
  Object.keys(objectAt(node, "typed_per_filter_config") ?? {}).map((name) => ({
    to: "HttpFilter",
    name,
    path: ["typed_per_filter_config", name],
  }));

const connectionManager = "envoy.extensions.filters.network.http_connection_manager.v3";

const finders: Readonly<Record<string, Finder>> = {
  "envoy.config.route.v3.RouteConfiguration": filterKeys,
  "envoy.config.route.v3.VirtualHost": filterKeys,
  "envoy.config.route.v3.Route": filterKeys,
  "envoy.config.route.v3.RouteAction": cluster("cluster"),
  "envoy.config.route.v3.RouteAction.RequestMirrorPolicy": cluster("cluster"),
  "envoy.config.route.v3.WeightedCluster.ClusterWeight": (node) => [...cluster("name")(node), ...filterKeys(node)],
  "envoy.config.core.v3.GrpcService.EnvoyGrpc": cluster("cluster_name"),
  "envoy.config.core.v3.HttpUri": cluster("cluster"),
  "envoy.config.core.v3.ApiConfigSource": cluster("cluster_names"),
  "envoy.config.trace.v3.ZipkinConfig": cluster("collector_cluster"),
  "envoy.config.trace.v3.DatadogConfig": cluster("collector_cluster"),
  "envoy.extensions.clusters.aggregate.v3.ClusterConfig": cluster("clusters"),
  "envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy": cluster("cluster"),
  "envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy.WeightedCluster.ClusterWeight": cluster("name"),
  "envoy.extensions.filters.udp.udp_proxy.v3.UdpProxyConfig": cluster("cluster"),
  "envoy.extensions.filters.udp.udp_proxy.v3.Route": cluster("cluster"),
  [`${connectionManager}.Rds`]: (node) =>
    served(
      "RouteConfiguration",
      stringAt(node, "route_config_name") ?? "",
      ["route_config_name"],
      objectAt(node, "config_source"),
    ),
  "envoy.extensions.transport_sockets.tls.v3.SdsSecretConfig": (node, field) =>
    served("Secret", stringAt(node, "name"), ["name"], objectAt(node, "sds_config")).map((reference) =>
      // Nothing waits for the secrets of a formatter.
      field?.name === "secret_configs" ? { ...reference, blocks: false } : reference,
    ),
  "envoy.config.cluster.v3.Cluster": (node) => {
    const eds = node.type === "EDS" ? objectAt(node, "eds_cluster_config") : undefined;
    return served(
      "ClusterLoadAssignment",
      stringAt(eds, "service_name") ?? stringAt(node, "name"),
      ["eds_cluster_config"],
      objectAt(eds, "eds_config"),
    );
  },
};

/** The references in `resource` that the matching place in `previous` does not make as well. */
export function freshReferences(
  type: ResourceType,
  resource: JsonObject,
  previous: JsonObject | undefined,
  schema: Schema,
  budget: Budget,
): Reference[] {
  const references: Reference[] = [];
  walk(resource, schema.resource(type), { schema, budget, previous }, (visit) => {
    const find = finders[visit.message.typeName];
    if (!find) return !isInert(visit.field);
    const old = visit.previous ? find(visit.previous, visit.field) : [];
    for (const reference of find(visit.node, visit.field)) {
      const isOld = old.some(
        ({ to, name, blocks }) => to === reference.to && name === reference.name && blocks === reference.blocks,
      );
      if (!isOld) references.push({ ...reference, path: [...visit.path, ...reference.path] });
    }
    return true;
  });
  return references;
}

const referencesIn = memoisedWith((resource: JsonObject, schema: Schema, type: ResourceType) =>
  freshReferences(type, resource, undefined, schema, unlimited()),
);

export const referencesOf = (type: ResourceType, resource: JsonObject, schema: Schema): readonly Reference[] =>
  referencesIn(resource, schema, type);

function filterNames(listener: JsonObject, schema: Schema, previous?: JsonObject): Set<string> {
  const names = new Set<string>();
  walk(listener, schema.resource("Listener"), { schema, budget: unlimited(), previous }, ({ node, message }) => {
    if (message.typeName === `${connectionManager}.HttpFilter`) names.add(stringAt(node, "name") ?? "");
  });
  return names;
}

const filterNamesIn = memoisedWith(filterNames);

/** The HTTP filters that a listener loses. What it shares with its successor is not read. */
export const lostHttpFilters = (before: JsonObject, after: JsonObject | undefined, schema: Schema): string[] =>
  [...filterNames(before, schema, after)].filter((name) => !httpFiltersOf(after, schema).has(name));

/** The names of a listener's HTTP filters, in any of its chains. */
export const httpFiltersOf = (listener: JsonObject | undefined, schema: Schema): ReadonlySet<string> =>
  listener ? filterNamesIn(listener, schema) : new Set();
