import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { Pod } from "./install/pod.js";
import { chart, goodPolicy, helm, ownNamespace, policies, policy } from "./install/release.js";
import { shop, startNode, untilEnforced } from "./install/release.js";
import { installReports, reports } from "./install/reports.js";
import { eventually, patchwarden, request, scratchDirectory, startEnvoy, startStack } from "./stack/index.js";
import { stopAll, succeeded, tool, type ApiServer, type Envoy } from "./stack/index.js";

const settings = "freezeRejected=true,audit.intervalSeconds=3,shutdownDelaySeconds=0,webhook.timeoutSeconds=30";
const rejections = 'patchwarden_proxy_rejections{gateway="shop/edge"}';
const hcm = "/default_filter_chain/filters/0/typed_config";

let api: ApiServer;
let envoy: Envoy;
let node;
let replicas: Pod[];

const install = () => helm(api, "upgrade", "--install", "patchwarden", chart, "--create-namespace", "--set", settings);
const cli = (...args: string[]) => patchwarden(args, api);
const twin = () => ["--envoy-gateway", tool("envoy-gateway")];
const statusOf = async (...args: string[]) => {
  const { code, stdout } = await cli("status", "-o", "json", ...args);
  return { code, ...JSON.parse(stdout).policies[0] };
};
const metric = async (name: string) =>
  (await Promise.all(replicas.map((replica) => replica.metric(name)))).reduce((a, b) => a + b);
const reportOn = (name: string) => api.call("GET", `${reports}/patchwarden-${name}`);
const events = async () => (await api.call("GET", "/api/v1/namespaces/shop/events")).items;
const newestState = async () => JSON.parse(succeeded(await cli("history", "-o", "json")).stdout).states[0];
const header = (value: string) =>
  policy(
    "header",
    { op: "add", path: "/response_headers_to_add", value: [{ header: { key: "x-stage", value } }] },
    { type: "route.v3.RouteConfiguration" },
  );
const servedHeader = async () => (await request(envoy.url())).headers["x-stage"];

async function afterPasses(count: number) {
  const from = await metric("patchwarden_audit_passes_total");
  await eventually(async () => (await metric("patchwarden_audit_passes_total")) >= from + count);
}

async function withWebhookOff(...manifests: object[]) {
  succeeded(await api.kubectl(["delete", "validatingwebhookconfiguration", "patchwarden"]));
  await eventually(() => api.mustApply(manifests));
  await install();
  await untilEnforced(api);
}

beforeAll(async () => {
  const stack = await startStack();
  api = stack.api;
  await installReports(api);
  await api.mustApply([shop(stack.backend), header("one")]);
  envoy = await startEnvoy(api, "shop/edge");
  await install();
  node = await startNode(api);
  replicas = await Promise.all([node.addReplica(), node.addReplica()]);
  await untilEnforced(api);
});
afterAll(stopAll);

test("one replica leads, reports on a policy that is older than the webhook, and records the state", async () => {
  await eventually(async () => expect((await reportOn("header")).summary).toMatchObject({ fail: 0, error: 0 }));
  await eventually(async () => expect(await newestState()).toMatchObject({ gateway: "shop/edge", policies: 1 }));
  expect(await metric("patchwarden_audit_leader")).toBe(1);
  expect(await statusOf("shop/header", "--wait")).toMatchObject({ code: 0, state: "applied" });
});

test("a listener patch that was stored with the webhook off shows in status, a report, an Event and a metric", async () => {
  await withWebhookOff(policy("bad", { op: "replace", path: `${hcm}/stat_prefix`, value: "" }));

  const status = await statusOf("shop/bad", "--wait");
  expect(status).toMatchObject({ code: 1, state: "rejected", pods: [{ pod: expect.stringContaining(envoy.name) }] });
  const [listener] = status.pods[0].resources;
  expect(listener).toMatchObject({ active: "absent", rejection: expect.stringContaining("StatPrefix") });
  expect(listener.updateRejected).toBeGreaterThan(0);
  expect(listener.updateSuccess).toBeGreaterThan(0);

  await eventually(async () => {
    expect((await reportOn("bad")).results).toContainEqual(
      expect.objectContaining({ policy: "PW900", result: "fail" }),
    );
    expect(await events()).toContainEqual(expect.objectContaining({ reason: "AuditFailed" }));
    expect(await metric(rejections)).toBe(1);
    expect(await metric("patchwarden_audit_failing_policies")).toBe(1);
  });
  expect(await newestState()).toMatchObject({ policies: 1 });
});

test("later passes write nothing, and the policy's status stays Envoy Gateway's", async () => {
  await afterPasses(1);
  const written = async () => [(await api.call("GET", reports)).items, await events()];
  const before = await written();
  await afterPasses(2);
  expect(await written()).toEqual(before);
  const { metadata, status } = await api.call("GET", `${policies}/bad`);
  expect(status.ancestors[0].conditions).toContainEqual(
    expect.objectContaining({ type: "Programmed", status: "True" }),
  );
  expect(metadata.managedFields.map(({ manager }) => manager)).not.toContain("patchwarden");
});

