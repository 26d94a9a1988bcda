import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { mapConcurrently } from "../../src/lib/concurrency.js";
import {
  eventually,
  gatewayClass,
  httpGateway,
  installAccount,
  installCrds,
  listen,
} from "../../test/e2e/stack/index.js";
import { namespace, projectRoot, request, run, startApiServer, startWebhook } from "../../test/e2e/stack/index.js";
import { stopAll, succeeded, tool, type ApiServer, type Webhook } from "../../test/e2e/stack/index.js";
import { baseOf, everyRoute, manifests, range, saved, sourcesOf, storedPolicy, surroundings } from "./gateway.js";
import { admissionReview } from "./load.js";
import { printTable } from "./table.js";
import { cpuSecondsOf, memoryOf } from "./usage.js";

const mebibyte = 2 ** 20;

async function emptyCluster() {
  const api = await startApiServer();
  await installCrds(api);
  await installCrds(api, join(projectRoot, "manifests/chart/crds"));
  await api.mustApply(namespace("bench"));
  return { api, account: await installAccount(api) };
}

const metric = async (webhook: Webhook, name: string) =>
  Number(new RegExp(`^patchwarden_${name} (.*)`, "m").exec((await webhook.get("/metrics")).body)?.[1]);

export async function configMaps() {
  const rows = [];
  for (const [count, bytes] of [
    [0, 0],
    [500, 500_000],
    [5000, 50_000],
  ]) {
    const { api, account } = await emptyCluster();
    const data = { "dashboard.json": "x".repeat(bytes) };
    await mapConcurrently(range(count, String), 4, (name) =>
      api.call("POST", "/api/v1/namespaces/bench/configmaps", { metadata: { name }, data }),
    );
    const webhook = await startWebhook([], account);
    await api.restart();
    const restartedAt = performance.now();
    await eventually(async () => (await metric(webhook, "cache_age_seconds")) * 1000 < performance.now() - restartedAt);
    await sleep(5000);
    rows.push({ ConfigMaps: count, "kB each": bytes / 1000, "Peak, MiB": memoryOf(webhook.pid, "VmHWM") / mebibyte });
    await stopAll();
  }
  printTable("Unrelated ConfigMaps, with a restart of the API server", rows);
}

export async function commits() {
  const sources = ["--base", await baseOf(1000), "--resources", saved("stored.yaml", surroundings)];
  const usage = "data:text/javascript,process.on('exit', () => console.error(JSON.stringify(process.resourceUsage())))";
  const rows = [];
  for (const count of [100, 500, 1000]) {
    const commit = saved(
      "commit.yaml",
      range(count, (index) => storedPolicy(index, 1000)),
    );
    const command = [process.execPath, "--import", usage, join(projectRoot, "dist/cli/main.js"), "check", commit];
    const { stderr } = succeeded(await run([...command, ...sources]));
    const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr.trim().split("\n").at(-1));
    rows.push({ Policies: count, "CPU, s": (userCPUTime + systemCPUTime) / 1e6, "Peak, MiB": maxRSS / 1024 });
  }
  printTable("`check` of one commit on 1,000 routes", rows);
}

async function podLists(api: ApiServer) {
  const metrics: string = await api.call("GET", "/metrics");
  const series = metrics.matchAll(/^apiserver_request_total{.*resource="pods".*verb="LIST".*} (\d+)$/gm);
  return [...series].reduce((sum, [, count]) => sum + Number(count), 0);
}

/** No proxy runs, so this is the audit's own cost. */
export async function idleAudit() {
  const worlds = {
    "300 Gateways": [gatewayClass("eg"), range(300, (index) => httpGateway("bench", `g${index}`))],
    "250 policies": [manifests(100), range(250, (index) => storedPolicy(index, 100))],
  };
  const rows = [];
  for (const [name, objects] of Object.entries(worlds)) {
    const { api, account } = await emptyCluster();
    await api.mustApply(objects, "--server-side");
    const webhook = await startWebhook(["--envoy-gateway", tool("envoy-gateway")], account);
    const isSettled = async () =>
      (await metric(webhook, "audit_passes_total")) >= 2 && (await metric(webhook, "twin_stale_bases")) === 0;
    await eventually(isSettled, { timeout: 900_000, interval: 1000 });
    const read = async () => [
      cpuSecondsOf(webhook.pid),
      await metric(webhook, "audit_passes_total"),
      await podLists(api),
    ];
    const before = await read();
    await sleep(120_000);
    const [cpu, passes, lists] = (await read()).map((value, index) => (value - before[index]) / 2);
    rows.push({ Stored: name, "CPU, s a minute": cpu, "Passes a minute": passes, "Pod lists a minute": lists });
    await stopAll();
  }
  printTable("An idle server with its audit", rows);
}

export async function hungProxies() {
  const { port } = await listen(
    createServer(() => undefined),
    "127.0.0.1",
  );
  const hung = range(4, (index) => `a${index}`);
  const gateways = saved(
    "hung.yaml",
    hung.map((name) => httpGateway("bench", name)),
  );
  const base = await baseOf(2);
  const sources = [
    ...(await sourcesOf(2, 1)),
    "--resources",
    gateways,
    ...hung.flatMap((name) => ["--base", `bench/${name}=${base}`]),
  ];
  const rows = [];
  for (const count of [0, 4]) {
    const urls = hung.slice(0, count).flatMap((name) => ["--admin-url", `bench/${name}=http://127.0.0.1:${port}`]);
    const webhook = await startWebhook([...urls, ...sources]);
    const start = performance.now();
    await eventually(async () => (await metric(webhook, 'audit_failing_policies{gateway="bench/edge"}')) === 0, {
      timeout: 200_000,
    });
    rows.push({
      "Gateways whose proxy hangs": count,
      "Until another is audited, s": (performance.now() - start) / 1000,
    });
    await webhook.stop();
  }
  printTable("Proxies that never answer", rows);
}

export async function probes() {
  const webhook = await startWebhook([...(await sourcesOf(10_000, 0)), "--no-audit"]);
  const rows = [];
  for (const serial of [1, 2, 3]) {
    let answered = false;
    const start = performance.now();
    const review = request(`${webhook.url}/validate?timeout=30s`, {
      method: "POST",
      ca: webhook.ca(),
      headers: { "content-type": "application/json" },
      body: JSON.stringify(admissionReview(everyRoute(serial), serial)),
    }).finally(() => (answered = true));
    let slowest = 0;
    for (; !answered; await sleep(5)) {
      const sent = performance.now();
      await webhook.get("/healthz");
      slowest = Math.max(slowest, performance.now() - sent);
    }
    await review;
    rows.push({ Review: serial, "Its time, ms": performance.now() - start, "Slowest `/healthz`, ms": slowest });
  }
  await webhook.stop();
  printTable("A JSONPath over 10,000 routes, beside probes", rows);
}
