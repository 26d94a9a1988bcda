import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { header, named } from "../audit/gateway.js";
import { serve } from "../cluster/fake-api.js";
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
  expect(status).toBe(1);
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
  ["esrp/typo", "there is no stored patch policy esrp/typo"],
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
