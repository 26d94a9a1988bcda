import { listAt, numberAt, objectsAt, stringAt, valueAt, type Json, type JsonObject } from "../lib/json.js";
import type { ResourceType } from "./resource.js";

/** What Envoy Gateway's own bootstrap defines (internal/xds/bootstrap/bootstrap.yaml.tpl). */
const stockClusters: readonly string[] = ["prometheus_stats", "xds_cluster"];

/** The resources that a proxy has from its bootstrap rather than over xDS. */
export function staticNames(bootstrap: JsonObject | undefined, type: ResourceType): readonly string[] {
  if (!bootstrap) return type === "Cluster" ? stockClusters : [];
  return objectsAt(bootstrap, "static_resources", `${type.toLowerCase()}s`).map(
    (resource) => stringAt(resource, "name") ?? "",
  );
}

export const adminPort = (bootstrap: JsonObject | undefined): number =>
  numberAt(bootstrap, "admin", "address", "socket_address", "port_value") ?? 19_000;

/** A runtime key as the bootstrap's static layers set it, whether written with dots or nested. */
export const runtimeValue = (bootstrap: JsonObject | undefined, key: string): Json | undefined =>
  listAt(bootstrap, "layered_runtime", "layers")
    .map((layer) => valueAt(layer, "static_layer", key) ?? valueAt(layer, "static_layer", ...key.split(".")))
    .findLast((value) => value !== undefined);
