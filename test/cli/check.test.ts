import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { check, file, folder, patchwarden } from "../support/cli.js";
import { corpus, readCorpus } from "../support/corpus.js";
import { add, hcm, onCluster, onListener, onRoutes, patch, policy, stored } from "../support/policies.js";

const dump = corpus("worlds/shop/config-dump.json");
const shop = ["--config-dump", dump];
const good = policy(onCluster(add("/alt_stat_name", "store")), { name: "good" });
const bad = policy(onCluster(add("/connect_timeout", "5m")), { name: "bad" });
const outcomes = (results) => results.map(({ name, allowed }) => `${name} ${allowed}`);

test("exits 0 when admitted, 1 when denied and 2 when it cannot run", async () => {
  expect(await patchwarden("check", ...shop, file(good))).toMatchObject({
    status: 0,
    stdout: "1 object: 1 admitted.\n",
  });
  expect((await patchwarden("check", ...shop, file(bad))).status).toBe(1);
  for (const args of [["absent.yaml"], ["--no-such-flag"], []])
    expect((await patchwarden("check", ...shop, ...args)).status).toBe(2);
});

test("JSON output has the documented shape", async () => {
  expect(await check(...shop, file(bad))).toEqual([
    {
      kind: "EnvoyPatchPolicy",
      namespace: "shop",
      name: "bad",
      allowed: false,
      drains: [],
      findings: [
        {
          code: "PW106",
          severity: "error",
          reason: "default",
          category: "gateway",
          gateway: "shop/edge",
          policy: "shop/bad",
          place: "spec.jsonPatches[0].operation.value",
          message: 'connect_timeout takes seconds as a string, not "5m". Fix: write "300s"',
        },
      ],
    },
  ]);
});

describe("a manifest as people save it", () => {
  const yaml = `${stringify(good)}---\n${stringify(bad)}`;
  const list = { apiVersion: "v1", kind: "List", items: [good, bad] };
  test.each([
    ["with CRLF", yaml.replaceAll("\n", "\r\n")],
    ["with CR alone", yaml.replaceAll("\n", "\r")],
    ["with a byte order mark", `\ufeff${yaml}`],
    ["with empty documents and comments", `---\n# first\n---\n${yaml}\n---\n...\n`],
    ["as a List", stringify(list)],
    ["as JSON with tabs", JSON.stringify(list, null, "\t")],
  ])("%s", async (_, text) => {
    expect(await check(...shop, file(text))).toEqual(await check(...shop, file(yaml)));
  });

  test("in a folder, beside other files", async () => {
    const path = folder();
    writeFileSync(join(path, "policies.yml"), yaml);
    writeFileSync(join(path, "kustomization.yaml"), "resources: [policies.yml]\n");
    writeFileSync(join(path, "README.md"), "# notes: [\n");
    expect(outcomes(await check(...shop, path))).toEqual(["good true", "bad false"]);
  });

  test("with a bare `no`, which kubectl sends as false", async () => {
    const text = stringify(policy(onListener(add(`${hcm}/server_name`, "VALUE")))).replace("VALUE", "no");
    expect((await check(...shop, file(text)))[0].findings[0].message).toContain("must be a string, not false");
  });

  test.each([
    ["", "there is no Kubernetes object in it"],
    ["a: [\n", "input.yaml:2:"],
    ["kind: Gateway\nmetadata: {name: a}\n", "has no apiVersion"],
    [`${stringify(good)}---\n${stringify(good)}`, "shop/good is given twice"],
    [Buffer.from(`\ufeff${yaml}`, "utf16le"), "utf-8"],
  ])("that cannot be used names the cause: %#", async (content, cause) => {
    expect(await patchwarden("check", ...shop, file(content))).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(cause),
    });
  });

  test("that does not fit its CRD is denied", async () => {
    const [{ allowed, findings }] = await check(...shop, file({ ...good, spec: { ...good.spec, priority: "high" } }));
    expect([allowed, findings[0].code]).toEqual([false, "PW100"]);
  });
});

describe("a dump as people save it", () => {
  const json = readCorpus("worlds/shop/config-dump.json");
  test.each([
    ["with a byte order mark and CRLF", () => `\ufeff${JSON.stringify(json, null, 1).replaceAll("\n", "\r\n")}`],
    ["as YAML", () => stringify(json)],
    ["by egctl", () => JSON.stringify({ "envoy-gateway-system": { "envoy-shop-edge-0": json } })],
  ])("%s", async (_, text) => {
    expect(await check("--config-dump", file(text()), file(bad))).toEqual(await check(...shop, file(bad)));
  });

  test.each([
    ["cut short", () => JSON.stringify(json).slice(0, 5000), "may be cut short"],
    ["of something else", () => "{}", "not an Envoy config dump"],
    ["empty", () => "", "not an Envoy config dump"],
  ])("%s is refused", async (_, text, cause) => {
    expect((await patchwarden("check", "--config-dump", file(text()), file(good))).stderr).toContain(cause);
  });
});

test("the files of a commit are judged together, in any order", async () => {
  const route = policy(onRoutes({ op: "replace", path: "/virtual_hosts/0/routes/0/route/cluster", value: "spare" }));
  const cluster = policy(patch("Cluster", "spare", add("", { name: "spare" })), { name: "z" });
  const references = async (...objects) =>
    (await check(...shop, file(objects))).flatMap(({ findings }) => findings).filter(({ code }) => code === "PW301");
  expect(await references(route)).toHaveLength(1);
  expect(await references(route, cluster)).toEqual([]);
  expect(await references(cluster, route)).toEqual([]);
});

test("a dump is not taken for the base of a policy that it already holds", async () => {
  const resources = ["--resources", file(stored(onListener(add(`${hcm}/server_name`, "a"))))];
  const update = file(stored(onListener(add(`${hcm}/server_name`, "b"))));
  expect((await check(...shop, ...resources, update))[0].findings).toMatchObject([{ code: "PW801" }]);
  expect((await patchwarden("render", ...shop, ...resources, update)).stderr).toContain("--base");
});

test("--all judges every stored policy", async () => {
  expect(outcomes(await check("--base", dump, "--resources", file([good, bad]), "--all"))).toEqual([
    "good true",
    "bad false",
  ]);
});

test("what render prints is a dump that check reads, with no secret in it", async () => {
  const secret = { name: "token", generic_secret: { secret: { inline_string: "hunter2" } } };
  const adding = policy([onListener(add(`${hcm}/server_name`, "a")), patch("Secret", "token", add("", secret))]);
  const { stdout } = await patchwarden("render", ...shop, file(adding));
  expect(stdout).not.toContain("hunter2");
  const leaning = policy(onListener({ op: "replace", path: `${hcm}/server_name`, value: "b" }));
  expect(outcomes(await check("--config-dump", file(stdout), file(leaning)))).toEqual(["p true"]);
});

test("a damaged descriptor set is refused at once", async () => {
  const descriptors = file("not protobuf", "envoy-gateway-v1.10.0.binpb");
  expect(await patchwarden("check", ...shop, "--descriptors", descriptors, file(good))).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("cannot be read as Envoy's descriptors"),
  });
});
