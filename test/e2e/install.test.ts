import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { Pod } from "./install/pod.js";
import { badPolicy, goodPolicy, manifests, ownNamespace, policies, policy } from "./install/release.js";
import { shop, startNode, untilEnforced } from "./install/release.js";
import { eventually, httpRoute, installCrds, namespace, scratchDirectory, startApiServer } from "./stack/index.js";
import { httpGateway, patchPolicy, patchwarden, request } from "./stack/index.js";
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

test("a pod that calls the port gets no review", async () => {
  const { host, port } = replica.endpoint;
  const options = { method: "POST", body: "{}", rejectUnauthorized: false };
  for (const path of ["/validate", "/mutate"])
    expect((await request(`https://${host}:${port}${path}`, options)).status).toBe(401);
});

test("applying the manifests again keeps the webhooks' paths", async () => {
  const flags = [
    "--server-side",
    "--force-conflicts",
    "--dry-run=server",
    "-o",
    "json",
    "-f",
    join(manifests, "install.yaml"),
  ];
  const { items } = JSON.parse(succeeded(await api.kubectl(["apply", ...flags])).stdout);
  const paths = items.flatMap(({ webhooks = [] }) => webhooks.map(({ clientConfig }) => clientConfig.service.path));
  expect(paths).toEqual(Array(6).fill(expect.stringMatching(/^\/(validate|mutate)\/.{32,}$/)));
});

test("only a ConfigMap that Envoy Gateway could read reaches a replica, and only when its data changes", async () => {
  const calls = () => replica.metric('patchwarden_reviews_total{webhook="validate",kind="ConfigMap"');
  async function isSent(method: string, path: string, body?: object) {
    const before = await calls();
    await api.call(method, `/api/v1/namespaces/${path}`, body);
    return (await calls()) > before;
  }
  const create = (name: string, data?: object, where = "shop") =>
    isSent("POST", `${where}/configmaps`, { metadata: { name }, data });
  expect({
    settings: await create("settings", { "app.ini": "width=100%", mode: "fast" }),
    dashboard: await create("dashboard", { "a.json": "%".repeat(900_000) }),
    empty: await create("empty"),
    rootCa: await create("kube-root-ca.crt", { "ca.crt": "" }),
    system: await create("lua", { lua: "" }, "kube-system"),
    byKey: await create("lua", { a: "", lua: "" }),
    byContent: await create("script", { "main.lua": "function envoy_on_request(handle) end", notes: "" }),
    page: await create("page", { "error.html": "<p style='width:100%'>" }),
    labelled: await isSent("PATCH", "shop/configmaps/lua", { metadata: { labels: { team: "a" } } }),
    emptied: await isSent("PATCH", "shop/configmaps/lua", { data: null }),
    deleted: await isSent("DELETE", "shop/configmaps/script"),
  }).toEqual({
    ...{ settings: false, dashboard: false, empty: false, rootCa: false, system: false, labelled: false },
    ...{ byKey: true, byContent: true, page: true, emptied: true, deleted: true },
  });
});

test("a Backend reaches a replica, unless only its labels change", async () => {
  const calls = () => replica.metric('patchwarden_reviews_total{webhook="validate",kind="Backend"');
  const backends = "/apis/gateway.envoyproxy.io/v1alpha1/namespaces/shop/backends";
  const spec = { endpoints: [{ fqdn: { hostname: "api.example.com", port: 443 } }] };
  await api.call("POST", backends, {
    apiVersion: "gateway.envoyproxy.io/v1alpha1",
    kind: "Backend",
    metadata: { name: "api" },
    spec,
  });
  await api.call("PATCH", `${backends}/api`, { metadata: { labels: { team: "a" } } });
  expect(await calls()).toBe(1);
});

