import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { ApiServer } from "./api-server.js";
import { scratchDirectory } from "./cleanup.js";
import { controllerNamespace } from "./envoy-gateway.js";
import { eventually } from "./eventually.js";
import { objectsOf } from "./kubectl.js";
import { freePort, request } from "./net.js";
import { namespace } from "./objects.js";
import { launch, run } from "./program.js";
import { projectRoot } from "./tools.js";

const built = join(projectRoot, "dist/cli/main.js");

// Without this, a command that is given no kubeconfig would find the developer's own.
const noKubeconfig = "/dev/null";

/** Runs the built CLI to its end. */
export const patchwarden = (args: string[], { kubeconfig = noKubeconfig, input = "" } = {}) =>
  run([process.execPath, built, ...args], { env: { KUBECONFIG: kubeconfig }, input });

/** Starts the built `patchwarden serve` with more arguments, and waits until it is ready. */
export async function startWebhook(args: string[], { kubeconfig = noKubeconfig, main = built } = {}) {
  const [port, certDir] = [await freePort(), scratchDirectory("certs")];
  const serve = [process.execPath, main, "serve", "--port", String(port), "--cert-dir", certDir, ...args];
  const program = launch("patchwarden", serve, { env: { KUBECONFIG: kubeconfig } });
  const url = `https://127.0.0.1:${port}`;
  const ca = () => readFileSync(join(certDir, "ca.crt"));
  const get = (path: string) => request(url + path, { ca: ca() });
  await program.until(async () => (await get("/readyz")).status === 200);
  return { ...program, url, certDir, ca, get };
}

export type Webhook = Awaited<ReturnType<typeof startWebhook>>;

const installed = () => objectsOf(readFileSync(join(projectRoot, "manifests/install.yaml"), "utf8"));

const isWebhookConfiguration = ({ kind }) => kind.endsWith("WebhookConfiguration");

/** The admission policy that narrows what the account may do to patch policies. */
export const policyConfinement = () =>
  installed().filter(({ metadata }) => metadata.name === "patchwarden-opted-in-only");

/** Applies the namespace, service account and roles of manifests/install.yaml, and gives a client for that account. */
export async function installAccount(api: ApiServer) {
  const objects = installed().filter(({ kind }) =>
    /^(Namespace|ConfigMap|ServiceAccount|(Cluster)?Role(Binding)?)$/.test(kind),
  );
  await api.mustApply([namespace(controllerNamespace), objects]);
  const { metadata } = objects.find(({ kind }) => kind === "ServiceAccount");
  const account = await api.serviceAccount(metadata.namespace, metadata.name);
  await eventually(async () => (await account.kubectl(["auth", "can-i", "list", "namespaces"])).code === 0);
  return account;
}

// The mutating webhook is called only for a policy with an annotation of ours.
const probe = {
  apiVersion: "gateway.envoyproxy.io/v1alpha1",
  kind: "EnvoyPatchPolicy",
  metadata: { name: "probe", annotations: { "patchwarden.dev/await-target": "true" } },
  spec: { type: "JSONPatch", targetRef: { group: "gateway.networking.k8s.io", kind: "Gateway", name: "probe" } },
};

async function callsAnswered(api: ApiServer, type: string) {
  const metrics: string = await api.call("GET", "/metrics");
  return metrics
    .match(new RegExp(`^apiserver_admission_webhook_request_total{code="[24].*type="${type}".*`, "gm"))
    ?.join();
}

/**
 * Registers webhook configurations, by default those of manifests/install.yaml, each pointed at `webhook` in place of its
 * Service, and waits until the API server calls them. They fail closed and wait as long as they may, so that a slow
 * machine cannot turn a denial into silence.
 */
export async function registerWebhook(
  api: ApiServer,
  webhook: Webhook,
  configurations = installed().filter(isWebhookConfiguration),
) {
  const local = (path: string) => (hook) => ({
    ...hook,
    clientConfig: { url: webhook.url + path, caBundle: webhook.ca().toString("base64") },
    failurePolicy: "Fail",
    timeoutSeconds: 30,
  });
  for (const configuration of configurations) {
    const type = configuration.kind === "MutatingWebhookConfiguration" ? "admit" : "validating";
    const before = await callsAnswered(api, type);
    const webhooks = configuration.webhooks.map(local(type === "admit" ? "/mutate" : "/validate"));
    await api.mustApply({ ...configuration, webhooks });
    await webhook.until(async () => {
      await api.apply(probe, "--dry-run=server");
      return (await callsAnswered(api, type)) !== before;
    });
  }
}
