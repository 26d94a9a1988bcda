import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { eventually, scratchDirectory, stopAll, succeeded } from "../e2e/stack/index.js";
import { cli, cluster, httpFilters, kubectl, onReplica, own, replicas, site, slowly } from "./cluster.js";

const namespace = "patchwarden-test-defaults";
const shop = site(namespace);

beforeAll(() => shop.create());
afterAll(() => shop.remove().then(stopAll));

test("a patch that only the real config shows to be wrong is denied", async () => {
  const stray = shop.policy("stray", { op: "replace", path: "/filter_chains/0/name", value: "x" });
  expect((await cluster.apply(stray, "--dry-run=server")).stderr).toMatch(/denied the request.*default_filter_chain/s);
});

test("a caller that reaches a replica's port without the token gets no review", async () => {
  const { webhooks } = await cluster.get("validatingwebhookconfiguration", "patchwarden");
  for (const { clientConfig } of webhooks) expect(clientConfig.service.path).toMatch(/^\/validate\/.{32,}$/);
  for (const replica of await replicas()) {
    for (const path of ["/validate", "/validate/guess", "/mutate"]) {
      const { stderr } = await cluster.kubectl(["create", "--raw", onReplica(replica, path), "-f", "-"], "{}");
      expect(stderr).toContain("the path lacks the token");
    }
  }
});

test("the history is in Secrets, and patchwarden can list no others", async () => {
  const records = async (kind: string) => (await cluster.get(kind, "-A", "-l", "patchwarden.dev/history")).items;
  expect(await records("configmaps")).toEqual([]);
  const places = new Set((await records("secrets")).map(({ metadata }) => metadata.namespace));
  expect([...places]).toEqual([`${own}-history`]);
  for (const other of [own, namespace, "envoy-gateway-system"]) {
    const asOwn = ["--as", `system:serviceaccount:${own}:patchwarden`];
    expect((await cluster.kubectl(["auth", "can-i", "list", "secrets", "-n", other, ...asOwn])).stdout).toBe("no\n");
  }
});

test("a rejection that a change to another object causes shows in status and rollback, until it is cured", async () => {
  const cors = { cors: { allowOrigins: ["https://example.com"] } };
  const typed_config = { "@type": "type.googleapis.com/envoy.extensions.filters.http.grpc_web.v3.GrpcWeb" };
  const second = shop.policy("second", {
    op: "add",
    path: `${httpFilters}/1`,
    value: { name: "grpc-web", typed_config },
  });
  await cluster.mustApply(shop.attached("SecurityPolicy", "cors", cors));
  await eventually(async () => (await shop.filters()).length === 2, slowly);
  const [{ revision }] = await shop.states();
  await cluster.mustApply(second);
  await eventually(async () => (await shop.states())[0].policies === 1, slowly);

  const moved = shop.attached("SecurityPolicy", "cors", cors, "elsewhere");
  Object.assign(moved.metadata, { annotations: { "patchwarden.dev/break-glass": "a test" } });
  await cluster.mustApply(moved);
  const cure = `cure: fix or delete EnvoyPatchPolicy ${namespace}/second, or undo the change to SecurityPolicy ${namespace}/cors`;
  const rejected = { code: 1, stdout: expect.stringContaining(cure) };
  await eventually(async () => expect(await cli("status", "-n", namespace)).toMatchObject(rejected), {
    interval: 1000,
  });
  expect(await cli("rollback", shop.gateway, "--no-backup")).toMatchObject(rejected);

  const only = ["--to-revision", String(revision), "--policy", `${namespace}/second`, "--timeout=60"];
  expect(succeeded(await cli("rollback", shop.gateway, "--no-backup", ...only)).stdout).toContain("No rejection shows");
  succeeded(await cli("status", "-n", namespace));
});

test("a tenant reads the status of their policies with rights in their namespace alone", async () => {
  await kubectl("create", "role", "policies", "-n", namespace, "--verb=list", "--resource=envoypatchpolicies");
  for (const role of ["--role=policies", "--clusterrole=view"])
    await kubectl("create", "rolebinding", role.split("=")[1], role, "-n", namespace, "--user=tenant");
  await cluster.mustApply(
    shop.policy("buffer", { op: "add", path: "/per_connection_buffer_limit_bytes", value: 65_536 }),
  );
  const asTenant = await kubeconfigAs("tenant");
  await eventually(async () => {
    const { stdout } = await cli("status", "-n", namespace, "-o", "table", "--kubeconfig", asTenant);
    expect(stdout).toMatch(
      /\/buffer +\S+\/edge +(applied|draining) +Listener.per_connection_buffer_limit_bytes +kubectl/,
    );
  }, slowly);
});

async function kubeconfigAs(user: string) {
  const config = JSON.parse(await kubectl("config", "view", "--minify", "--flatten", "-o", "json"));
  config.users[0].user.as = user;
  const path = join(scratchDirectory("tenant"), "kubeconfig");
  writeFileSync(path, JSON.stringify(config), { mode: 0o600 });
  return path;
}
