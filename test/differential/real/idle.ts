import { fromJson, toBinary } from "@bufbuild/protobuf";
import { resourceName, type ResourceType } from "../../../src/xds/resource.js";
import type { Schema } from "../../../src/xds/schema.js";
import { socket } from "../../envoy/world.js";
import { jsonOf, keyOf, type Resource, type Served } from "./xds.js";

export function encoded(schema: Schema, type: ResourceType, written): Resource {
  const message = fromJson(schema.resource(type), written, { registry: schema.registry });
  const json = jsonOf(schema, type, message);
  return { type, name: resourceName(type, json), json, bytes: toBinary(schema.resource(type), message) };
}

export const served = (resources: Resource[]): Served => new Map(resources.map((one) => [keyOf(one), one]));

/** The least that an Envoy starts with: it is not ready until it has been sent a cluster and a listener. */
export const idleConfig = (schema: Schema) =>
  served([
    encoded(schema, "Cluster", { name: "idle", connect_timeout: "1s" }),
    encoded(schema, "Listener", { name: "idle", address: socket("127.0.0.1", 10999), default_filter_chain: {} }),
  ]);
