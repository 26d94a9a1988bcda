import type { Controller } from "./controller.js";
import { targetOfGateway, type GatewayId } from "./gateway-id.js";
import { classOf, classProxySpec, defaultProxySpec } from "./gateways.js";
import type { ObjectStore } from "./store.js";
import type { SpecOf } from "./types.js";

type ProxySpec = SpecOf<"EnvoyProxy">;

function imageIn(spec: ProxySpec | undefined): string | undefined {
  const { envoyDeployment, envoyDaemonSet } = spec?.provider?.kubernetes ?? {};
  const container = (envoyDeployment ?? envoyDaemonSet)?.container;
  return container?.image ?? container?.imageRepository;
}

const isMerge = (mergeType: ProxySpec["mergeType"]): boolean => mergeType !== undefined && mergeType !== "Replace";

/**
 * The image, or only its repository, that a gateway's EnvoyProxy names. A Gateway's own replaces its class's, and either
 * replaces the controller's default, unless it has a mergeType (internal/gatewayapi/envoyproxy_merge.go).
 */
export function proxyImageOf(gateway: GatewayId, objects: ObjectStore, controller: Controller): string | undefined {
  const { kind, namespace, name } = targetOfGateway(gateway);
  const stored = kind === "Gateway" ? objects.get("Gateway", namespace, name) : undefined;
  const gatewayClass =
    kind === "Gateway" ? stored && classOf(stored, objects) : objects.get("GatewayClass", undefined, name);
  const ref = stored?.spec?.infrastructure?.parametersRef;
  const own = ref?.kind === "EnvoyProxy" ? objects.get("EnvoyProxy", namespace, ref.name ?? "")?.spec : undefined;
  const inherited = classProxySpec(gatewayClass, objects, controller);
  return (
    imageIn(own) ??
    (!own || isMerge(own.mergeType) ? imageIn(inherited) : undefined) ??
    (isMerge(inherited?.mergeType ?? own?.mergeType) ? imageIn(defaultProxySpec(controller)) : undefined)
  );
}
