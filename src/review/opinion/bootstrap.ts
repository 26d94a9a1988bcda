import { objectAt, objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import { standIn } from "../../lib/stand-in.js";
import { managerFilter, managerType, routerFilter, routerType } from "../../traffic/walk.js";
import { staticNames } from "../../xds/bootstrap.js";
import { typeUrl, type ResourceType } from "../../xds/resource.js";
import type { Sendable } from "./stand-ins.js";
import { silentServer } from "./substitutes.js";

/* Validate mode reads only a bootstrap, so what a proxy gets over xDS is wrapped as static resources. */

interface Resource {
  readonly type: ResourceType;
  readonly node: JsonObject;
}

export function asListener({ type, node }: Resource, serial: number): JsonObject | undefined {
  if (type !== "RouteConfiguration") return type === "Listener" ? node : undefined;
  const name = `${standIn}-${serial}`;
  const typed_config = {
    "@type": typeUrl(managerType),
    stat_prefix: standIn,
    // It is off by default over RDS, and on in a listener.
    route_config: { validate_clusters: false, ...node },
    http_filters: [{ name: routerFilter, typed_config: { "@type": typeUrl(routerType) } }],
  };
  return {
    name,
    address: { pipe: { path: `@${name}` } },
    filter_chains: [{ filters: [{ name: managerFilter, typed_config }] }],
  };
}

export function asCluster({ type, node }: Resource, serial: number): JsonObject | undefined {
  if (type === "ClusterLoadAssignment") return { name: `${standIn}-${serial}`, load_assignment: node };
  return type === "Cluster" ? node : undefined;
}

const protocolOptions = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions";

const emptyCluster = (name: string): JsonObject => ({
  name,
  typed_extension_protocol_options: {
    [protocolOptions]: { "@type": typeUrl(protocolOptions), explicit_http_config: { http2_protocol_options: {} } },
  },
});

/** Envoy Gateway's own (internal/xds/bootstrap/bootstrap.yaml.tpl), with all that the rules leave unverified without one. */
const assumedBootstrap: JsonObject = {
  cluster_manager: { local_cluster_name: `${standIn}-local` },
  layered_runtime: { layers: [{ name: standIn, static_layer: { "re2.max_program_size.error_level": 2 ** 32 - 1 } }] },
  bootstrap_extensions: [
    {
      name: "envoy.bootstrap.internal_listener",
      typed_config: { "@type": typeUrl("envoy.extensions.bootstrap.internal_listener.v3.InternalListener") },
    },
  ],
};

/** Of the proxy's own bootstrap, this takes what decides whether a resource loads. `needed` clusters are empty ones. */
export function bootstrapAround(
  resources: Readonly<Record<"listeners" | "clusters" | "secrets", readonly JsonObject[]>>,
  needed: readonly string[],
  given: JsonObject | undefined,
  harmless: (node: JsonObject, type: string) => Sendable,
): JsonObject {
  const own = given ?? assumedBootstrap;
  const local = stringAt(own, "cluster_manager", "local_cluster_name");
  const empty = new Set([standIn, ...staticNames(given, "Cluster"), ...(local ? [local] : []), ...needed]);
  for (const cluster of resources.clusters) empty.delete(stringAt(cluster, "name") ?? "");
  const layers = objectsAt(own, "layered_runtime", "layers").filter((layer) => layer.static_layer);
  return {
    node: { id: standIn, cluster: standIn, locality: objectAt(own, "node", "locality") ?? {} },
    ...(local && { cluster_manager: { local_cluster_name: local } }),
    // Validate mode binds nothing, and without an admin interface it crashes on a tap.
    admin: { address: { pipe: { path: `@${standIn}` } } },
    layered_runtime: { layers },
    bootstrap_extensions: objectsAt(own, "bootstrap_extensions").flatMap(
      (extension) => harmless(extension, "envoy.config.core.v3.TypedExtensionConfig").node ?? [],
    ),
    dynamic_resources: { ads_config: silentServer },
    static_resources: { ...resources, clusters: [...[...empty].map(emptyCluster), ...resources.clusters] },
  };
}
