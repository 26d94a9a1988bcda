import { generateKeyPairSync, randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { Agent } from "node:https";
import { join } from "node:path";
import { scratchDirectory } from "./cleanup.js";
import { eventually } from "./eventually.js";
import { kubectlFor } from "./kubectl.js";
import { freePort, request } from "./net.js";
import { launch, succeeded } from "./program.js";
import { nodeAddress, tool } from "./tools.js";

const accountDirectory = "/var/run/secrets/kubernetes.io/serviceaccount";

async function startEtcd(directory: string) {
  const [url, peerUrl] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  const etcd = launch("etcd", [
    tool("etcd"),
    `--data-dir=${join(directory, "etcd")}`,
    `--listen-client-urls=${url}`,
    `--advertise-client-urls=${url}`,
    `--listen-peer-urls=${peerUrl}`,
    "--unsafe-no-fsync",
  ]);
  await etcd.until(async () => (await request(`${url}/health`)).status === 200);
  return url;
}

function writeCredentials(directory: string, adminToken: string) {
  const [tokens, key] = [join(directory, "tokens.csv"), join(directory, "service-accounts.key")];
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  writeFileSync(tokens, `${adminToken},admin,admin,system:masters\n`);
  writeFileSync(key, privateKey.export({ type: "sec1", format: "pem" }));
  return [
    `--token-auth-file=${tokens}`,
    `--service-account-key-file=${key}`,
    `--service-account-signing-key-file=${key}`,
    "--service-account-issuer=https://kubernetes.default.svc",
  ];
}

/** etcd and kube-apiserver, with RBAC on. No controller manager runs, so nothing is garbage-collected. */
export async function startApiServer({ flags = [] as string[], keepAlive = false } = {}) {
  const advertised = nodeAddress();
  const directory = scratchDirectory("api");
  const [port, adminToken] = [await freePort(), randomUUID()];
  const url = `https://127.0.0.1:${port}`;
  const caFile = join(directory, "apiserver.crt");
  const command = [
    tool("kube-apiserver"),
    `--etcd-servers=${await startEtcd(directory)}`,
    `--cert-dir=${directory}`,
    "--bind-address=127.0.0.1",
    `--advertise-address=${advertised}`,
    `--secure-port=${port}`,
    "--service-cluster-ip-range=10.96.0.0/16",
    "--authorization-mode=RBAC",
    "--endpoint-reconciler-type=none",
    "--disable-admission-plugins=ServiceAccount",
    ...writeCredentials(directory, adminToken),
    ...flags,
  ];

  const agent = keepAlive && new Agent({ keepAlive });

  /** A request as the admin, far quicker than kubectl. It throws unless the status is 2xx. */
  async function call(method: string, path: string, body?: object) {
    const response = await request(url + path, {
      method,
      agent,
      ca: readFileSync(caFile),
      headers: {
        authorization: `Bearer ${adminToken}`,
        "content-type": method === "PATCH" ? "application/merge-patch+json" : "application/json",
      },
      body: JSON.stringify(body),
    });
    if (response.status >= 300) throw new Error(`${method} ${path}: ${response.status} ${response.body}`);
    return response.headers["content-type"] === "application/json" ? JSON.parse(response.body) : response.body;
  }

  function clientWith(token: string) {
    const kubeconfig = join(directory, `${randomUUID()}.kubeconfig`);
    const config = {
      apiVersion: "v1",
      kind: "Config",
      clusters: [
        { name: "stack", cluster: { server: url, "certificate-authority-data": readFileSync(caFile, "base64") } },
      ],
      users: [{ name: "stack", user: { token } }],
      contexts: [{ name: "stack", context: { cluster: "stack", user: "stack" } }],
      "current-context": "stack",
    };
    writeFileSync(kubeconfig, JSON.stringify(config));
    return kubectlFor(kubeconfig, directory);
  }

  async function start() {
    const started = launch("kube-apiserver", command);
    await started.until(() => call("GET", "/readyz"));
    await started.until(() => call("GET", "/api/v1/namespaces/default"));
    return started;
  }

  let program = await start();
  const admin = clientWith(adminToken);
  return {
    ...admin,
    url,
    call,
    /** What a pod is given to find the API server, here as the admin. */
    inCluster: {
      env: { KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: String(port), KUBECONFIG: undefined },
      files: { [`${accountDirectory}/token`]: adminToken, [`${accountDirectory}/ca.crt`]: readFileSync(caFile) },
    },
    output: () => program.output(),
    /** kubectl and a kubeconfig for a service account that exists. */
    async serviceAccount(namespace: string, name: string) {
      const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
      const { status } = await call("POST", path, { spec: { expirationSeconds: 86_400 } });
      return clientWith(status.token);
    },
    /** Kills the API server, runs `meanwhile`, and starts it again on the same data and port. */
    async restart(meanwhile?: () => unknown) {
      await program.stop();
      await meanwhile?.();
      program = await start();
    },
  };
}

export type ApiServer = Awaited<ReturnType<typeof startApiServer>>;

/** Installs the CRDs in a file or folder, by default those of Envoy Gateway and the Gateway API, and waits for them. */
export async function installCrds(api: ApiServer, path = tool("crds")) {
  succeeded(await api.kubectl(["apply", "--server-side", "--validate=false", "--recursive", "-f", path]));
  await eventually(async () => {
    const { items } = await api.call("GET", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions");
    for (const { spec } of items) {
      const { name: version } = spec.versions.find(({ storage }) => storage);
      const { resources } = await api.call("GET", `/apis/${spec.group}/${version}`);
      if (!resources.some(({ name }) => name === spec.names.plural)) return false;
      await api.call("GET", `/apis/${spec.group}/${version}/${spec.names.plural}?limit=1`);
    }
    return true;
  });
}
