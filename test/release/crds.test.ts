import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { InvalidObject, withCrdDefaults } from "../../src/release/crds.js";

const gatewayApi = "gateway.networking.k8s.io/v1";
const envoyGateway = "gateway.envoyproxy.io/v1alpha1";
const object = (apiVersion, kind, spec, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { name: "x", namespace: "shop", ...metadata },
  spec: parse(spec),
});

test.each(["shop", "merged", "couchdb"])("what the API server stored in %s comes back untouched", (world) => {
  const text = readFileSync(`test/fixtures/corpus/worlds/${world}/stored.yaml`, "utf8");
  for (const stored of parseAllDocuments(text).map((document) => document.toJS()))
    expect(withCrdDefaults(stored, loadRelease().crds)).toBe(stored);
});

test("defaults are filled in, also inside other defaults", () => {
  const route = object(gatewayApi, "HTTPRoute", "{parentRefs: [{name: edge}], rules: [{backendRefs: [{name: web}]}]}");
  expect(withCrdDefaults(route, loadRelease().crds).spec).toEqual({
    parentRefs: [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" }],
    rules: [
      {
        backendRefs: [{ group: "", kind: "Service", name: "web", weight: 1 }],
        matches: [{ path: { type: "PathPrefix", value: "/" } }],
      },
    ],
  });
});

test("nulls and unknown fields go, but a patch's value is kept whole", () => {
  const policy = object(
    envoyGateway,
    "EnvoyPatchPolicy",
    "{priority: null, typo: 1, constructor: 1, jsonPatches: [{operation: {value: {a: null, b: [{c: 1}]}}}, {operation: {value: null}}]}",
  );
  expect(withCrdDefaults(policy, loadRelease().crds).spec).toEqual({
    jsonPatches: [{ operation: { value: { a: null, b: [{ c: 1 }] } } }, { operation: {} }],
  });
  expect(withCrdDefaults(policy, loadRelease().crds, { prune: false }).spec).toMatchObject({ typo: 1 });
});

test("another project's kind of the same name is left alone", () => {
  const istio = object("networking.istio.io/v1", "Gateway", "{listeners: 3}");
  expect(withCrdDefaults(istio, loadRelease().crds)).toBe(istio);
});

test.each([
  [object(gatewayApi, "Gateway", "listeners: [{port: '80'}]"), 'spec.listeners[0].port must be an integer, not "80"'],
  [object(gatewayApi, "Gateway", "listeners: {name: a}"), "spec.listeners must be a list, not an object"],
  [object(gatewayApi, "Gateway", "listeners: [null]"), "spec.listeners[0] must be an object, not null"],
  [object("v1", "Service", "ports: [{port: 3e9}]"), "spec.ports[0].port must be a 32-bit integer, not 3000000000"],
  [object("v1", "Service", "{}", { labels: { v: 1 } }), "metadata.labels.v must be a string, not 1"],
  [
    object("v1", "Service", "{}", { creationTimestamp: "today" }),
    'metadata.creationTimestamp must be a time such as 2026-01-31T12:00:00Z, not "today"',
  ],
  [
    object(envoyGateway, "ClientTrafficPolicy", "connection: {bufferLimit: lots}"),
    'spec.connection.bufferLimit must be a quantity such as 32Ki, not "lots"',
  ],
])("a wrong type is refused by name: %#", (wrong, message) => {
  expect(() => withCrdDefaults(wrong, loadRelease().crds)).toThrow(InvalidObject);
  expect(() => withCrdDefaults(wrong, loadRelease().crds)).toThrow(`${wrong.kind} shop/x: ${message}`);
});
