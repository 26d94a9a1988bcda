import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { Pod } from "./install/pod.js";
import { badPolicy, goodPolicy, manifests, ownNamespace, policies, policy } from "./install/release.js";
import { shop, startNode, untilEnforced } from "./install/release.js";
import { eventually, httpRoute, installCrds, namespace, scratchDirectory, startApiServer } from "./stack/index.js";
import { startBackend, startEnvoy, startEnvoyGateway, startKubelet, stopAll, succeeded } from "./stack/index.js";
import type { ApiServer } from "./stack/index.js";

const ownAccount = `system:serviceaccount:${ownNamespace}:patchwarden`;
const auditPolicy = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [
    { level: "Metadata", users: [ownAccount] },
    { level: "Metadata", namespaces: ["shop"] },
  ],
};

let api: ApiServer;
let replica: Pod;
let auditLog: string;

const auditEvents = () =>
  readFileSync(auditLog, "utf8")
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
const dryRun = (object) => api.apply(object, "--dry-run=server");
const routePolicy = (name: string, operation: object, annotations = {}) =>
  policy(name, operation, { type: "route.v3.RouteConfiguration", annotations });

beforeAll(async () => {
  const folder = scratchDirectory("audit");
  auditLog = join(folder, "log");
  writeFileSync(join(folder, "policy"), JSON.stringify(auditPolicy));
  api = await startApiServer({ flags: [`--audit-policy-file=${folder}/policy`, `--audit-log-path=${auditLog}`] });
  await installCrds(api);
  await startKubelet(api);
  await startEnvoyGateway(api);
  await api.mustApply(shop(await startBackend()));
  await startEnvoy(api, "shop/edge");

  succeeded(await api.kubectl(["apply", "-f", join(manifests, "install.yaml")]));
  await eventually(async () => succeeded(await api.kubectl(["get", "patchguardrails,patchtemplates"])));
  replica = await (await startNode(api)).addReplica();
  await untilEnforced(api);
}, 600_000);
afterAll(stopAll);

test("a policy is judged on the twin's config, and the audit log records the outcome", async () => {
  const { code, stderr } = await api.apply(badPolicy("bad"));
  expect(code).toBe(1);
  expect(stderr).toMatch(/Forbidden.*"policies.patchwarden.dev" denied the request: \[PW1\d\d\].*default_filter_chain/);
  const annotations = {
    "policies.patchwarden.dev/outcome": "denied",
    "policies.patchwarden.dev/codes": expect.any(String),
  };
  await eventually(() =>
    expect(auditEvents().findLast(({ objectRef }) => objectRef?.name === "bad").annotations).toMatchObject(annotations),
  );
});

test("a good policy is admitted with what will drain, and nothing unverified", () =>
  eventually(async () => {
    const { warnings } = succeeded(await dryRun(goodPolicy("good")));
    expect(warnings).toContainEqual(expect.stringMatching(/^\[PW501\].*shop\/edge\/http.*connection/));
    expect(warnings.join()).not.toContain("[PW8");
  }));

test("a route that would move a stored policy's target gets a warning", async () => {
  await api.mustApply(
    routePolicy("timeout", { op: "add", path: "/virtual_hosts/0/routes/0/route/timeout", value: "5s" }),
  );
  const route = httpRoute("shop", "api", { gateway: "edge", service: "web", prefix: "/api" });
  await eventually(async () => expect((await dryRun(route)).warnings.join()).toContain("shop/timeout"));
});

test("the mutator repairs a policy that asks for it", async () => {
  const operation = { op: "add", path: "/virtual_hosts/0/routes/0/route/idle_timeout", value: "5m" };
  await api.mustApply(routePolicy("idle", operation, { "patchwarden.dev/rewrite": "repair" }));
  expect((await api.call("GET", `${policies}/idle`)).spec.jsonPatches[0].operation.value).toBe("300s");
});

test("the audit records a good state, and reports a policy that came in by break-glass", async () => {
  await eventually(async () => (await api.get("configmaps", "-n", ownNamespace)).items.length > 0);
  await api.mustApply(badPolicy("urgent", { "patchwarden.dev/break-glass": "outage" }));
  await eventually(async () => {
    const { items } = await api.get("events", "-n", "shop", "--field-selector=involvedObject.name=urgent");
    expect(items).not.toEqual([]);
    for (const kind of ["failing", "break_glass"])
      expect(await replica.metric(`patchwarden_audit_${kind}_policies{gateway="shop/edge"}`)).toBe(1);
  });
  await api.call("DELETE", `${policies}/urgent`);
});

test.each(["alerts.yaml", "dashboard.json"])("%s names only metrics that a replica has", async (file) => {
  const named = readFileSync(join(manifests, "chart/files", file), "utf8").match(/patchwarden_\w+/g)!;
  const { body } = await replica.get("/metrics");
  expect(named.filter((name) => !body.includes(`# TYPE ${name.replace(/_(bucket|sum|count)$/, "")} `))).toEqual([]);
});

test("a guardrail is enforced", async () => {
  const spec = { namespaceSelector: { matchLabels: { tenant: "shop" } }, profile: "restricted", action: "Deny" };
  const guardrail = {
    apiVersion: "patchwarden.dev/v1alpha1",
    kind: "PatchGuardrail",
    metadata: { name: "tenants" },
    spec,
  };
  await api.mustApply([namespace("shop", { tenant: "shop" }), guardrail]);
  const moved = policy("moved", { op: "replace", path: "/address/socket_address/port_value", value: 10_081 });
  await eventually(async () => expect((await dryRun(moved)).stderr).toMatch(/denied the request.*\[PW6\d\d\]/s));
});

test("in all of that, the service account port-forwarded and was never refused", () => {
  const own = auditEvents().filter(({ user }) => user.username === ownAccount);
  expect(own.some(({ objectRef }) => objectRef?.subresource === "portforward")).toBe(true);
  expect(own.filter(({ responseStatus }) => responseStatus?.code === 403).map(({ requestURI }) => requestURI)).toEqual(
    [],
  );
});
