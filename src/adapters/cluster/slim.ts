import type { KubeObject } from "../../kube/object.js";
import { secretConditionsOf } from "../../kube/unusable-secrets.js";
import { objectAt, objectsAt, valueAt, type JsonObject } from "../../lib/json.js";
import { policyKind } from "../../patch/policy.js";

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration";

/** Both are as large as the object itself. */
export function withoutBookkeeping(object: KubeObject): KubeObject {
  const { managedFields: _managedFields, annotations = {}, ...metadata } = object.metadata;
  const kept = Object.entries(annotations).filter(([key]) => key !== lastApplied);
  return { ...object, metadata: kept.length > 0 ? { ...metadata, annotations: Object.fromEntries(kept) } : metadata };
}

/** The keys that Envoy Gateway's own cache keeps, besides the first (internal/provider/kubernetes/helpers.go). */
const configMapKeys = new Set(["ca.crt", "ca.crl", "jwks", "lua", "proto-descriptor", "response.body"]);

function configMapContent(configMap: KubeObject): JsonObject {
  const entries = Object.entries(objectAt(configMap, "data") ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  const binaryData = objectAt(configMap, "binaryData") ?? {};
  if (entries.length === 0) return { binaryData };
  const data = Object.fromEntries(entries.filter(([key], index) => index === 0 || configMapKeys.has(key)));
  // Beside other data, only a transcoder's descriptors are ever taken from binary data.
  const descriptors = binaryData["proto-descriptor"];
  return descriptors === undefined ? { data } : { data, binaryData: { "proto-descriptor": descriptors } };
}

/** The config's shape depends on whether a Service has a ready endpoint, never on how many. */
function endpointSliceContent(slice: KubeObject): JsonObject {
  const endpoints = objectsAt(slice, "endpoints");
  const endpoint = endpoints.find((candidate) => valueAt(candidate, "conditions", "ready") !== false) ?? endpoints[0];
  return {
    addressType: slice.addressType ?? "IPv4",
    ports: objectsAt(slice, "ports"),
    endpoints: endpoint ? [{ addresses: endpoint.addresses ?? [], conditions: endpoint.conditions ?? {} }] : [],
  };
}

function withSlimStatus(object: KubeObject): KubeObject {
  const { status: _status, ...rest } = object;
  const conditions = secretConditionsOf(object);
  return conditions.length > 0 ? { ...rest, status: { conditions } } : rest;
}

/**
 * What the cache keeps of an object. Large clusters have many EndpointSlices, which change all the time. They lose their
 * version too, so that a change to a part that is not kept is no change at all. Of a status, all is kept for a patch
 * policy, and otherwise what it says about Secrets.
 */
export function slim(object: KubeObject): KubeObject {
  const { apiVersion, kind } = object;
  if (kind === "ConfigMap")
    return withoutBookkeeping({ apiVersion, kind, metadata: object.metadata, ...configMapContent(object) });
  if (kind !== "EndpointSlice") return withoutBookkeeping(kind === policyKind ? object : withSlimStatus(object));
  const {
    managedFields: _fields,
    annotations: _notes,
    ownerReferences: _owners,
    resourceVersion: _version,
    generation: _generation,
    ...metadata
  } = object.metadata;
  return { apiVersion, kind, metadata, ...endpointSliceContent(object) };
}
