import { readFileSync } from "node:fs";
import { join } from "node:path";
import { groupOf, knownKinds, listenerRelatedKinds } from "../../../src/kube/kinds.js";
import type { ApiServer } from "./api-server.js";
import { scratchDirectory } from "./cleanup.js";
import { freePort, request } from "./net.js";
import { launch, run } from "./program.js";
import { projectRoot } from "./tools.js";

const command = [process.execPath, join(projectRoot, "dist/cli/main.js")];

// Without this, a command that is given no kubeconfig would find the developer's own.
const noKubeconfig = "/dev/null";

/** Runs the built CLI to its end. */
export const patchwarden = (args: string[], { kubeconfig = noKubeconfig, input = "" } = {}) =>
  run([...command, ...args], { env: { KUBECONFIG: kubeconfig }, input });

/** Starts the built `patchwarden serve` with more arguments, and waits until it is ready. */
export async function startWebhook(args: string[], { kubeconfig = noKubeconfig } = {}) {
  const [port, certDir] = [await freePort(), scratchDirectory("certs")];
  const serve = [...command, "serve", "--port", String(port), "--cert-dir", certDir, ...args];
  const program = launch("patchwarden", serve, { env: { KUBECONFIG: kubeconfig } });
  const url = `https://127.0.0.1:${port}`;
  const ca = () => readFileSync(join(certDir, "ca.crt"));
  const get = (path: string) => request(url + path, { ca: ca() });
  await program.until(async () => (await get("/readyz")).status === 200);
  return { ...program, url, certDir, ca, get };
}

export type Webhook = Awaited<ReturnType<typeof startWebhook>>;

function configuration(kind: string, path: string, kinds: string[], operations: string[]) {
  const rules = knownKinds
    .filter((known) => kinds.includes(known.kind))
    .map(({ apiVersion, plural }) => ({
      apiGroups: [groupOf(apiVersion)],
      apiVersions: ["*"],
      resources: [plural],
      operations,
    }));
  const webhook = {
    name: `${path}.patchwarden.dev`,
    clientConfig: { service: { path: `/${path}` } },
    rules,
    sideEffects: "NoneOnDryRun",
    admissionReviewVersions: ["v1"],
  };
  return {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind,
    metadata: { name: "patchwarden" },
    webhooks: [webhook],
  };
}

const defaultConfigurations = () => [
  configuration("MutatingWebhookConfiguration", "mutate", ["EnvoyPatchPolicy"], ["CREATE", "UPDATE"]),
  configuration(
    "ValidatingWebhookConfiguration",
    "validate",
    ["EnvoyPatchPolicy", ...listenerRelatedKinds],
    ["CREATE", "UPDATE", "DELETE"],
  ),
];

const probe = {
  apiVersion: "gateway.envoyproxy.io/v1alpha1",
  kind: "EnvoyPatchPolicy",
  metadata: { name: "probe" },
  spec: { type: "JSONPatch", targetRef: { group: "gateway.networking.k8s.io", kind: "Gateway", name: "probe" } },
};

async function callsMade(api: ApiServer, type: string) {
  const metrics: string = await api.call("GET", "/metrics");
  return metrics.match(new RegExp(`^apiserver_admission_webhook_request_total.*type="${type}".*`, "gm"))?.join();
}

/**
 * Registers webhook configurations, each pointed at `webhook` in place of its Service, and waits until the API server
 * calls them. They fail closed and wait as long as they may, so that a slow machine cannot turn a denial into silence.
 */
export async function registerWebhook(api: ApiServer, webhook: Webhook, configurations = defaultConfigurations()) {
  const local = (hook) => ({
    ...hook,
    clientConfig: { url: webhook.url + hook.clientConfig.service.path, caBundle: webhook.ca().toString("base64") },
    failurePolicy: "Fail",
    timeoutSeconds: 30,
  });
  for (const configuration of configurations) {
    const type = configuration.kind === "MutatingWebhookConfiguration" ? "admit" : "validating";
    const before = await callsMade(api, type);
    await api.mustApply({ ...configuration, webhooks: configuration.webhooks.map(local) });
    await webhook.until(async () => {
      await api.apply(probe, "--dry-run=server");
      return (await callsMade(api, type)) !== before;
    });
  }
}
