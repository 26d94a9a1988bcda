import { objectAt, objectsAt, stringAt, valueAt, type JsonObject } from "../lib/json.js";

/** How the cluster's Envoy Gateway is set up. */
export interface Controller {
  /** The `controllerName` of the GatewayClasses that it serves. */
  readonly name: string;
  readonly namespace: string;
  /** Such as `v1.9.0`; absent where it could not be told. */
  readonly version?: string;
  readonly patchPoliciesEnabled: boolean;
  /** Proxies run in their Gateway's namespace, not the controller's. */
  readonly gatewayNamespaceMode: boolean;
  /** The settings of each extension server that it calls. */
  readonly extensionServers: readonly JsonObject[];
  /** The whole `EnvoyGateway` document. */
  readonly config: JsonObject;
}

/** Without the controller's settings, patch policies are taken to be enabled: nobody would review them otherwise. */
const assumedConfig: JsonObject = {
  apiVersion: "gateway.envoyproxy.io/v1alpha1",
  kind: "EnvoyGateway",
  extensionApis: { enableEnvoyPatchPolicy: true, enableBackend: true },
};

export function controllerOf(config = assumedConfig, namespace = "envoy-gateway-system", version?: string): Controller {
  const single = objectAt(config, "extensionManager");
  return {
    name: stringAt(config, "gateway", "controllerName") ?? "gateway.envoyproxy.io/gatewayclass-controller",
    namespace,
    version,
    patchPoliciesEnabled: valueAt(config, "extensionApis", "enableEnvoyPatchPolicy") === true,
    gatewayNamespaceMode: stringAt(config, "provider", "kubernetes", "deploy", "type") === "GatewayNamespace",
    extensionServers: single ? [single] : objectsAt(config, "extensionManagers"),
    config,
  };
}
