import { describe, expect, test } from "vitest";
import { bundledVersions, loadRelease } from "../../src/adapters/files/releases.js";
import { isMisspeltName } from "../../src/lib/typo.js";
import { shop, verdictOn } from "../review/harness.js";
import { check, file } from "../support/cli.js";
import { add, hcm, onCluster, onListener, policy } from "../support/policies.js";
import { stored } from "./inputs.js";

const on = (version: string, options = {}) => {
  const release = loadRelease(version);
  return { ...shop, release, schema: release.schema, options };
};
const codesOn = async (version: string, patch, options?) =>
  (await verdictOn(policy(patch), on(version, options))).codes;
const filter = (type: string) =>
  onListener(add(`${hcm}/http_filters/0`, { name: "f", typed_config: { "@type": `type.googleapis.com/${type}` } }));
const good = onCluster(add("/connect_timeout", "3s"));

describe("on a release newer than any that is bundled", () => {
  test("a good policy is admitted with a word on that, even when failing closed", async () => {
    expect(await codesOn("v1.99", good, { failClosed: true })).toEqual(["warning PW823"]);
  });

  test.each([
    ["a field", onCluster(add("/warm_spare_connections", 2))],
    ["a value", onCluster(add("/lb_policy", "LEAST_LATENCY"))],
    ["a type", filter("envoy.extensions.filters.http.teleport.v3.Teleport")],
    ["a field that is removed", onCluster({ op: "remove", path: "/warm_spare_connections" })],
    ["a field that is tested", onCluster({ op: "test", path: "/warm_spare_connections", value: 2 })],
    ["a field that is selected", onCluster({ op: "replace", jsonPath: "..warm_spare_connections", value: 2 })],
  ])("the unknown name of %s is unverified", async (_what, patch) => {
    expect(await codesOn("v1.99", patch)).toEqual(["warning PW805", "warning PW823"]);
    expect((await verdictOn(policy(patch), on("v1.10.7"))).allowed).toBe(false);
  });

  test.each([
    ["a lost letter", onCluster(add("/conect_timeout", "3s"))],
    ["swapped letters", onCluster(add("/connect_timeuot", "3s"))],
    ["a lost plural", onListener(add(`${hcm}/path_with_escaped_slash_action`, "KEEP_UNCHANGED"))],
    ["a value's case", onCluster(add("/lb_policy", "RoundRobin"))],
    ["a type's name", filter("envoy.extensions.filters.http.cors.v3.Corss")],
    ["a pointer", onCluster({ op: "remove", path: "/conect_timeout" })],
    ["a selector", onCluster({ op: "replace", jsonPath: "..conect_timeout", value: "1s" })],
  ])("a misspelling by %s is denied", async (_what, patch) => {
    expect((await verdictOn(policy(patch), on("v1.99"))).allowed).toBe(false);
  });
});

test("a release older than any that is bundled is said to be", async () => {
  expect(await codesOn("v1.7", good)).toEqual(["info PW807"]);
});

test("no field that a bundled release added would have passed for a misspelling", () => {
  const schemas = bundledVersions.map((version) => loadRelease(version).schema);
  const added = schemas.slice(1).flatMap((schema, index) =>
    schemas[index].messageNames().flatMap((type) => {
      const old = schemas[index].message(type).fields.map(({ name }) => name);
      return (schema.find(type)?.fields ?? []).flatMap(({ name }) => (old.includes(name) ? [] : { name, old }));
    }),
  );
  expect(added.length).toBeGreaterThan(100);
  expect(added.filter(({ name, old }) => old.some((known) => isMisspeltName(name, known)))).toEqual([]);
});

test.each([
  ["v1.9", "maxRequestHeaderLimit", ["PW117"]],
  ["v1.10", "maxRequestHeaderLimit", []],
  ["v1.99", "maxTrailerLimit", ["PW805"]],
  ["v1.99", "maxRequestHeadersLimit", ["PW117"]],
])("on %s, the field %s of a manifest gives %j", async (release, field, codes) => {
  const manifest = {
    apiVersion: "gateway.envoyproxy.io/v1alpha1",
    kind: "ClientTrafficPolicy",
    metadata: { name: "headers", namespace: "shop" },
    spec: {
      targetRefs: [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" }],
      headers: { [field]: "64Ki" },
    },
  };
  const [{ findings }] = await check("--resources", stored, "--release", release, file(manifest));
  const atField = findings.filter(({ place }) => place === `spec.headers.${field}`);
  expect(atField.map(({ code }) => code)).toEqual(codes);
});
