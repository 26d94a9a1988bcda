import { objectAt, stringsAt } from "../lib/json.js";
import type { Controller } from "./controller.js";
import type { KubeObject } from "./object.js";
import { selects } from "./selector.js";
import type { ObjectStore } from "./store.js";

/** In the controller's own namespace, these are seen whatever it watches (internal/provider/kubernetes/kubernetes.go). */
const infrastructureKinds = new Set(["ConfigMap", "Service", "EndpointSlice"]);

/** A selector filters only lists (namespace_selector_client.go there), and these are fetched by name. */
const fetchedKinds = new Set(["ConfigMap", "Service", "ServiceImport", "EnvoyProxy", "Backend", "HTTPRouteFilter"]);

/** Whether Envoy Gateway sees an object, given the namespaces that it is set to watch. */
export function isWatched(
  { kind, metadata: { namespace } }: KubeObject,
  objects: ObjectStore,
  controller: Controller,
): boolean {
  const watch = objectAt(controller.config, "provider", "kubernetes", "watch");
  if (!watch || !namespace || (namespace === controller.namespace && infrastructureKinds.has(kind))) return true;
  if (watch.type === "NamespaceSelector") {
    const labels = objects.get("Namespace", undefined, namespace)?.metadata.labels;
    return fetchedKinds.has(kind) || selects(watch.namespaceSelector, labels);
  }
  const listed = watch.type === "Namespaces" ? stringsAt(watch, "namespaces") : [];
  return listed.length === 0 || listed.includes(namespace);
}
