import { expect, test } from "vitest";
import { check } from "../support/cli.js";
import { corpus, readCorpus } from "../support/corpus.js";

/** The cases that change another kind need a twin, and are in the end-to-end suite. */
test.each([
  ["broken-policy-deleted", true, []],
  ["earlier-priority-shifts-a-stored-patch", false, ["PW401 shop/router-flag"]],
  ["ext-auth-keepalive-by-patch", true, []],
  ["good-policy-beside-a-broken-one", true, ["PW113 shop/broken"]],
  ["later-policy-overwrites-a-stored-one", true, ["PW403 shop/slashes"]],
  ["later-priority-spares-a-stored-patch", true, []],
  ["needed-cluster-deleted", true, ["PW301 shop/b-filter"]],
  ["update-leans-on-its-old-self", false, ["PW103 shop/p"]],
  ["update-of-a-remove", true, []],
  ["update-of-an-added-listener", true, []],
])("%s", async (name, allowed, expected) => {
  const at = (file: string) => corpus(`changes/${name}/${file}`);
  const base = name.startsWith("ext-auth") ? at("config-dump.json") : corpus("worlds/shop/config-dump.json");
  const deleted = readCorpus(`changes/${name}/result.json`).operation === "DELETE";
  const sources = ["--base", base, "--config-dump", at("config-dump.json"), "--resources", at("stored.yaml")];
  const [result] = await check(...sources, ...(deleted ? ["--delete"] : []), at("change.yaml"));
  const said = result.findings.filter(({ category }) => category !== "drain" && category !== "advice");
  expect(said.map(({ code, policy }) => `${code} ${policy}`)).toEqual(expected);
  expect(result.allowed).toBe(allowed);
});

const couchdb = (file: string) => corpus(`worlds/couchdb/${file}`);
const keepSlashes = couchdb("keep-escaped-slashes.yaml");
const storedBefore = ["--base", couchdb("unpatched.json"), "--resources", couchdb("stored.yaml")];

test("a draining copy that lacks the patch is reported with both values, the effect and the cure", async () => {
  const dump = ["--config-dump", couchdb("draining-unpatched.json")];
  const [{ allowed, findings }] = await check(...storedBefore, "--resources", keepSlashes, ...dump, keepSlashes);
  const [{ code, message }] = findings.filter(({ category }) => category === "drain");
  expect([allowed, code]).toEqual([true, "PW502"]);
  expect(message).toMatch(/active copy .* KEEP_UNCHANGED, but the draining copy has UNESCAPE_AND_REDIRECT/);
  expect(message).toContain("open connections keep the old behaviour");
  expect(message).toContain("store the policy before the Gateway");
});

test("a draining copy that has the patch is not reported", async () => {
  const dump = ["--config-dump", couchdb("draining-patched.json")];
  const [{ findings }] = await check(...storedBefore, "--resources", keepSlashes, ...dump, keepSlashes);
  expect(findings.filter(({ category }) => category === "drain")).toEqual([]);
});

test("a drain counts the listener's open connections", async () => {
  const live = ["--config-dump", couchdb("unpatched.json"), "--stats", couchdb("draining-unpatched.stats.txt")];
  const [{ drains, findings }] = await check(...live, keepSlashes);
  expect(drains).toEqual([
    {
      gateway: "esrp/couchdb",
      listener: "esrp/couchdb/http-couchdb",
      scope: "listener",
      chains: ["esrp/couchdb/http-couchdb"],
      connections: 1,
    },
  ]);
  expect(findings[0]).toMatchObject({ code: "PW501", message: expect.stringContaining("1 open connection will") });
});
