import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { parse } from "yaml";
import type { ApiServer } from "./api-server.js";
import { secretFiles, withFiles, withPodNetwork, type Files } from "./container.js";
import { eventually } from "./eventually.js";
import { nodeName } from "./kubelet.js";
import { request } from "./net.js";
import { launch } from "./program.js";
import { nodeAddress, tool } from "./tools.js";

function ownerLabels(gateway: string) {
  const [namespace, name] = gateway.split("/");
  const prefix = "gateway.envoyproxy.io/owning-gateway";
  return name ? `${prefix}-namespace=${namespace},${prefix}-name=${name}` : `${prefix}class=${gateway}`;
}

async function deploymentOf(api: ApiServer, gateway: string) {
  const { items } = await api.call("GET", `/apis/apps/v1/deployments?labelSelector=${ownerLabels(gateway)}`);
  if (items.length === 0) throw new Error(`Envoy Gateway has made no Deployment for ${gateway}`);
  return items[0];
}

async function volumeFiles(api: ApiServer, { metadata, spec }, { name, mountPath }): Promise<Files> {
  const inNamespace = `/api/v1/namespaces/${metadata.namespace}`;
  const { secret, configMap, projected } = spec.volumes.find((volume) => volume.name === name);
  if (secret) return secretFiles(mountPath, await api.call("GET", `${inNamespace}/secrets/${secret.secretName}`));
  if (configMap) {
    const { data } = await api.call("GET", `${inNamespace}/configmaps/${configMap.name}`);
    return Object.fromEntries(configMap.items.map(({ key, path }) => [join(mountPath, path), data[key]]));
  }
  const { audience, path } = projected.sources[0].serviceAccountToken;
  const boundObjectRef = { apiVersion: "v1", kind: "Pod", name: metadata.name, uid: metadata.uid };
  const { status } = await api.call("POST", `${inNamespace}/serviceaccounts/${spec.serviceAccountName}/token`, {
    spec: { audiences: [audience], boundObjectRef },
  });
  return { [join(mountPath, path)]: status.token };
}

/** There is no DNS, and the kubelet stand-in is outside the pod, so two addresses change. Nothing else does. */
function reachable(bootstrapText: string) {
  const bootstrap = parse(bootstrapText);
  const xds = bootstrap.static_resources.clusters.find(({ name }) => name === "xds_cluster");
  xds.load_assignment.endpoints[0].lb_endpoints[0].endpoint.address.socket_address.address = nodeAddress();
  bootstrap.admin.address.socket_address.address = "0.0.0.0";
  return JSON.stringify(bootstrap);
}

function argumentsOf({ metadata }, container): string[] {
  const variables = { ENVOY_POD_NAME: metadata.name, ENVOY_POD_NAMESPACE: metadata.namespace, ENVOY_SERVICE_ZONE: "" };
  const args = container.args.map((arg) => arg.replace(/\$\((\w+)\)/g, (whole, name) => variables[name] ?? whole));
  const bootstrap = args.indexOf("--config-yaml") + 1;
  return [...args.with(bootstrap, reachable(args[bootstrap])), "--concurrency", "1", "--disable-hot-restart"];
}

/**
 * One more replica of the Deployment that Envoy Gateway made for `namespace/name`, or for a merged class: a Pod object,
 * and a real Envoy at the pod's address. With `ready: false` it waits only for the admin port, not for the config.
 */
export async function startEnvoy(api: ApiServer, gateway: string, { ready = true } = {}) {
  const { metadata, spec } = await eventually(() => deploymentOf(api, gateway));
  const name = `${metadata.name}-${randomUUID().slice(0, 5)}`;
  const pods = `/api/v1/namespaces/${metadata.namespace}/pods`;
  const pod = await api.call("POST", pods, {
    metadata: { ...spec.template.metadata, name },
    spec: { ...spec.template.spec, nodeName },
  });
  const container = pod.spec.containers.find(({ name }) => name === "envoy");
  const volumes = await eventually(() => Promise.all(container.volumeMounts.map((at) => volumeFiles(api, pod, at))));
  const { address, command } = withPodNetwork(
    withFiles(Object.assign({}, ...volumes), [tool("envoy"), ...argumentsOf(pod, container)]),
  );
  const program = launch(`Envoy for ${gateway}`, command);
  const admin = (path: string) => request(`http://${address}:19000${path}`);
  const probe = container.readinessProbe.httpGet;
  const isReady = async () => (await request(`http://${address}:${probe.port}${probe.path}`)).status === 200;
  await program.until(ready ? isReady : () => admin("/ready"));
  await api.call("PATCH", `${pods}/${name}/status`, { status: { phase: "Running", podIP: address } });

  return {
    name,
    namespace: metadata.namespace as string,
    address,
    program,
    /** A GET on the admin port. */
    admin,
    configDump: async () => JSON.parse((await admin("/config_dump?include_eds")).body),
    /** A counter or gauge, which is 0 until Envoy has made it. */
    async stat(name: string) {
      const line = (await admin("/stats")).body.split("\n").find((line) => line.startsWith(`${name}: `));
      return Number(line?.slice(name.length + 2) ?? 0);
    },
    /** Where the proxy serves a Gateway's port. */
    url: (port = 80, path = "/") => `http://${address}:${port < 1024 ? port + 10_000 : port}${path}`,
    /** Deletes the pod with its grace period: it is terminating, and Envoy still runs. */
    terminate: () => api.call("DELETE", `${pods}/${name}`),
    async stop() {
      await program.stop();
      await api.call("DELETE", `${pods}/${name}?gracePeriodSeconds=0`);
    },
  };
}

export type Envoy = Awaited<ReturnType<typeof startEnvoy>>;
