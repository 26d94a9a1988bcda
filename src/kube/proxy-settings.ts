import { stringAt } from "../lib/json.js";
import type { Controller } from "./controller.js";
import { targetOfGateway, type GatewayId } from "./gateway-id.js";
import { classOf, classProxySpec, defaultProxySpec } from "./gateways.js";
import type { ObjectStore } from "./store.js";
import type { SpecOf } from "./types.js";

type ProxySpec = SpecOf<"EnvoyProxy">;

export interface BootstrapPorts {
  readonly admin: number;
  readonly metrics?: number;
}

function imageIn(spec: ProxySpec | undefined): string | undefined {
  const { envoyDeployment, envoyDaemonSet } = spec?.provider?.kubernetes ?? {};
  const container = (envoyDeployment ?? envoyDaemonSet)?.container;
  return container?.image ?? container?.imageRepository;
}

const isMerge = (mergeType: ProxySpec["mergeType"]): boolean => mergeType !== undefined && mergeType !== "Replace";

/**
 * One setting of a gateway's EnvoyProxy. A Gateway's own replaces its class's, and either
 * replaces the controller's default, unless it has a mergeType (internal/gatewayapi/envoyproxy_merge.go).
 */
function settingOf<T>(
  read: (spec: ProxySpec | undefined) => T | undefined,
  gateway: GatewayId,
  objects: ObjectStore,
  controller: Controller,
): T | undefined {
  const { kind, namespace, name } = targetOfGateway(gateway);
  const stored = kind === "Gateway" ? objects.get("Gateway", namespace, name) : undefined;
  const gatewayClass =
    kind === "Gateway" ? stored && classOf(stored, objects) : objects.get("GatewayClass", undefined, name);
  const ref = stored?.spec?.infrastructure?.parametersRef;
  const own = ref?.kind === "EnvoyProxy" ? objects.get("EnvoyProxy", namespace, ref.name ?? "")?.spec : undefined;
  const inherited = classProxySpec(gatewayClass, objects, controller);
  return (
    read(own) ??
    (!own || isMerge(own.mergeType) ? read(inherited) : undefined) ??
    (isMerge(inherited?.mergeType ?? own?.mergeType) ? read(defaultProxySpec(controller)) : undefined)
  );
}

/** The image, or only its repository, that a gateway's EnvoyProxy names. */
export const proxyImageOf = (gateway: GatewayId, objects: ObjectStore, controller: Controller): string | undefined =>
  settingOf(imageIn, gateway, objects, controller);

/** Since v1.10, `lua` overrides `luaValidation`. */
export const luaValidationIn = (spec: ProxySpec | undefined): string | undefined =>
  stringAt(spec, "lua", "validationType") ?? spec?.luaValidation;

/** Whether the controller runs each script of a gateway's extension policies, and turns down one that fails. */
export const triesLuaScripts = (gateway: GatewayId, objects: ObjectStore, controller: Controller): boolean =>
  (settingOf(luaValidationIn, gateway, objects, controller) ?? "Strict") === "Strict";

/** The ports of a gateway's bootstrap. Undefined where an EnvoyProxy edits that, so that only a proxy can tell. */
export function bootstrapPorts(
  gateway: GatewayId,
  objects: ObjectStore,
  controller: Controller,
): BootstrapPorts | undefined {
  if (settingOf((spec) => spec?.bootstrap, gateway, objects, controller)) return undefined;
  const isOff = settingOf((spec) => spec?.telemetry?.metrics?.prometheus?.disable, gateway, objects, controller);
  return { admin: 19_000, metrics: isOff ? undefined : 19_001 };
}
