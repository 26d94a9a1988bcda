import { readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { withPodNetwork } from "../stack/container.js";
import { launch, nodeAddress, projectRoot, request, run, scratchDirectory, succeeded, tool } from "../stack/index.js";
import type { ApiServer, Program } from "../stack/index.js";

const mountsScript = fileURLToPath(new URL("mounts", import.meta.url));

/** The command, made to run in a read-only root with these mounts (`SOURCE:TARGET:ro|rw`) and no other variables. */
export const inRoot = (mounts: string[], variables: string[], command: string[]) => [
  ...["unshare", "--mount", mountsScript, scratchDirectory("root"), ...mounts, "--"],
  ...["env", "-i", ...variables, ...command],
];

/** What stands in for each container's image: its files and its entry point. */
const images = {
  webhook: () => ({
    files: [
      ...["package.json", "dist", "src", "node_modules"].map(
        (entry) => `${realpathSync(join(projectRoot, entry))}:/app/${entry}:ro`,
      ),
      `${process.execPath}:/opt/node:ro`,
    ],
    entrypoint: ["/opt/node", "/app/dist/cli/main.js"],
  }),
  twin: () => ({ files: [`${tool("envoy-gateway")}:/opt/envoy-gateway:ro`], entrypoint: ["/opt/envoy-gateway"] }),
};

async function volumeFiles(api: ApiServer, namespace: string, spec, { projected, secret, configMap }) {
  const read = async (plural: string, name: string) =>
    Object.entries<string>((await api.call("GET", `/api/v1/namespaces/${namespace}/${plural}/${name}`)).data);
  if (configMap) return read("configmaps", configMap.name);
  if (secret) return (await read("secrets", secret.secretName)).map(([key, value]) => [key, atob(value)]);
  if (!projected) return [];
  const { kubeconfig } = await api.serviceAccount(namespace, spec.serviceAccountName);
  const { users, clusters } = JSON.parse(readFileSync(kubeconfig, "utf8"));
  const ca = atob(clusters[0].cluster["certificate-authority-data"]);
  return Object.entries({ token: users[0].user.token, "ca.crt": ca, namespace });
}

async function makeVolumes(api: ApiServer, namespace: string, spec) {
  const folders: Record<string, string> = {};
  for (const volume of spec.volumes) {
    folders[volume.name] = scratchDirectory("volume");
    for (const [name, content] of await volumeFiles(api, namespace, spec, volume))
      writeFileSync(join(folders[volume.name], name), content);
  }
  return folders;
}

/**
 * Stands in for the kubelet and a container runtime. It runs the Deployment's containers in one network namespace, each
 * with a read-only root and only the arguments, variables and volumes that its spec gives it.
 */
export async function startPod(api: ApiServer, { metadata, spec: { template } }) {
  const pod = { metadata: { ...template.metadata, generateName: `${metadata.name}-` }, spec: template.spec };
  const podName = (await api.call("POST", `/api/v1/namespaces/${metadata.namespace}/pods`, pod)).metadata.name;
  const volumes = await makeVolumes(api, metadata.namespace, template.spec);
  const { address, command } = withPodNetwork(["sh", "-c", "echo up && exec sleep infinity"]);
  const sandbox = launch("sandbox", command);
  await sandbox.until(() => sandbox.output().includes("up"));

  function inside(container, command?: string[]) {
    const { files, entrypoint } = images[container.name]();
    const mounts = container.volumeMounts.map(
      ({ name, mountPath, readOnly }) => `${volumes[name]}:${mountPath}:${readOnly ? "ro" : "rw"}`,
    );
    const variables = [
      "PATH=/usr/sbin:/usr/bin:/sbin:/bin",
      "HOME=/",
      `KUBERNETES_SERVICE_HOST=${nodeAddress()}`,
      `KUBERNETES_SERVICE_PORT=${new URL(api.url).port}`,
      ...(container.env ?? []).filter(({ value }) => value).map(({ name, value }) => `${name}=${value}`),
    ];
    const args = container.args.map((argument) => argument.replace("$(POD_NAME)", podName));
    const contained = inRoot([...files, ...mounts], variables, command ?? [...entrypoint, ...args]);
    return ["nsenter", `--target=${sandbox.pid}`, "--net", ...contained];
  }

  const containers: Record<string, Program> = {};
  async function start(name: string) {
    const container = template.spec.containers.find((container) => container.name === name);
    containers[name] = launch(name, inside(container));
    const hook = container.lifecycle?.postStart?.exec.command;
    if (hook) succeeded(await run(inside(container, hook)));
  }
  for (const { name } of template.spec.containers) await start(name);

  const [{ ports, readinessProbe }] = template.spec.containers;
  const endpoint = { host: address, port: ports[0].containerPort };
  // The kubelet's probes verify no certificate either.
  const get = (path: string) => request(`https://${address}:${endpoint.port}${path}`, { rejectUnauthorized: false });
  /** The sum of the series whose line starts with `prefix`. */
  const metric = async (prefix: string) =>
    (await get("/metrics")).body
      .split("\n")
      .filter((line) => line.startsWith(prefix))
      .reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
  /** Like the kubelet, it starts again a twin that exits, or that fails its liveness probe after the probe's delay. */
  function twinReady() {
    let startedAt = Date.now();
    return containers.webhook.until(async () => {
      if ((await metric("patchwarden_twin_ready")) === 1) return true;
      const isStuck = Date.now() - startedAt > 30_000 && (await get("/twinz")).status !== 200;
      if (containers.twin.running() && !isStuck) return false;
      await containers.twin.stop();
      await start("twin");
      startedAt = Date.now();
      return false;
    });
  }

  await containers.webhook.until(async () => (await get(readinessProbe.httpGet.path)).status === 200);
  if (containers.twin) await twinReady();
  return { endpoint, volumes, containers, start, get, metric, twinReady };
}

export type Pod = Awaited<ReturnType<typeof startPod>>;
