import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { badPolicy, chart, goodPolicy, helm, ownNamespace, policies } from "./install/release.js";
import { shop, startNode, untilEnforced } from "./install/release.js";
import { controllerNamespace, controllerObjects, eventually, installCrds, namespace } from "./stack/index.js";
import { httpGateway, startApiServer, startBackend, stopAll, type ApiServer } from "./stack/index.js";

const secret = `/api/v1/namespaces/${ownNamespace}/secrets/patchwarden-certificates`;
// Long enough for a loaded machine: the API server must learn of a CA, and a replica of its leaf, within the overlap.
const settings = "certificates.overlapSeconds=15,webhook.timeoutSeconds=30,portForward.enabled=false";

let api: ApiServer;
let node;
let replicas;

const install = (more = "") =>
  helm(api, "upgrade", "--install", "patchwarden", chart, "--create-namespace", "--set", `${settings},${more}`);

const caBundle = async () =>
  atob((await api.get("validatingwebhookconfiguration", "patchwarden")).webhooks[0].clientConfig.caBundle);

let serial = 0;

/** Stores a good policy and deletes it, or fails to store a bad one. */
async function applyOnce(isGood: boolean) {
  const policy = (isGood ? goodPolicy : badPolicy)(`steady-${serial++}`);
  try {
    await api.call("POST", policies, policy);
  } catch ({ message }) {
    if (!message.includes("denied the request")) return `failed: ${message}`;
    return isGood ? `wrong: ${message}` : "right";
  }
  await eventually(() =>
    api.call("DELETE", `${policies}/${policy.metadata.name}`).catch(({ message }) => expect(message).toContain("404")),
  );
  return isGood ? "right" : `wrong: ${policy.metadata.name} was admitted`;
}

/** Runs `event` while three clients apply policies, from before it starts until well after it ends. */
async function underApplies(name: string, event: () => Promise<unknown>) {
  const results: string[] = [];
  let running = true;
  const clients = [true, false, false].map(async (isGood) => {
    for (; running; await sleep(50)) results.push(await applyOnce(isGood));
  });
  const rightOnes = () => results.filter((result) => result === "right").length;
  const twentyMore = async (from = rightOnes()) => eventually(() => rightOnes() >= from + 20);
  try {
    await twentyMore();
    await event();
    await twentyMore();
  } finally {
    running = false;
    await Promise.all(clients);
  }
  const [wrong, failed] = ["wrong", "failed"].map((word) => results.filter((result) => result.startsWith(word)));
  console.log(`${name}: ${results.length} applies, ${wrong.length} wrong, ${failed.length} failed`);
  return { wrong, failed };
}

beforeAll(async () => {
  api = await startApiServer();
  await installCrds(api);
  await api.mustApply([namespace(controllerNamespace), controllerObjects(), shop(await startBackend())]);
  await install();
  node = await startNode(api);
  replicas = await Promise.all([node.addReplica(), node.addReplica()]);
  await untilEnforced(api);
});
afterAll(stopAll);

test("an upgrade keeps the CA, and a rotation replaces it with no failed request", async () => {
  const before = await caBundle();
  await install("logLevel=debug");
  expect(await caBundle()).toBe(before);

  const outcome = await underApplies("CA rotation", async () => {
    await api.call("PATCH", secret, { metadata: { annotations: { "patchwarden.dev/rotate": "1" } } });
    await eventually(async () => !(await caBundle()).includes(before), { timeout: 200_000, interval: 1000 });
  });
  expect(outcome).toEqual({ wrong: [], failed: [] });
  expect((await caBundle()).match(/BEGIN CERTIFICATE/g)).toHaveLength(1);
  for (const replica of replicas) expect(await replica.metric("patchwarden_reviews_total")).toBeGreaterThan(0);
});

test("a replica shuts down with no failed request", async () => {
  const [leaving, staying] = replicas;
  node.endpoints.delete(staying.endpoint);
  const outcome = await underApplies("shutdown", async () => {
    const reviews = await leaving.metric("patchwarden_reviews_total");
    await eventually(async () => (await leaving.metric("patchwarden_reviews_total")) > reviews);
    node.endpoints.add(staying.endpoint);
    const exited = leaving.containers.webhook.kill("SIGTERM");
    // A Service goes on sending to a pod for a moment after the pod is told to stop.
    await sleep(500);
    node.endpoints.delete(leaving.endpoint);
    expect(await exited).toBe(0);
    await leaving.containers.twin.stop();
    replicas = [staying, await node.addReplica()];
  });
  expect(outcome).toEqual({ wrong: [], failed: [] });
});

test("killed twins cause no wrong verdict, and translate again once restarted", async () => {
  const { wrong } = await underApplies("killed twins", async () => {
    for (const replica of replicas) await replica.containers.twin.stop();
    for (const replica of replicas)
      await eventually(async () => (await replica.metric("patchwarden_twin_ready")) === 0);
    for (const replica of replicas) await replica.start("twin");
    for (const replica of replicas) await replica.twinReady();
  });
  expect(wrong).toEqual([]);
});

test("an API server restart causes no wrong verdict, and later changes are seen", async () => {
  const { wrong } = await underApplies("API server restart", () => api.restart());
  expect(wrong).toEqual([]);

  const gateway = httpGateway("shop", "edge");
  gateway.spec.listeners[0].name = "renamed";
  await api.mustApply(gateway);
  await eventually(async () =>
    expect((await api.apply(goodPolicy("late"), "--dry-run=server")).stderr).toContain("shop/edge/renamed"),
  );
});

test("with every replica down, only break-glass and a delete go through", async () => {
  node.endpoints.clear();
  for (const replica of replicas) await replica.containers.webhook.stop();
  expect((await api.apply(badPolicy("urgent"))).stderr).toContain("failed calling webhook");
  await api.mustApply(badPolicy("urgent", { "patchwarden.dev/break-glass": "outage" }));
  await api.call("DELETE", `${policies}/urgent`);
});
