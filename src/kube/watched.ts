import { objectAt, stringsAt, type JsonObject } from "../lib/json.js";
import type { Controller } from "./controller.js";
import type { KubeObject } from "./object.js";
import { selects } from "./selector.js";
import type { ObjectStore } from "./store.js";

/** In the controller's own namespace, these are seen whatever it watches (internal/provider/kubernetes/kubernetes.go). */
const infrastructureKinds = new Set(["ConfigMap", "Secret", "Service", "EndpointSlice"]);

/** A selector filters only lists (namespace_selector_client.go there), and these are fetched by name. */
const fetchedKinds = new Set([
  ...["ConfigMap", "Secret", "Service", "ServiceImport"],
  ...["EnvoyProxy", "Backend", "HTTPRouteFilter"],
]);

/** GetKubernetesConfiguration in Envoy Gateway. */
const watchOf = ({ config }: Controller): JsonObject | undefined =>
  objectAt(config, "provider", "kubernetes", "watch") ??
  objectAt(config, "provider", "custom", "resource", "kubernetes", "watch");

/** Whether Envoy Gateway sees an object, given the namespaces that it is set to watch. */
export function isWatched(
  { kind, metadata: { namespace } }: Pick<KubeObject, "kind" | "metadata">,
  objects: ObjectStore,
  controller: Controller,
): boolean {
  const watch = watchOf(controller);
  if (!watch || !namespace || (namespace === controller.namespace && infrastructureKinds.has(kind))) return true;
  if (watch.type === "NamespaceSelector") {
    if (fetchedKinds.has(kind)) return true;
    const labels = objects.get("Namespace", undefined, namespace)?.metadata.labels;
    return selects(watch.namespaceSelector, { ...labels, "kubernetes.io/metadata.name": namespace });
  }
  const listed = watch.type === "Namespaces" ? stringsAt(watch, "namespaces") : [];
  return listed.length === 0 || listed.includes(namespace);
}