test("the gateway is frozen to all but a cure", async () => {
  const dryRun = (object) => api.apply(object, "--dry-run=server");
  await eventually(async () => expect((await dryRun(header("two"))).stderr).toMatch(/denied.*\[PW910\]/s));
  succeeded(await dryRun(policy("bad", { op: "replace", path: `${hcm}/stat_prefix`, value: "fixed" })));
});

test("rollback brings Envoy back to accepting, and lifts the freeze", async () => {
  expect(succeeded(await cli("rollback", "shop/edge", "--dry-run")).stdout).toContain("delete shop/bad");
  const backup = join(scratchDirectory("backup"), "before.yaml");
  const { stdout } = succeeded(await cli("rollback", "shop/edge", "--backup", backup));
  expect(stdout).toMatch(/deleted shop\/bad\nNo rejection shows/);
  expect(readFileSync(backup, "utf8")).toContain("stat_prefix");
  await eventually(async () => {
    expect(JSON.stringify(await envoy.configDump())).not.toContain("error_state");
    expect(await metric(rejections)).toBe(0);
    expect((await api.call("GET", reports)).items).toHaveLength(1);
  });

  const refused = await envoy.stat("listener_manager.lds.update_rejected");
  await eventually(() => api.mustApply(goodPolicy("buffer")));
  const status = await statusOf("shop/buffer", "--wait", "--ignore-draining", ...twin());
  expect(status).toMatchObject({ code: 0, state: "draining" });
  expect(status.pods[0].resources).toMatchObject([{ active: "present", draining: "absent" }]);
  expect(await envoy.stat("listener_manager.lds.update_rejected")).toBe(refused);
  await eventually(async () => (await metric("patchwarden_stale_draining_listeners")) === 1);
  await eventually(async () => expect(await newestState()).toMatchObject({ policies: 2 }));
});

test("a rejected route table, which no dump shows, is found too, and its policy is put back", async () => {
  await withWebhookOff(header("%NO_SUCH_COMMAND%"));
  expect(await statusOf("shop/header", "--wait")).toMatchObject({ code: 1, state: "rejected" });
  await eventually(async () => (await metric(rejections)) === 1);
  const late = await startEnvoy(api, "shop/edge", { ready: false });

  expect(succeeded(await cli("rollback", "shop/edge", "--no-backup")).stdout).toContain("updated shop/header");
  await eventually(async () => expect((await request(late.url())).headers["x-stage"]).toBe("one"));
  expect(await servedHeader()).toBe("one");
  await eventually(async () => (await metric(rejections)) === 0);
  await late.stop();
});

test("a snapshot is enough to judge a policy without the cluster", async () => {
  const { stdout } = succeeded(await cli("snapshot", join(scratchDirectory("snapshot"), "out"), ...twin()));
  const flags = stdout.match(/--[a-z-]+ \S+/g)!.flatMap((pair) => pair.split(" "));
  const check = (object) => patchwarden(["check", "-", ...flags], { input: JSON.stringify(object) });
  expect(await check(header("two"))).toMatchObject({ code: 0, stdout: expect.not.stringMatching(/PW8/) });
  expect(await check(header("%NO_SUCH_COMMAND%"))).toMatchObject({ code: 1 });
});

test("a replica whose twin is down gives way, readiness and Lease, to one that has a twin", async () => {
  await api.mustApply({
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    metadata: { name: "patchwarden", namespace: ownNamespace, labels: { "kubernetes.io/service-name": "patchwarden" } },
    addressType: "IPv4",
    ports: [{ port: replicas[0].endpoint.port }],
    endpoints: replicas.map(({ endpoint }) => ({ addresses: [endpoint.host] })),
  });
  const leads = (replica: Pod) => replica.metric("patchwarden_audit_leader");
  const [leader, other] = (await leads(replicas[0])) ? replicas : replicas.toReversed();
  await leader.containers.twin.stop();
  await eventually(async () => expect((await leader.get("/readyz")).body).toContain("another replica has one"));
  await eventually(async () => expect([await leads(leader), await leads(other)]).toEqual([0, 1]));
  await leader.start("twin");
  await leader.twinReady();
  await eventually(async () => (await leader.get("/readyz")).status === 200);
});

test("the other replica takes over from a leader that stops", async () => {
  const leading = await Promise.all(replicas.map((replica) => replica.metric("patchwarden_audit_leader")));
  const [leader] = replicas.splice(leading.indexOf(1), 1);
  node.endpoints.delete(leader.endpoint);
  expect(await leader.containers.webhook.kill("SIGTERM")).toBe(0);
  await leader.containers.twin.stop();
  await eventually(async () => (await metric("patchwarden_audit_leader")) === 1);
  await afterPasses(1);
  expect(await metric("patchwarden_audit_errors_total")).toBe(0);
});

test("with neither twin nor proxies, a review falls back on the last known good state", async () => {
  const stray = policy("stray", { op: "replace", path: "/filter_chains/0/name", value: "x" });
  const away = ["--history-namespace", ownNamespace, "--no-port-forward"];
  const { code, stdout } = await patchwarden(["check", "-", ...away], { ...api, input: JSON.stringify(stray) });
  expect(stdout).toMatch(/\[PW802\].*last known good state, \d+ \w+ old/);
  expect(stdout).toContain("default_filter_chain");
  expect(code).toBe(0);
});
