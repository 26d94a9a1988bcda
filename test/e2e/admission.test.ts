import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import {
  corpusPath,
  installCrds,
  namespace,
  registerWebhook,
  startApiServer,
  startWebhook,
  stopAll,
} from "./stack/index.js";

const recorded = (name) => corpusPath(`worlds/couchdb/${name}`);
const policy = readFileSync(recorded("keep-escaped-slashes.yaml"), "utf8");
let api, webhook;

const storedPolicies = async () =>
  (await api.get("envoypatchpolicies", "-A")).items.map(({ metadata }) => metadata.name);

beforeAll(async () => {
  api = await startApiServer();
  await installCrds(api);
  await api.mustApply(namespace("esrp"));
  webhook = await startWebhook(["--config-dump", recorded("unpatched.json"), "--resources", recorded("stored.yaml")]);
  await registerWebhook(api, webhook);
});
afterAll(stopAll);

test("kubectl shows why a policy is denied, and nothing is stored", async () => {
  const { code, stderr } = await api.apply(policy.replace("KEEP_UNCHANGED", "KEEP_UNCHAGED"));
  expect(code).toBe(1);
  expect(stderr).toContain('admission webhook "policies.patchwarden.dev" denied the request');
  expect(stderr).toMatch(/\[PW106\] spec\.jsonPatches\[0\].*KEEP_UNCHAGED.*Fix: .*KEEP_UNCHANGED/);
  expect(await storedPolicies()).toEqual([]);
});

test("kubectl shows the warning of a policy that is admitted", async () => {
  const { code, warnings } = await api.apply(policy);
  expect(code).toBe(0);
  expect(warnings).toContainEqual(
    expect.stringMatching(/\[PW501\].*esrp\/couchdb\/http-couchdb.* will drain.*UNESCAPE_AND_REDIRECT.*KEEP_UNCHANGED/),
  );
  expect(await storedPolicies()).toEqual(["keep-escaped-slashes"]);
});

test("a server-side apply that breaks the stored policy is denied, dry run or not", async () => {
  const broken = policy.replace("name: esrp/couchdb/http-couchdb", "name: esrp/couchdb/http");
  for (const flags of [["--dry-run=server"], []]) {
    const { code, stderr } = await api.apply(broken, "--server-side", "--force-conflicts", ...flags);
    expect(code).toBe(1);
    expect(stderr).toMatch(/\[PW102\] spec\.jsonPatches\[0\]\.name: .*esrp\/couchdb\/http-couchdb/);
  }
});

test("a delete is admitted", async () => {
  expect((await api.delete(policy)).code).toBe(0);
  expect(await storedPolicies()).toEqual([]);
});
