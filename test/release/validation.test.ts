import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { bundledVersions, loadRelease } from "../../src/adapters/files/releases.js";
import { fieldPath } from "../../src/lib/text.js";
import { refusalsOf } from "../../src/release/validation/index.js";
import { tryRule } from "../../src/release/validation/rules.js";
import { check, file } from "../support/cli.js";
import { corpus } from "../support/corpus.js";
import { add, hcm, onListener, policy } from "../support/policies.js";

const [gatewayApi, envoyGateway] = ["gateway.networking.k8s.io/v1", "gateway.envoyproxy.io/v1alpha1"];
const object = (apiVersion, kind, spec = "{}", metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { name: "x", namespace: "shop", ...metadata },
  spec: parse(spec),
});
const route = (spec = "{}", metadata = {}) => object(gatewayApi, "HTTPRoute", spec, metadata);
const gateway = (listeners, more = "") =>
  object(gatewayApi, "Gateway", `{gatewayClassName: eg, listeners: [${listeners}], ${more}}`);
const http = "{name: a, protocol: HTTP, port: 80}";
const refused = (written, before?) =>
  refusalsOf(written, before, loadRelease().crds).map(
    ({ path, sort, cause, fix }) => `${sort === "unchecked" ? "?" : ""}${fieldPath(path)}: ${cause}; ${fix}`,
  );

