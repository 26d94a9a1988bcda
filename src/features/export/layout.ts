import { createHash } from "node:crypto";
import { join } from "node:path";
import { safeName } from "../../adapters/files/disk.js";
import { referencesOf } from "../../envoy/references.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { apiGroup } from "../../kube/object.js";
import { isList, isObject, objectAt, objectsAt, stringAt, type Json, type JsonObject } from "../../lib/json.js";
import { mapObjects } from "../../lib/map-objects.js";
import { resourceTypeUrl, type ResourceType } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { current } from "./disk.js";
import { dnsNamesIn } from "./endpoints.js";

/** The layout of an exported folder (docs/export.md). The bootstrap's node metadata holds it. */
export const exportFormat = 1;

export const formatKey = `${apiGroup}/export-format`;

export const listenersFile = "lds.json";

export const clustersFile = "cds.json";

/** A file subscription takes one route table or secret, so each has a file of its own. */
export type Subscribed = "RouteConfiguration" | "Secret";

export const fileOf = (type: Subscribed, name: string): string =>
  `${type === "Secret" ? "sds" : "rds"}-${safeName(name)}.json`;

/** Envoy reads the file again whenever something is renamed into the watched folder. */
const fileSource = (directory: string, file: string): JsonObject => ({
  resource_api_version: "V3",
  path_config_source: { path: join(directory, current, file), watched_directory: { path: directory } },
});

/** The names of this type that the config asks Envoy Gateway for. */
export function subscribedNames(config: Snapshot, type: Subscribed, schema: Schema): string[] {
  const references = (["Listener", "RouteConfiguration", "Cluster"] as const).flatMap((holder) =>
    config.all(holder).flatMap((resource) => referencesOf(holder, resource, schema)),
  );
  return [...new Set(references.filter(({ to }) => to === type).map(({ name }) => name))];
}

const subscriptions = [
  { type: "RouteConfiguration", source: "config_source", member: "route_config_name" },
  { type: "Secret", source: "sds_config", member: "name" },
] as const;

/** Points each ADS subscription to a route table or a secret at a file instead. */
export function withFileSources(resource: JsonObject, directory: string): JsonObject {
  return mapObjects(resource, (node) => {
    for (const { type, source, member } of subscriptions) {
      const name = stringAt(node, member);
      if (name !== undefined && objectAt(node, source, "ads"))
        return { ...node, [source]: fileSource(directory, fileOf(type, name)) };
    }
    return node;
  });
}

export function discoveryResponse(type: ResourceType, resources: readonly JsonObject[], directory: string): JsonObject {
  return {
    version_info: createHash("sha256").update(JSON.stringify(resources)).digest("hex").slice(0, 16),
    resources: resources.map((resource) => ({
      "@type": resourceTypeUrl(type),
      ...withFileSources(resource, directory),
    })),
  };
}

export const usesEds = (cluster: JsonObject): boolean =>
  objectAt(cluster, "eds_cluster_config", "eds_config", "ads") !== undefined;

export const endpointsNameOf = (cluster: JsonObject): string =>
  stringAt(cluster, "eds_cluster_config", "service_name") ?? stringAt(cluster, "name") ?? "";

/** Each file subscription takes an inotify instance, of which Linux allows a user 128: too few to give each cluster one. */
export function withStaticEndpoints(cluster: JsonObject, endpoints: JsonObject | undefined): JsonObject {
  const { eds_cluster_config: _subscription, type: _type, ...rest } = cluster;
  const lookup = dnsNamesIn(endpoints).length > 0 && { type: "STRICT_DNS" };
  return { ...rest, ...lookup, load_assignment: endpoints ?? { cluster_name: endpointsNameOf(cluster) } };
}

/** Those of a proxy's bootstrap clusters that work without Envoy Gateway and the files that it mounts. */
export const portableClusters = (bootstrap: JsonObject | undefined): JsonObject[] =>
  objectsAt(bootstrap, "static_resources", "clusters").filter(
    (cluster) => !/"(sds_config|eds_config)":/.test(JSON.stringify(cluster)),
  );

/** Envoy Gateway lifts Envoy's limit on the size of a regular expression, and its routes rely on that. */
const gatewayRuntime: JsonObject = {
  name: "global_config",
  static_layer: { "re2.max_program_size.error_level": "4294967295", "re2.max_program_size.warn_level": 1000 },
};

/** The fixed layers of a proxy's bootstrap, or else Envoy Gateway's usual one. */
export function runtimeOf(bootstrap: JsonObject | undefined): JsonObject {
  const layers = objectsAt(bootstrap, "layered_runtime", "layers").filter((layer) => "static_layer" in layer);
  return { layers: layers.length > 0 ? layers : [gatewayRuntime] };
}

const localCluster = "patchwarden-local";

/**
 * A bootstrap's static resources, with a local cluster where the proxies have one, as by default they do. Envoy refuses a
 * rate limit that is shared among proxies without it. It has no endpoints, so this one Envoy gets the whole limit.
 */
export function withLocalCluster(
  resources: JsonObject & { readonly clusters: readonly JsonObject[] },
  original: JsonObject | undefined,
): JsonObject {
  if (original && !stringAt(original, "cluster_manager", "local_cluster_name")) return { static_resources: resources };
  return {
    cluster_manager: { local_cluster_name: localCluster },
    static_resources: { ...resources, clusters: [...resources.clusters, { name: localCluster }] },
  };
}

/** `original` is a live proxy's bootstrap, where one is known. */
export function bootstrapOf(directory: string, gateway: GatewayId, original: JsonObject | undefined): JsonObject {
  return {
    node: { id: "patchwarden-export", cluster: gateway, metadata: { [formatKey]: exportFormat } },
    admin: { address: { socket_address: { address: "127.0.0.1", port_value: 19000 } } },
    layered_runtime: runtimeOf(original),
    ...withLocalCluster({ clusters: portableClusters(original) }, original),
    dynamic_resources: {
      cds_config: fileSource(directory, clustersFile),
      lds_config: fileSource(directory, listenersFile),
    },
  };
}

/** The names that the same values have in a Kubernetes Secret. */
const secretFiles = new Map([
  ["certificate_chain", "tls.crt"],
  ["private_key", "tls.key"],
  ["trusted_ca", "ca.crt"],
  ["crl", "ca.crl"],
]);

const secretsFolder = (directory: string): string => join(directory, "secrets");

/** patchwarden never knows a secret's values, so each inline value becomes a file that the operator supplies. */
export function withValuesInFiles(secret: JsonObject, directory: string): JsonObject {
  const folder = join(secretsFolder(directory), safeName(stringAt(secret, "name") ?? ""));
  return mapObjects(secret, (node, path) => {
    if (!("inline_bytes" in node || "inline_string" in node)) return node;
    const place = path.slice(1).join("-");
    return { filename: join(folder, secretFiles.get(place) ?? (/^[\w-]+$/.test(place) ? place : safeName(place))) };
  });
}

/** The files that `withValuesInFiles` gave a secret. */
export function suppliedFiles(node: Json, directory: string): string[] {
  if (typeof node === "string") return node.startsWith(secretsFolder(directory)) ? [node] : [];
  return isList(node) || isObject(node)
    ? Object.values(node).flatMap((member) => suppliedFiles(member, directory))
    : [];
}
