import { setTimeout as sleep } from "node:timers/promises";
import {
  controllerNamespace,
  eventually,
  namespace,
  request,
  startEnvoy,
  startEnvoyGateway,
  startStack,
  startWebhook,
  tool,
} from "../../test/e2e/stack/index.js";
import { oneOperation, range, route, storedPolicy, surroundings } from "./gateway.js";
import { admissionReview, percentile } from "./load.js";
import { printTable } from "./table.js";
import { memoryOf } from "./usage.js";

const routes = 10_000;
const httpRoutes = "/apis/gateway.networking.k8s.io/v1/namespaces/bench/httproutes";
const patchPolicies = "/apis/gateway.envoyproxy.io/v1alpha1/namespaces/bench/envoypatchpolicies";

const megabytes = (pid: number, field: string) => memoryOf(pid, field) / 1e6;

/** A controller that is not the leader serves xDS and writes no status, which for 10,000 routes takes many minutes. */
async function startFollower(api) {
  await api.mustApply({
    apiVersion: "coordination.k8s.io/v1",
    kind: "Lease",
    metadata: { name: "5b9825d2.gateway.envoyproxy.io", namespace: controllerNamespace },
    spec: { holderIdentity: "bench", leaseDurationSeconds: 86_400 },
  });
  await startEnvoyGateway(api, { provider: { kubernetes: { leaderElection: { disable: false } } } });
}

async function largeCluster() {
  const { api, backend, controller } = await startStack();
  await api.mustApply([namespace("patchwarden-system"), surroundings, backend.service("bench", "web")]);
  const envoy = await startEnvoy(api, "bench/edge");
  // It would translate them all again for each route that arrives.
  await controller.stop();
  const left = range(routes, (index) => route(index));
  await Promise.all(
    range(8, async () => {
      while (left.length > 0) await api.call("POST", httpRoutes, left.pop());
    }),
  );
  await api.mustApply(range(100, (index) => storedPolicy(index, routes)));
  await startFollower(api);
  await eventually(async () => (await request(envoy.url(80, "/r0"))).status === 200, {
    timeout: 900_000,
    interval: 1000,
  });
  return api;
}

/** The webhook on a real cluster with a twin and a proxy, while policies are reviewed and stored objects change. */
export async function soak(minutes: number) {
  const api = await largeCluster();
  const webhook = await startWebhook(["--envoy-gateway", tool("envoy-gateway")], { kubeconfig: api.kubeconfig });
  const counts = { reviews: 0, unverified: 0, timedOut: 0, changes: 0 };
  async function review(object, old?) {
    const { status, body } = await request(`${webhook.url}/validate?timeout=30s`, {
      method: "POST",
      ca: webhook.ca(),
      headers: { "content-type": "application/json" },
      body: JSON.stringify(admissionReview(object, ++counts.reviews, { old, dryRun: true })),
    });
    if (status === 504) return void counts.timedOut++;
    if (status !== 200 || !body.includes('"allowed":true')) throw new Error(`unexpected: ${body}`);
    if (/\[PW80[0-6]/.test(body)) counts.unverified++;
  }

  const end = Date.now() + minutes * 60_000;
  async function every(ms: number, act: (turn: number) => unknown) {
    for (let turn = 0; Date.now() < end; turn++) await Promise.all([act(turn), sleep(ms)]);
  }
  const samples: number[] = [];
  await Promise.all([
    every(1000, () => samples.push(megabytes(webhook.pid, "VmRSS"))),
    every(50, (turn) => review(oneOperation(turn, routes))),
    every(30_000, async (turn) => {
      const [index, before] = [1000 + turn, await api.call("GET", `${httpRoutes}/r${1000 + turn}`)];
      const { spec } = route(index, `/moved${turn}`);
      await review({ ...before, spec: { ...before.spec, rules: spec.rules } }, before);
      await api.call("PATCH", `${httpRoutes}/r${index}`, { spec });
      await api.call("DELETE", `${patchPolicies}/stored-${turn}`);
      await api.call("POST", patchPolicies, storedPolicy(100 + turn, routes));
      counts.changes += 3;
    }),
  ]);

  const quarters = range(4, (at) => samples.slice((at * samples.length) / 4, ((at + 1) * samples.length) / 4));
  printTable(
    `Memory at 10,000 routes and 100 stored policies: ${JSON.stringify(counts)}, peak ${Math.round(megabytes(webhook.pid, "VmHWM"))} MB`,
    quarters.map((values, at) => ({
      Minutes: `${(at * minutes) / 4} to ${((at + 1) * minutes) / 4}`,
      "Median RSS, MB": percentile(values, 0.5),
      "Highest RSS, MB": Math.max(...values),
    })),
  );
}
