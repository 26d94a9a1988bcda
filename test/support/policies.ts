import { resourceTypeUrl } from "../../src/xds/resource.js";

export const hcm = "/default_filter_chain/filters/0/typed_config";
export const storeCluster = "httproute/shop/store/rule/0";

export const patch = (type, name: string, operation) => ({ type: resourceTypeUrl(type), name, operation });
export const onListener = (operation, name = "shop/edge/http") => patch("Listener", name, operation);
export const onRoutes = (operation, name = "shop/edge/http") => patch("RouteConfiguration", name, operation);
export const onCluster = (operation, name = storeCluster) => patch("Cluster", name, operation);
export const add = (path: string, value) => ({ op: "add", path, value });

/** A policy on the Gateway of the corpus's shop world. */
export const policy = (jsonPatches, { name = "p", metadata = {}, ...spec } = {}) => ({
  apiVersion: "gateway.envoyproxy.io/v1alpha1",
  kind: "EnvoyPatchPolicy",
  metadata: { name, namespace: "shop", ...metadata },
  spec: {
    targetRef: { group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" },
    type: "JSONPatch",
    jsonPatches: [jsonPatches].flat(),
    ...spec,
  },
});

/** The same, as an API server would hold it. */
export const stored = (jsonPatches, { metadata = {}, ...options } = {}) =>
  policy(jsonPatches, {
    name: "stored",
    metadata: { creationTimestamp: "2026-01-01T00:00:00Z", ...metadata },
    ...options,
  });
