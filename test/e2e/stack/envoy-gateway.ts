import { stringify } from "yaml";
import type { ApiServer } from "./api-server.js";
import { secretFiles, withFiles } from "./container.js";
import { request } from "./net.js";
import { namespace } from "./objects.js";
import { launch, run, succeeded } from "./program.js";
import { gatewayVersion, tool } from "./tools.js";

export const controllerNamespace = "envoy-gateway-system";

const defaults = {
  apiVersion: "gateway.envoyproxy.io/v1alpha1",
  kind: "EnvoyGateway",
  gateway: { controllerName: "gateway.envoyproxy.io/gatewayclass-controller" },
  extensionApis: { enableEnvoyPatchPolicy: true, enableBackend: true },
  provider: {
    type: "Kubernetes",
    kubernetes: { leaderElection: { disable: true }, proxyTopologyInjector: { disabled: true } },
  },
};

const isRecord = (value) => value?.constructor === Object;

const merged = (base, extra) =>
  isRecord(base) && isRecord(extra)
    ? { ...base, ...Object.fromEntries(Object.entries(extra).map(([key, value]) => [key, merged(base[key], value)])) }
    : extra;

/** The ConfigMap and the Deployment of Envoy Gateway's chart, as far as they tell its settings and version. */
export function controllerObjects(settings: object = {}, version = gatewayVersion) {
  const labels = { "control-plane": "envoy-gateway" };
  const container = {
    name: "envoy-gateway",
    image: `envoyproxy/gateway:${version}`,
    args: ["server", "--config-path=/config/envoy-gateway.yaml"],
  };
  return [
    {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: "envoy-gateway-config", namespace: controllerNamespace },
      data: { "envoy-gateway.yaml": stringify(merged(defaults, settings)) },
    },
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name: "envoy-gateway", namespace: controllerNamespace, labels },
      spec: {
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers: [container] } },
      },
    },
  ] as const;
}

/** The real controller. `settings` are merged into its `EnvoyGateway` document. Its ports are fixed: one at a time. */
export async function startEnvoyGateway(api: ApiServer, settings: object = {}) {
  const [configMap, deployment] = controllerObjects(settings);
  await api.mustApply([namespace(controllerNamespace), configMap, deployment]);
  const env = { KUBECONFIG: api.kubeconfig, ENVOY_GATEWAY_NAMESPACE: controllerNamespace };
  succeeded(await run([tool("envoy-gateway"), "certgen", "--disable-topology-injector"], { env }));

  const certificates = await api.call("GET", `/api/v1/namespaces/${controllerNamespace}/secrets/envoy-gateway`);
  const files = {
    ...secretFiles("/certs", certificates),
    "/config/envoy-gateway.yaml": configMap.data["envoy-gateway.yaml"],
    ...api.inCluster.files,
  };
  const command = withFiles(files, [tool("envoy-gateway"), ...deployment.spec.template.spec.containers[0].args]);
  const program = launch("envoy-gateway", command, { env: { ...env, ...api.inCluster.env } });
  await program.until(async () => (await request("http://127.0.0.1:8081/readyz")).status === 200);
  return program;
}
