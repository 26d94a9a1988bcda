import { join } from "node:path";
import { eventually, gatewayClass, httpGateway, httpRoute, namespace, nodeAddress } from "../stack/index.js";
import { projectRoot, run, succeeded, tool, type ApiServer } from "../stack/index.js";
import { startPod } from "./pod.js";
import { forward, startService } from "./service.js";

export const ownNamespace = "patchwarden-system";
export const manifests = join(projectRoot, "manifests");
export const chart = join(manifests, "chart");

export const helm = async (api: ApiServer, ...args: string[]) =>
  succeeded(await run([tool("helm"), "--kubeconfig", api.kubeconfig, "--namespace", ownNamespace, ...args]));

/** Gateway shop/edge with one route. */
export const shop = (backend) => [
  gatewayClass("eg"),
  namespace("shop"),
  backend.service("shop", "web"),
  httpGateway("shop", "edge"),
  httpRoute("shop", "web", { gateway: "edge", service: "web" }),
];

export const policies = "/apis/gateway.envoyproxy.io/v1alpha1/namespaces/shop/envoypatchpolicies";

export const policy = (name: string, operation: object, { type = "listener.v3.Listener", annotations = {} } = {}) => ({
  apiVersion: "gateway.envoyproxy.io/v1alpha1",
  kind: "EnvoyPatchPolicy",
  metadata: { name, namespace: "shop", annotations },
  spec: {
    type: "JSONPatch",
    targetRef: { group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" },
    jsonPatches: [{ type: `type.googleapis.com/envoy.config.${type}`, name: "shop/edge/http", operation }],
  },
});

export const goodPolicy = (name: string) =>
  policy(name, { op: "replace", path: "/per_connection_buffer_limit_bytes", value: 65_536 });

/** Only the listener's real config shows this to be wrong: it has no named filter chains. */
export const badPolicy = (name: string, annotations = {}) =>
  policy(name, { op: "replace", path: "/filter_chains/0/name", value: "x" }, { annotations });

/** Stands in for the parts of a cluster that turn the installed Deployment and Service into running, reachable pods. */
export async function startNode(api: ApiServer) {
  const port = Number(new URL(api.url).port);
  await forward({ host: nodeAddress(), port }, () => ({ host: "127.0.0.1", port }));
  const endpoints = await startService(await api.get("service", "patchwarden", "-n", ownNamespace));
  async function addReplica() {
    const pod = await startPod(api, await api.get("deployment", "patchwarden", "-n", ownNamespace));
    endpoints.add(pod.endpoint);
    return pod;
  }
  return { endpoints, addReplica };
}

/** Waits until the API server has loaded the webhooks and their CA, and gets a verdict from them. */
export const untilEnforced = (api: ApiServer) =>
  eventually(async () =>
    (await api.apply(badPolicy("probe"), "--dry-run=server")).stderr.includes("denied the request"),
  );
