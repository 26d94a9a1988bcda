import type { Controller } from "../../kube/controller.js";
import { objectAt, stringsAt, valueAt, type JsonObject } from "../../lib/json.js";
import { ports } from "./addresses.js";
import { declaredKinds } from "./kinds.js";
import { withoutRunningLua } from "./view/neutralise.js";

/**
 * `Translation` runs after the patches: its output in a base would be patched, which it never is in a real proxy.
 * `Secret` is about certificates for which the twin has stand-ins.
 */
const neverCalled = ["Translation", "Secret"];

export const hooksBeforePatches = (server: JsonObject): string[] =>
  stringsAt(server, "hooks", "xdsTranslator", "post").filter((hook) => !neverCalled.includes(hook));

function extensionServer(server: JsonObject, index: number, call: boolean): JsonObject {
  const post = call ? hooksBeforePatches(server) : [];
  const { secretResources: _secretResources, ...kept } = server;
  return {
    ...kept,
    // A filter is the only use whose effect shows without a hook, and each kind's sentinel has to show.
    resources: declaredKinds(server),
    // A server must have some hook, and Envoy Gateway never calls the `pre` ones.
    hooks: { xdsTranslator: post.length > 0 ? { post } : { pre: ["Route"] } },
    service: { ip: { address: "127.0.0.1", port: ports.firstExtension + index } },
  };
}

/** The controller's settings, changed only where they do not shape the config. */
export function twinSettings(controller: Controller, callExtensionServers: boolean): JsonObject {
  const { config } = controller;
  const {
    extensionManager: _one,
    extensionManagers: _many,
    telemetry: _telemetry,
    admin: _admin,
    debounce: _debounce,
    ...kept
  } = config;
  const servers = controller.extensionServers.map((server, index) =>
    extensionServer(server, index, callExtensionServers),
  );
  return {
    ...kept,
    ...(servers.length > 1 ? { extensionManagers: servers } : servers[0] && { extensionManager: servers[0] }),
    apiVersion: "gateway.envoyproxy.io/v1alpha1",
    kind: "EnvoyGateway",
    gateway: { controllerName: controller.name },
    envoyProxy: withoutRunningLua(objectAt(config, "envoyProxy") ?? {}),
    logging: { level: { default: "error" }, encoder: "JSON" },
    xdsServer: { maxConnectionAge: "87600h" },
    // Gateway namespace mode is left out: it wants tokens from a real API server, and moves nothing but the proxies.
    provider: {
      type: "Kubernetes",
      kubernetes: {
        proxyTopologyInjector: valueAt(config, "provider", "kubernetes", "proxyTopologyInjector") ?? {},
        // Only the leader writes statuses. It also tries to deploy proxies, which the facade refuses.
        leaderElection: { disable: true },
        client: { rateLimit: { qps: 100_000, burst: 100_000 } },
      },
    },
  };
}
