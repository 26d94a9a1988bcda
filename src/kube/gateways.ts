import { objectAt, stringAt, valueAt, type JsonObject } from "../lib/json.js";
import type { Controller } from "./controller.js";
import { gatewayId, mergedClassId, type GatewayId } from "./gateway-id.js";
import type { KubeObject } from "./object.js";
import type { ObjectStore } from "./store.js";

export const classOf = (gateway: KubeObject, objects: ObjectStore): KubeObject | undefined =>
  objects.get("GatewayClass", undefined, stringAt(gateway, "spec", "gatewayClassName") ?? "");

/** The spec of the EnvoyProxy that a class names, or else the controller's default one. */
export function classProxySpec(
  gatewayClass: KubeObject | undefined,
  objects: ObjectStore,
  controller: Controller,
): JsonObject | undefined {
  const ref = objectAt(gatewayClass, "spec", "parametersRef");
  const proxy =
    ref?.kind === "EnvoyProxy"
      ? objects.get("EnvoyProxy", stringAt(ref, "namespace"), stringAt(ref, "name") ?? "")
      : undefined;
  return objectAt(proxy, "spec") ?? objectAt(controller.config, "envoyProxy");
}

export const isMerged = (gatewayClass: KubeObject | undefined, objects: ObjectStore, controller: Controller): boolean =>
  gatewayClass !== undefined &&
  (valueAt(classProxySpec(gatewayClass, objects, controller), "mergeGateways") ??
    valueAt(controller.config, "envoyProxy", "mergeGateways")) === true;

export const isForeign = (gatewayClass: KubeObject | undefined, controller: Controller): boolean =>
  gatewayClass !== undefined && stringAt(gatewayClass, "spec", "controllerName") !== controller.name;

/** The config that a Gateway is served in, unless it belongs to another controller. */
export function servedAs(gateway: KubeObject, objects: ObjectStore, controller: Controller): GatewayId | undefined {
  const gatewayClass = classOf(gateway, objects);
  if (isForeign(gatewayClass, controller)) return undefined;
  return gatewayClass && isMerged(gatewayClass, objects, controller)
    ? mergedClassId(gatewayClass.metadata.name)
    : gatewayId(gateway.metadata.namespace, gateway.metadata.name);
}

/** Each config that the controller serves, with the Gateways in it. */
export function servedGateways(objects: ObjectStore, controller: Controller): Map<GatewayId, KubeObject[]> {
  const served = new Map<GatewayId, KubeObject[]>();
  for (const gateway of objects.list("Gateway")) {
    const name = servedAs(gateway, objects, controller);
    if (name !== undefined) served.set(name, [...(served.get(name) ?? []), gateway]);
  }
  return served;
}
