import { objectAt, stringAt, type Json, type JsonObject } from "../lib/json.js";

/** The five xDS types that a policy can patch, with their protobuf names. */
export const resourceTypeNames = {
  Listener: "envoy.config.listener.v3.Listener",
  RouteConfiguration: "envoy.config.route.v3.RouteConfiguration",
  Cluster: "envoy.config.cluster.v3.Cluster",
  ClusterLoadAssignment: "envoy.config.endpoint.v3.ClusterLoadAssignment",
  Secret: "envoy.extensions.transport_sockets.tls.v3.Secret",
} as const;

export type ResourceType = keyof typeof resourceTypeNames;

export const resourceTypes = Object.keys(resourceTypeNames) as readonly ResourceType[];

export const typeUrl = (typeName: string): string => `type.googleapis.com/${typeName}`;

export const resourceTypeUrl = (type: ResourceType): string => typeUrl(resourceTypeNames[type]);

export const resourceName = (type: ResourceType, resource: JsonObject): string =>
  stringAt(resource, type === "ClusterLoadAssignment" ? "cluster_name" : "name") ?? "";

/** protobuf looks up only the text after the last slash, whatever the host. */
export const typeNameOf = (url: string): string => url.slice(url.lastIndexOf("/") + 1);

/** The Kubernetes object that Envoy Gateway made an element from. */
export interface Owner {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly sectionName?: string;
}

/** Metadata can be patched, so ask the unpatched element when the answer grants a right. */
export function ownerOf(element: Json | undefined): Owner | undefined {
  const source = objectAt(element, "metadata", "filter_metadata", "envoy-gateway", "resources", 0);
  if (!source) return undefined;
  return {
    kind: stringAt(source, "kind") ?? "",
    namespace: stringAt(source, "namespace") ?? "",
    name: stringAt(source, "name") ?? "",
    sectionName: stringAt(source, "sectionName"),
  };
}
