import { objectAt } from "../lib/json.js";
import type { Controller } from "./controller.js";
import { gatewayId, mergedClassId, type GatewayId } from "./gateway-id.js";
import type { ObjectStore } from "./store.js";
import type { Gateway, GatewayClass, SpecOf } from "./types.js";

export const classOf = (gateway: Gateway, objects: ObjectStore): GatewayClass | undefined =>
  objects.get("GatewayClass", undefined, gateway.spec?.gatewayClassName ?? "");

/** The controller's settings hold the spec of a default EnvoyProxy. */
export const defaultProxySpec = ({ config }: Controller): SpecOf<"EnvoyProxy"> | undefined =>
  objectAt(config, "envoyProxy");

/** The spec of the EnvoyProxy that a class names, or else the controller's default one. */
export function classProxySpec(
  gatewayClass: GatewayClass | undefined,
  objects: ObjectStore,
  controller: Controller,
): SpecOf<"EnvoyProxy"> | undefined {
  const ref = gatewayClass?.spec?.parametersRef;
  const proxy = ref?.kind === "EnvoyProxy" ? objects.get("EnvoyProxy", ref.namespace, ref.name ?? "") : undefined;
  return proxy?.spec ?? defaultProxySpec(controller);
}

export const isMerged = (
  gatewayClass: GatewayClass | undefined,
  objects: ObjectStore,
  controller: Controller,
): boolean =>
  gatewayClass !== undefined &&
  (classProxySpec(gatewayClass, objects, controller)?.mergeGateways ?? defaultProxySpec(controller)?.mergeGateways) ===
    true;

export const isForeign = (gatewayClass: GatewayClass | undefined, controller: Controller): boolean =>
  gatewayClass !== undefined && gatewayClass.spec?.controllerName !== controller.name;

export const gatewaysOfClass = (name: string, objects: ObjectStore): Gateway[] =>
  objects.list("Gateway").filter(({ spec }) => spec?.gatewayClassName === name);

/** The config that a Gateway is served in, unless it belongs to another controller. */
export function servedAs(gateway: Gateway, objects: ObjectStore, controller: Controller): GatewayId | undefined {
  const gatewayClass = classOf(gateway, objects);
  if (isForeign(gatewayClass, controller)) return undefined;
  return gatewayClass && isMerged(gatewayClass, objects, controller)
    ? mergedClassId(gatewayClass.metadata.name)
    : gatewayId(gateway.metadata.namespace, gateway.metadata.name);
}

/** Each config that the controller serves, with the Gateways in it. */
export function servedGateways(objects: ObjectStore, controller: Controller): Map<GatewayId, Gateway[]> {
  const served = new Map<GatewayId, Gateway[]>();
  for (const gateway of objects.list("Gateway")) {
    const name = servedAs(gateway, objects, controller);
    if (name !== undefined) served.set(name, [...(served.get(name) ?? []), gateway]);
  }
  return served;
}
