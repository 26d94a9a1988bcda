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

/** The EnvoyProxy specs that bear on a gateway, the most specific first. Merged Gateways have none of their own. */
function proxySpecs(gateway: GatewayId, objects: ObjectStore, controller: Controller): ProxySpec[] {
  const { kind, namespace, name } = targetOfGateway(gateway);
  const stored = kind === "Gateway" ? objects.get("Gateway", namespace, name) : undefined;
  const gatewayClass =
    kind === "Gateway" ? stored && classOf(stored, objects) : objects.get("GatewayClass", undefined, name);
  const ref = stored?.spec?.infrastructure?.parametersRef;
  const own = ref?.kind === "EnvoyProxy" ? objects.get("EnvoyProxy", namespace, ref.name ?? "")?.spec : undefined;
  return [own, classProxySpec(gatewayClass, objects, controller), defaultProxySpec(controller)].flatMap(
    (spec) => spec ?? [],
  );
}

/** The image, or only its repository, that a gateway's EnvoyProxy names. One with no mergeType replaces those above it. */
export const proxyImageOf = (gateway: GatewayId, objects: ObjectStore, controller: Controller): string | undefined =>
  imageIn(
    proxySpecs(gateway, objects, controller).find(
      (spec) => imageIn(spec) !== undefined || (spec.mergeType ?? "Replace") === "Replace",
    ),
  );
