import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { header, named } from "../audit/gateway.js";
import { fakeApi, serve } from "../cluster/fake-api.js";
import { file, folder, patchwarden } from "../support/cli.js";
import { corpus } from "../support/corpus.js";
import { onRoutes } from "../support/policies.js";

const couchdb = (name: string) => corpus(`worlds/couchdb/${name}`);
const stored = ["--resources", couchdb("stored.yaml"), "--resources", couchdb("keep-escaped-slashes.yaml")];
const recording = (name: string) => ["--config-dump", couchdb(`${name}.json`), "--stats", couchdb(`${name}.stats.txt`)];

test("status shows the draining listener that lacks the patch, with the counters", async () => {
  const { status, stdout } = await patchwarden("status", ...stored, ...recording("draining-unpatched"));
  expect(stdout).toContain("esrp/keep-escaped-slashes on esrp/couchdb: draining");
  expect(stdout).toMatch(/active has the patch, draining lacks the patch\n +update_success 3, update_rejected 0/);
  expect(status).toBe(1);
  const lenient = await patchwarden("status", "--ignore-draining", ...stored, ...recording("draining-unpatched"));
  expect(lenient.status).toBe(0);
});

test("status shows why Envoy rejects a listener", async () => {
  const { status, stdout } = await patchwarden("status", "-o", "json", ...stored, ...recording("rejected"));
  expect(JSON.parse(stdout).policies[0].pods[0].resources).toMatchObject([
    { state: "rejected", updateRejected: 1, rejection: expect.stringContaining("MaxRequestHeadersKb") },
  ]);
  expect(JSON.parse(stdout).rejections).toMatchObject([{ type: "Listener", policies: ["esrp/keep-escaped-slashes"] }]);
  expect(status).toBe(1);
});

test("a tenant gets the table from the audit's reports, with rights in their own namespace alone", async () => {
  const policies = ["judged", "edited"].map((name) => named(name, onRoutes(header("x-a", "1")), { generation: 2 }));
  const reports = policies.map(({ metadata: { name, uid } }, index) => ({
    kind: "PatchReport",
    metadata: { name, namespace: "shop" },
    scope: { uid },
    status: { state: "applied", observedGeneration: 2 - index },
    results: [{ policy: "PW902", category: "guardrail", severity: "medium", message: "it broke glass" }],
  }));
  const api = await fakeApi([...policies, ...reports]);
  api.kinds = [...api.kinds, { apiVersion: "patchwarden.dev/v1alpha1", kind: "PatchReport", plural: "patchreports" }];
  api.onlyNamespace = "shop";
  const status = (...args: string[]) => patchwarden("status", "--kubeconfig", api.kubeconfig, ...args);
  expect((await status("-n", "shop", "-o", "table")).stdout).toMatch(
    /\nshop\/judged +shop\/edge +applied .* PW902\nshop\/edited +shop\/edge +unknown .* unknown\n$/,
  );
  expect(await status("shop/judged")).toMatchObject({ status: 0, stdout: expect.stringContaining("it broke glass") });
  expect(await status()).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("name your own with --namespace"),
  });
});

test("a rejection fails status on a gateway that has no policy", async () => {
  const result = await patchwarden("status", "--resources", couchdb("stored.yaml"), ...recording("rejected"));
  expect(result).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/is rejected by 1 pod\n {2}reason: .*\n {2}cure: /),
  });
});

test("the table has each policy's gateway, state, fields, writer and findings", async () => {
  const managedFields = [
    { manager: "helm", time: "2020-01-01T00:00:00Z", fieldsV1: { "f:spec": {} } },
    { manager: "kubectl-edit", time: "2021-01-01T00:00:00Z", fieldsV1: { "f:spec": {} } },
    { manager: "envoy-gateway", time: "2022-01-01T00:00:00Z", fieldsV1: { "f:status": {} } },
  ];
  const policy = file(named("bad", onRoutes(header("x-a", "%NO_SUCH_COMMAND%")), { managedFields }));
  const shop = ["--base", corpus("worlds/shop/config-dump.json"), "--resources", corpus("worlds/shop/stored.yaml")];
  const { stdout } = await patchwarden("status", "-o", "table", ...shop, "--resources", policy);
  expect(stdout.split("\n")[1].split(/ {2,}/)).toEqual([
    ...["shop/bad", "shop/edge", "unknown", "RouteConfiguration.response_headers_to_add"],
    expect.stringMatching(/^kubectl-edit, \d+ days ago$/),
    expect.stringMatching(/^PW2\d\d$/),
  ]);
});

/** Flags for a proxy that answers with each of these recordings in turn, and stays at the last. */
async function proxyGoingThrough(...names: string[]) {
  const { url } = await serve((request, response) => {
    const name = request.url.startsWith("/config_dump") && (names.length > 1 ? names.shift() : names[0]);
    response.end(name ? readFileSync(couchdb(`${name}.json`)) : "{}");
  });
  return [...stored, "--admin-url", `esrp/couchdb=${url}`];
}

test("--wait returns once every state has the patch", async () => {
  const result = await patchwarden(
    "status",
    "--wait",
    ...(await proxyGoingThrough("draining-unpatched", "draining-patched")),
  );
  expect(result).toMatchObject({ status: 0, stdout: expect.stringContaining("draining has the patch") });
});

test("--wait gives up at its timeout", async () => {
  const result = await patchwarden("status", "--wait", "--timeout=1", ...(await proxyGoingThrough("unpatched")));
  expect(result).toMatchObject({ status: 1, stderr: expect.stringContaining("gave up waiting after 1 s") });
});

test.each([
  ["esrp/typo", 'there is no stored patch policy esrp/typo: use one that exists: "esrp/keep-escaped-slashes"'],
  ["--gateway=esrp/typo", "those known are: esrp/couchdb"],
  ["--wait", "--wait needs live proxies"],
])("status %s cannot run", async (argument, message) => {
  const result = await patchwarden("status", argument, ...stored, ...recording("rejected"));
  expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});

test.each(["draining-unpatched", "rejected"])("a snapshot of %s gives the same status", async (name) => {
  const sources = [...stored, "--base", couchdb("unpatched.json"), ...recording(name)];
  const { stdout } = await patchwarden("snapshot", join(folder(), "new"), ...sources);
  const flags = stdout.match(/--[a-z-]+ \S+/g).flatMap((pair) => pair.split(" "));
  expect(await patchwarden("status", ...flags)).toEqual(await patchwarden("status", ...sources));
});

test("a snapshot holds no secret value, and overwrites nothing", async () => {
  const path = folder();
  const secret = file(named("secret", onRoutes(header("authorization", "hunter2"))));
  const args = ["snapshot", path, "--base", corpus("worlds/shop/config-dump.json"), "--resources", secret];
  expect(await patchwarden(...args)).toMatchObject({ status: 0 });
  const text = readdirSync(path)
    .map((name) => readFileSync(join(path, name), "utf8"))
    .join();
  expect(text).toContain("authorization");
  expect(text).not.toContain("hunter2");
  expect(await patchwarden(...args)).toMatchObject({ status: 2, stderr: expect.stringContaining("is not empty") });
});