test("the audit expands a merge again without owning its operations, so a server-side apply does not conflict", async () => {
  const merge = JSON.stringify({ version: 1, merges: [{ scope: "connectionManager", merge: { via: "edge" } }] });
  const following = goodPolicy("following");
  following.metadata.annotations = { "patchwarden.dev/merge": merge, "patchwarden.dev/follow-listeners": "true" };
  await api.mustApply(following, "--server-side");
  const gateway = httpGateway("shop", "edge");
  gateway.spec.listeners.push({ ...gateway.spec.listeners[0], name: "admin", port: 8081 });
  await api.mustApply(gateway);
  const stored = () => api.call("GET", `${policies}/following`);
  await eventually(async () => expect(JSON.stringify((await stored()).spec)).toContain("shop/edge/admin"));
  expect((await stored()).metadata.managedFields.map(({ manager }) => manager)).not.toContain("patchwarden");
  await api.mustApply(following, "--server-side");
  await api.call("DELETE", `${policies}/following`);
  await api.mustApply(httpGateway("shop", "edge"));
});

describe("check and diff, with no Envoy Gateway binary", () => {
  const route = httpRoute("shop", "cart", { gateway: "edge", service: "web", prefix: "/cart" });
  const onCart = (path: string) =>
    patchPolicy("shop", "cart", "edge", [
      { type: "Cluster", name: "httproute/shop/cart/rule/0", op: "add", path, value: "3s" },
    ]);
  const cli = (command: string, { kubeconfig }, ...objects: object[]) =>
    patchwarden([command, "-"], { kubeconfig, input: objects.map((object) => JSON.stringify(object)).join("\n---\n") });

  const onlyTheCluster = expect.stringMatching(/^patchwarden: reading the cluster of the context ".*", at https:.*\n$/);

  test("use the cluster's twin for a whole commit", async () => {
    expect(await cli("check", api, route, onCart("/connect_timeout"))).toMatchObject({
      code: 0,
      stdout: expect.not.stringMatching(/PW80/),
      stderr: onlyTheCluster,
    });
    expect(await cli("diff", api, route)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("Cluster httproute/shop/cart/rule/0: added"),
    });
  });

  test("answer a tenant about what they may write, and show them no config", async () => {
    const kubectl = async (line: string) => succeeded(await api.kubectl([...line.split(" "), "-n", "shop"]));
    await kubectl("create serviceaccount tenant");
    await kubectl("create role tenant --verb=create --resource=envoypatchpolicies");
    await kubectl("create rolebinding tenant --role=tenant --serviceaccount=shop:tenant");
    const tenant = await api.serviceAccount("shop", "tenant");
    await eventually(async () =>
      expect(await cli("check", tenant, badPolicy("own"))).toMatchObject({ code: 1, stderr: onlyTheCluster }),
    );
    expect(await cli("check", tenant, route)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("you may not write"),
    });
    expect(await cli("diff", tenant, goodPolicy("own"))).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining("the right to port-forward"),
    });
    const stored = { apiVersion: "patchwarden.dev/v1alpha1", kind: "PatchReview", metadata: { name: "kept" } };
    expect((await tenant.kubectl(["create", "--validate=false", "-f", "-"], JSON.stringify(stored))).stderr).toContain(
      "only as a dry run",
    );
  });
});

test("a deleted certificate Secret is made again", async () => {
  const secret = `/api/v1/namespaces/${ownNamespace}/secrets/patchwarden-certificates`;
  await api.call("DELETE", secret);
  const { data } = await eventually(() => api.call("GET", secret));
  await eventually(async () => {
    const { webhooks } = await api.get("validatingwebhookconfiguration", "patchwarden");
    expect(webhooks[0].clientConfig.caBundle).toBe(data["ca.crt"]);
  });
  await untilEnforced(api);
});

test("the mutator repairs a policy that asks for it", async () => {
  const operation = { op: "add", path: "/virtual_hosts/0/routes/0/route/idle_timeout", value: "5m" };
  await api.mustApply(routePolicy("idle", operation, { "patchwarden.dev/rewrite": "repair" }));
  expect((await api.call("GET", `${policies}/idle`)).spec.jsonPatches[0].operation.value).toBe("300s");
});

test("the audit records a good state, and reports a policy that came in by break-glass", async () => {
  await eventually(async () => (await api.get("secrets", "-n", `${ownNamespace}-history`)).items.length > 0);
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
