import { create, fromBinary, toBinary, toJson } from "@bufbuild/protobuf";
import { equal, type JsonObject } from "../../../src/lib/json.js";
import { resourceName, resourceTypes, type ResourceType } from "../../../src/xds/resource.js";
import type { Schema } from "../../../src/xds/schema.js";

/** A resource as Envoy Gateway sent it, and as the protobuf library reads it. */
export interface Resource {
  readonly type: ResourceType;
  readonly name: string;
  readonly bytes: Uint8Array;
  readonly json: JsonObject;
}

/** Resources by `keyOf`. */
export type Served = ReadonlyMap<string, Resource>;

export const keyOf = ({ type, name }: { type: ResourceType; name: string }) => `${type} ${name}`;

/** A gRPC method that takes a `<prefix>Request` of the discovery protocol, for a client or a server. */
export function discoveryMethod(schema: Schema, path: string, prefix: "Discovery" | "DeltaDiscovery") {
  const codec = (suffix: string) => {
    const type = schema.message(`envoy.service.discovery.v3.${prefix}${suffix}`);
    return [(value) => Buffer.from(toBinary(type, create(type, value))), (bytes) => fromBinary(type, bytes)] as const;
  };
  const [[requestSerialize, requestDeserialize], [responseSerialize, responseDeserialize]] = [
    codec("Request"),
    codec("Response"),
  ];
  return {
    path,
    requestStream: true,
    responseStream: true,
    requestSerialize,
    requestDeserialize,
    responseSerialize,
    responseDeserialize,
  };
}

export function jsonOf(schema: Schema, type: ResourceType, message) {
  return toJson(schema.resource(type), message, { registry: schema.registry, useProtoFieldName: true }) as JsonObject;
}

/** Reads a resource. One that equals its counterpart in `base` is that counterpart, although its bytes may differ. */
export function decode(schema: Schema, type: ResourceType, bytes: Uint8Array, base: Served): Resource {
  for (const known of base.values()) if (known.type === type && Buffer.compare(known.bytes, bytes) === 0) return known;
  const json = jsonOf(schema, type, fromBinary(schema.resource(type), bytes));
  const name = resourceName(type, json);
  const known = base.get(keyOf({ type, name }));
  return known && equal(known.json, json) ? known : { type, name, bytes, json };
}

/** What differs from `base`; `resource` is absent for one that is gone. */
export function changesOf(served: Served, base: Served) {
  return [...new Map([...base, ...served])]
    .filter(([key]) => served.get(key) !== base.get(key))
    .map(([key, { type, name }]) => ({ type, name, resource: served.get(key)?.json }));
}

export function resourcesOf(served: Served) {
  const sorted = [...served.keys()].sort().map((key) => served.get(key)!);
  const lists = resourceTypes.map((type) => [
    type,
    sorted.filter((item) => item.type === type).map(({ json }) => json),
  ]);
  return Object.fromEntries(lists) as Record<ResourceType, JsonObject[]>;
}
