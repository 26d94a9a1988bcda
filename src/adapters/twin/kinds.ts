import type { Controller } from "../../kube/controller.js";
import { translatedKinds, type KindInfo } from "../../kube/kinds.js";
import { keyOf, type KubeObject } from "../../kube/object.js";
import { objectsAt, stringAt, valueAt, type JsonObject } from "../../lib/json.js";

/** Objects by `keyOf`. */
export type Objects = ReadonlyMap<string, KubeObject>;

export const byKey = (objects: readonly KubeObject[]): Objects =>
  new Map(objects.map((object) => [keyOf(object), object]));

const info = (apiVersion: string, kind: string, namespaced = true): KindInfo => ({
  apiVersion,
  kind,
  namespaced,
  plural: `${kind.toLowerCase()}s`,
});

/** Envoy Gateway does not start unless these exist, though no config comes from them. */
const infrastructureKinds = [
  info("v1", "Node", false),
  info("v1", "Pod"),
  info("v1", "ServiceAccount"),
  info("apps/v1", "Deployment"),
  info("apps/v1", "DaemonSet"),
  info("autoscaling/v2", "HorizontalPodAutoscaler"),
  info("policy/v1", "PodDisruptionBudget"),
];

const builtInKinds = [...translatedKinds, info("v1", "Secret"), ...infrastructureKinds];

/** v1.8 reads these kinds only in this version, which has the same fields. */
export const inEveryVersion = (kind: KindInfo): KindInfo[] =>
  ["TCPRoute", "UDPRoute"].includes(kind.kind)
    ? [kind, { ...kind, apiVersion: "gateway.networking.k8s.io/v1alpha2" }]
    : [kind];

export const declaredKinds = (server: JsonObject): JsonObject[] =>
  ["resources", "policyResources", "backendResources"].flatMap((list) => objectsAt(server, list));

/** The custom resources that the controller's extension servers bring. */
export function extensionKinds(controller: Controller): KindInfo[] {
  const kinds = controller.extensionServers
    .flatMap(declaredKinds)
    .map((gvk) => info(`${stringAt(gvk, "group")}/${stringAt(gvk, "version")}`, stringAt(gvk, "kind") ?? ""))
    .filter(({ kind }) => !builtInKinds.some((builtIn) => builtIn.kind === kind));
  return [...new Map(kinds.map((kind) => [kind.kind, kind])).values()];
}

/**
 * EnvoyPatchPolicy is not among them, so the twin takes its CRD to be missing. Nor is Backend while it is disabled:
 * none can then reach the config, and neither could its sentinel.
 */
export function servedKinds(controller: Controller): KindInfo[] {
  const backends = valueAt(controller.config, "extensionApis", "enableBackend") === true;
  return [...builtInKinds.filter(({ kind }) => backends || kind !== "Backend"), ...extensionKinds(controller)];
}

/** An object of our own making. The facade fills in the `apiVersion` of an extension's kind. */
export const madeUp = (kind: string, metadata: KubeObject["metadata"], body: JsonObject = {}): KubeObject => ({
  apiVersion: builtInKinds.find((builtIn) => builtIn.kind === kind)?.apiVersion ?? "",
  kind,
  metadata,
  ...body,
});
