import { eventually, gatewayClass, httpGateway, httpRoute, namespace, patchPolicy } from "../e2e/stack/index.js";
import { patchwarden, scratchDirectory, succeeded } from "../e2e/stack/index.js";
import { kubectlFor } from "../e2e/stack/kubectl.js";

// Not $KUBECONFIG, so that nobody runs these on the cluster that they happen to be logged in to.
const kubeconfig = process.env.PATCHWARDEN_TEST_KUBECONFIG;
if (!kubeconfig)
  throw new Error("set PATCHWARDEN_TEST_KUBECONFIG to a cluster that may be disrupted: see docs/testing.md");

export const cluster = kubectlFor(kubeconfig, scratchDirectory("kubectl"), "kubectl");
export const kubectl = async (...args: string[]) => succeeded(await cluster.kubectl(args)).stdout;
export const cli = (...args: string[]) => patchwarden(args, cluster);

export const own = "patchwarden-system";
export const slowly = { timeout: 300_000, interval: 1000 };

export const replicas = async () =>
  (await cluster.get("pods", "-n", own, "-l", "app.kubernetes.io/name=patchwarden")).items.filter(
    ({ metadata }) => !metadata.deletionTimestamp,
  );

export const envoyPod = () => cluster.get("pod", "patchwarden-envoy-0", "-n", own);

/** A path on one replica's port, as the API server proxies it. */
export const onReplica = ({ metadata }, path: string) =>
  `/api/v1/namespaces/${own}/pods/https:${metadata.name}:8443/proxy${path}`;

/** A namespace with a Gateway of a class of its own, which needs no load balancer and no backend. */
export function site(name: string) {
  const [gateway, listener] = [`${name}/edge`, `${name}/edge/http`];
  const envoyDeployment = { container: { resources: { requests: { cpu: "10m", memory: "64Mi" } } } };
  const kubernetes = { envoyService: { type: "ClusterIP" }, envoyDeployment };
  const proxy = {
    concurrency: 1,
    shutdown: { drainTimeout: "5s", minDrainDuration: "1s" },
    provider: { type: "Kubernetes", kubernetes },
  };
  const route = httpRoute(name, "web", { gateway: "edge", service: "web" });
  const redirect = { type: "RequestRedirect", requestRedirect: { hostname: "example.com" } };
  const objects = [
    namespace(name),
    gatewayClass(name, proxy),
    httpGateway(name, "edge", { className: name }),
    { ...route, spec: { ...route.spec, rules: [{ filters: [redirect] }] } },
  ];
  const states = async () => JSON.parse(succeeded(await cli("history", gateway, "-o", "json")).stdout).states;
  return {
    gateway,
    states,
    policy: (policy: string, ...operations: object[]) =>
      patchPolicy(
        name,
        policy,
        "edge",
        operations.map((operation) => ({ type: "Listener", name: listener, ...operation })),
      ),
    attached: (kind: string, policy: string, spec: object, target = "edge") => ({
      apiVersion: "gateway.envoyproxy.io/v1alpha1",
      kind,
      metadata: { name: policy, namespace: name },
      spec: { targetRefs: [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: target }], ...spec },
    }),
    /** The names of the HTTP filters that the real proxy runs. */
    async filters(): Promise<string[]> {
      const { configs } = JSON.parse(succeeded(await cli("render", "--gateway", gateway)).stdout);
      const listeners = configs.flatMap(({ dynamic_listeners = [] }) => dynamic_listeners);
      const { default_filter_chain: chain } = listeners.find(({ name }) => name === listener).active_state.listener;
      return chain.filters[0].typed_config.http_filters.map(({ name }) => name);
    },
    async create() {
      await cluster.mustApply(objects);
      await kubectl("wait", "gateway/edge", "-n", name, "--for=condition=Programmed", "--timeout=5m");
      await eventually(async () => (await states()).length > 0, slowly);
    },
    remove: () => cluster.delete(objects),
  };
}

export const httpFilters = "/default_filter_chain/filters/0/typed_config/http_filters";

const fieldExtraction = "envoy.extensions.filters.http.grpc_field_extraction.v3.GrpcFieldExtractionConfig";

/** The rules do not model this filter, and Envoy refuses any text as its descriptors. */
export const refusedByEnvoyAlone = (text: string) => ({
  op: "add",
  path: `${httpFilters}/0`,
  value: {
    name: "fields",
    typed_config: { "@type": `type.googleapis.com/${fieldExtraction}`, descriptor_set: { inline_string: text } },
  },
});