test.each([
  [object(envoyGateway, "EnvoyPatchpolicy"), /^kind: .*write EnvoyPatchPolicy/],
  [object(envoyGateway, "RateLimitFilter"), /^kind: .*has no kind/],
  [object("v1", "Configmap"), /^kind: .*write ConfigMap/],
  [object("patchwarden.dev/v1alpha1", "PatchGuardRail"), /^kind: .*write PatchGuardrail/],
  [object("gateway.envoyproxy.io/v1", "EnvoyPatchPolicy"), /^apiVersion: .*write gateway.envoyproxy.io\/v1alpha1/],
  [object("gateway.envoyproxy.io", "EnvoyPatchPolicy"), /^apiVersion: /],
  [object("gateway.envoyproxy.com/v1alpha1", "SecurityPolicy"), /^apiVersion: /],
  [object(gatewayApi, "SecurityPolicy"), /^apiVersion: .*write gateway.envoyproxy.io/],
  [object("networking.k8s.io/v1", "HTTPRoute"), /^apiVersion: /],
  [route("{}", { name: "My_Route" }), /^metadata.name: /],
  [route("{}", { labels: { team: "a b" } }), /^metadata.labels.team: /],
  [route("{}", { annotations: { "a/b/c": "" } }), /^metadata.annotations: .*annotation key/],
  [route("{}", { annotations: { a: "é".repeat(140_000) } }), /the limit is 262144/],
  [route("{}", { annotation: {} }), /^metadata.annotation: .*write annotations/],
  [route("hostname: [a]"), /^spec.hostname: .*write hostnames/],
  [route("hostnames: [A.example]"), /^spec.hostnames\[0\]: it does not match/],
  [route("rules: [{matches: [{method: get}]}]"), /method: "get" is not one of its values; write GET/],
  [route("rules: [{matches: [{path: {value: a}}]}]"), /path: it breaks the rule "value must be an absolute path/],
  [route("rules: [{backendRefs: [{name: a}]}]"), /Must have port/],
  [route("rules: [{timeouts: {request: 1s, backendRequest: 1m}}]"), /cannot be longer/],
  [route("parentRefs: [{name: a, namespace: b}, {name: a, namespace: b}]"), /^spec.parentRefs: .*unique/],
  [route("rules: {}"), /^spec.rules: it must be a list/],
  [gateway(""), /^spec.listeners: it has 0 items, and the minimum is 1/],
  [gateway("{name: a, protocol: HTTP}"), /^spec.listeners\[0\].port: it is required/],
  [gateway("{name: a, protocol: HTTP, port: 65536}"), /the maximum is 65535/],
  [gateway(`${http}, {name: a, protocol: HTTP, port: 81}`), /^spec.listeners\[1\]: it has the same name as item 0/],
  [gateway(http, "addresses: [{value: a.example}]"), /value: it is not an IPv4 address and it is not an IPv6/],
  [object(gatewayApi, "TLSRoute", "{hostnames: [10.0.0.1], rules: [{backendRefs: [{name: a, port: 1}]}]}"), /IP/],
])("is refused: %#", (written, reason) => {
  expect(refused(written)[0]).toMatch(reason);
});

test.each([
  object("networking.istio.io/v1", "Gateway"),
  object("gateway.kgateway.dev/v1alpha1", "Backend"),
  object("aigateway.envoyproxy.io/v1alpha1", "BackendSecurityPolicy"),
  object("gateway.networking.x-k8s.io/v1alpha1", "XBackendTrafficPolicy"),
  object(envoyGateway, "EnvoyGateway"),
  object("v1", "ServiceAccount"),
  object("gateway.networking.k8s.io/v1alpha2", "TLSRoute", "rules: [{backendRefs: [{name: a, port: 1}]}]"),
  route("parentRefs: [{name: a, namespace: b}, {name: a, namespace: c}]"),
  route("hostnames: null", { name: "web-", generateName: "web-" }),
  { ...route(), sops: {} },
  gateway(http, "addresses: [{value: '::1'}, {type: Hostname, value: a.example}]"),
])("is accepted: %#", (written) => {
  expect(refused(written)).toEqual([]);
});

test("a placeholder leaves its own rules unchecked, and no others", () => {
  const waiting = 'hostnames: ["a.${DOMAIN}"], rules: [{matches: [{path: {value: "${BASE}/a"}}]}]';
  expect(refused(route(`{${waiting}}`)).filter((text) => !text.startsWith("?"))).toEqual([]);
  const twice = refused(gateway(`${http}, {name: b, protocol: HTTP, port: 80}`, 'addresses: [{value: "${IP}"}]'));
  expect(twice).toEqual([
    expect.stringMatching(/^\?spec.addresses/),
    expect.stringMatching(/^spec.listeners: .*unique/),
  ]);
});

test("an update is not refused for what it leaves as a cluster has it, and cannot change what is immutable", () => {
  const [old, changed] = ["{hostnames: [A]}", "{hostnames: [A], parentRefs: [{name: a}]}"];
  expect(refused(route(changed), route(old, { uid: "1" }))).toEqual([]);
  expect(refused(route(changed), route(old))).toHaveLength(1);
  const ofController = (name) => object(gatewayApi, "GatewayClass", `controllerName: a.io/${name}`, { uid: "1" });
  expect(refused(ofController("new"), ofController("old"))).toEqual([expect.stringContaining("immutable")]);
});

test.each(bundledVersions)("every CEL rule of %s can be evaluated", (version) => {
  const { crds } = loadRelease(version);
  const samples = { object: {}, array: [], integer: 1, number: 1, boolean: true };
  const unsupported = crds.shapes.flatMap((shape) =>
    (shape.rules ?? [])
      .map((index) => crds.rules[index])
      .filter((rule) => tryRule(rule, samples[shape.type] ?? "1s", undefined, shape, crds).kind === "unsupported"),
  );
  expect(unsupported).toEqual([]);
});

describe("check", () => {
  const shop = ["--base", corpus("worlds/shop/config-dump.json"), "--resources", corpus("worlds/shop/stored.yaml")];
  const sound = add(`${hcm}/server_name`, "edge");
  const findings = async (written, ...flags) =>
    (await check(...shop, ...flags, file(written)))[0].findings
      .filter(({ category }) => !["advice", "drain"].includes(category))
      .map(({ code, severity, place }) => `${code} ${severity} ${place}`);

  test.each([
    [
      policy(onListener({ op: "add", jsonpath: "$.a", path: "/b", value: 1 })),
      "PW117 error spec.jsonPatches[0].operation.jsonpath",
    ],
    [policy(onListener(sound), { priorty: 5 }), "PW117 error spec.priorty"],
    [policy(onListener(sound), { type: undefined }), "PW100 error spec.type"],
    [policy(onListener(sound), { type: "JsonPatch" }), "PW100 error spec.type"],
    [{ ...policy(onListener(sound)), kind: "EnvoyPatchpolicy" }, "PW100 error kind"],
    [{ ...policy(onListener(sound)), apiVersion: "gateway.envoyproxy.io/v1" }, "PW100 error apiVersion"],
  ])("denies for the API server's reason alone: %#", async (written, finding) => {
    expect(await findings(written)).toEqual([finding]);
  });

  test("says which values were not checked", async () => {
    expect(await findings(route('hostnames: ["${HOST}"]'))).toContain("PW829 info spec.hostnames[0]");
  });

  test("does not refuse a value that was made up for a Flux variable", async () => {
    const postBuild = { substituteFrom: [{ kind: "Secret", name: "vars" }] };
    const flux = { ...object("kustomize.toolkit.fluxcd.io/v1", "Kustomization"), spec: { path: "./app", postBuild } };
    const root = dirname(file(flux));
    mkdirSync(join(root, "app"));
    const rules = 'rules: [{matches: [{path: {value: "${BASE}"}}], timeouts: {request: "${WAIT}"}}]';
    writeFileSync(join(root, "app/route.yaml"), JSON.stringify(route(rules)));
    const result = (await check("--offline", root)).find(({ kind }) => kind === "HTTPRoute");
    expect([result.allowed, result.findings.map(({ code }) => code)]).toEqual([
      true,
      expect.arrayContaining(["PW829"]),
    ]);
  });

  test("does not deny by a release that is only assumed", async () => {
    const target = "targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: edge}]";
    const newer = object(envoyGateway, "ClientTrafficPolicy", `{${target}, headers: {maxRequestHeaderLimit: 64Ki}}`);
    const onFiles = async (...flags) => (await check(...shop.slice(2), ...flags, file(newer)))[0];
    expect(await onFiles()).toMatchObject({
      allowed: true,
      findings: expect.arrayContaining([expect.objectContaining({ code: "PW805" })]),
    });
    expect(await onFiles("--release", "v1.9")).toMatchObject({ allowed: false, findings: [{ code: "PW117" }] });
  });

  test.each([
    [{ annotations: { "patchwarden.dev/merges": "" } }, 1],
    [{ annotations: { "patchwarden.io/rewrite": "pin" } }, 1],
    [{ annotations: { "patchwarden.dev/await-target": "yes" } }, 1],
    [{ annotations: { "patchwarden.dev/parameters": "{}" } }, 1],
    [{ labels: { "patchwarden.dev/await-target": "true" } }, 1],
    [{ annotations: { "patchwarden.dev/await-target": "false", "example.com/merges": "", patch: "" } }, 0],
  ])("tells of an annotation that has no effect: %j", async (metadata, count) => {
    const told = (await findings(policy(onListener(sound), { metadata }))).filter((text) =>
      text.startsWith("PW118 warning"),
    );
    expect(told).toHaveLength(count);
  });
});
