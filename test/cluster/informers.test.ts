import { expect, onTestFinished, test, vi } from "vitest";
import { openCluster } from "../../src/adapters/cluster/index.js";
import { fakeApi, log, object } from "./fake-api.js";

const timing = { watchSeconds: 600, retry: [5, 50], absentPoll: 20 };

async function open(api, options = {}) {
  const cluster = await openCluster({ log, kubeconfig: api.kubeconfig, timing, ...options });
  onTestFinished(() => cluster.close());
  return cluster;
}

const until = (assertion) => vi.waitFor(assertion, { timeout: 30_000, interval: 10 });
const names = (cluster, kind) => cluster.objects.list(kind).map(({ metadata }) => metadata.name);
const allWatching = (api) => until(() => expect(api.watches.size).toBe(api.kinds.length));
const gateway = (name) => object("Gateway", `shop/${name}`);
const settings = (config) =>
  object("ConfigMap", "envoy-gateway-system/envoy-gateway-config", {
    data: { "envoy-gateway.yaml": JSON.stringify({ kind: "EnvoyGateway", ...config }) },
  });
const watching = (watch) => settings({ provider: { kubernetes: { watch } } });

test("holds every page of every kind when it opens, and never asks for Secrets", async () => {
  const services = Array.from({ length: 1200 }, (_, index) => object("Service", `shop/s${index}`));
  const api = await fakeApi([gateway("edge"), ...services]);
  const { objects } = await open(api);
  expect(objects.list("Service")).toHaveLength(1200);
  expect(objects.get("Service", "shop", "s1199")).toMatchObject({ apiVersion: "v1", kind: "Service" });
  expect(objects.list("Gateway")).toHaveLength(1);
  expect(api.requests.map(({ plural }) => plural)).not.toContain("secrets");
});

test("follows creates, updates and deletes", async () => {
  const api = await fakeApi([gateway("old"), gateway("edge")]);
  const cluster = await open(api);
  api.delete(gateway("old"));
  api.put({ ...gateway("edge"), spec: { gatewayClassName: "other" } });
  api.put(gateway("new"));
  await until(() => expect(names(cluster, "Gateway")).toEqual(["edge", "new"]));
  expect(cluster.objects.get("Gateway", "shop", "edge").spec).toEqual({ gatewayClassName: "other" });
});

test.each([
  ["is cut", (api, lost) => lost.forEach(({ response }) => response.destroy())],
  ["has expired", (api, lost) => (api.compact(), lost.forEach(({ response }) => response.end()))],
])("catches up when a watch %s, and keeps unchanged objects as they are", async (_, misbehave) => {
  const api = await fakeApi([gateway("old"), gateway("edge"), object("Service", "shop/web")]);
  const cluster = await open(api);
  const [edge, services] = [cluster.objects.get("Gateway", "shop", "edge"), cluster.objects.list("Service")];
  await allWatching(api);
  const lost = api.silence();
  api.delete(gateway("old"));
  api.put(gateway("new"));
  misbehave(api, lost);
  await until(() => expect(names(cluster, "Gateway")).toEqual(["edge", "new"]));
  await allWatching(api);
  expect(cluster.objects.get("Gateway", "shop", "edge")).toBe(edge);
  expect(cluster.objects.list("Service")).toBe(services);
});

test("gives up on a watch that goes silent", async () => {
  const api = await fakeApi();
  const cluster = await open(api, { timing: { ...timing, watchSeconds: 1 } });
  await allWatching(api);
  api.silence();
  api.put(gateway("new"));
  await until(() => expect(names(cluster, "Gateway")).toEqual(["new"]));
});

test("keeps its objects through an outage, and says that they are stale until it ends", async () => {
  const api = await fakeApi([gateway("edge")]);
  const cluster = await open(api);
  expect(cluster.staleness()).toBeUndefined();
  api.refused.set("gateways", 503);
  api.server.closeAllConnections();
  await until(() =>
    expect(cluster.staleness()).toEqual({
      kinds: ["Gateway"],
      reason: expect.stringMatching(/^the API server has not reported changes to Gateway for \d+ s$/),
    }),
  );
  expect(cluster.ageSeconds()).toBeGreaterThan(0.1);
  expect(names(cluster, "Gateway")).toEqual(["edge"]);
  api.refused.clear();
  await until(() => expect(cluster.staleness()).toBeUndefined());
});

test("follows a CRD that is installed, moved to another version and removed", async () => {
  const api = await fakeApi([object("TCPRoute", "shop/db")]);
  const others = api.kinds.filter(({ kind }) => kind !== "TCPRoute");
  const serveAt = (...versions) => {
    const apiVersions = versions.map((version) => `gateway.networking.k8s.io/${version}`);
    api.kinds = [
      ...others,
      ...apiVersions.map((apiVersion) => ({ kind: "TCPRoute", plural: "tcproutes", apiVersion })),
    ];
  };
  serveAt();
  const cluster = await open(api);
  const versions = () => cluster.objects.list("TCPRoute").map(({ apiVersion }) => apiVersion.split("/")[1]);
  expect(versions()).toEqual([]);
  for (const served of [["v1alpha2"], ["v1"], []]) {
    serveAt(...served);
    api.server.closeAllConnections();
    await until(() => expect(versions()).toEqual(served));
  }
  await until(() => expect(cluster.staleness()).toBeUndefined());
});

test("names the kinds that it may not list", async () => {
  const api = await fakeApi();
  api.refused.set("services", 403).set("gateways", 403);
  await expect(open(api)).rejects.toThrow("this account may not list gateways, services in all namespaces");
});

test("names the server that it cannot reach", async () => {
  const api = await fakeApi();
  api.server.on("connection", (socket) => socket.destroy());
  await expect(open(api)).rejects.toThrow(`cannot read the cluster at ${api.server.url}: `);
});

test("keeps the controller's settings and version current, and the last settings when new ones are broken", async () => {
  const deployment = (tag) =>
    object("Deployment", "envoy-gateway-system/envoy-gateway", {
      labels: { "control-plane": "envoy-gateway" },
      spec: { template: { spec: { containers: [{ name: "envoy-gateway", image: `envoyproxy/gateway:${tag}` }] } } },
    });
  const api = await fakeApi([settings({}), deployment("v1.9.0")]);
  const cluster = await open(api);
  const changes = [];
  cluster.onControllerChange(({ version, patchPoliciesEnabled }) => changes.push([version, patchPoliciesEnabled]));
  expect(cluster.controller()).toMatchObject({ version: "v1.9.0", patchPoliciesEnabled: false });

  api.put(settings({ extensionApis: { enableEnvoyPatchPolicy: true }, gateway: { controllerName: "ours" } }));
  await until(() => expect(changes).toHaveLength(1));
  api.put({ ...settings({}), data: { "envoy-gateway.yaml": "{" } });
  expect(await cluster.catchUp(["EnvoyGateway"], new AbortController().signal)).toBe(true);
  api.put(deployment("v1.10.0"));
  await until(() => expect(cluster.controller()).toMatchObject({ version: "v1.10.0", name: "ours" }));
  expect(changes).toEqual([
    ["v1.9.0", true],
    ["v1.10.0", true],
  ]);
});

test("takes the controller's new image only once no pod of the old one is left", async () => {
  const deployment = (tag, generation, observedGeneration, replicas, updatedReplicas) => {
    const { metadata, ...rest } = object("Deployment", "envoy-gateway-system/envoy-gateway", {
      labels: { "control-plane": "envoy-gateway" },
      spec: { template: { spec: { containers: [{ name: "envoy-gateway", image: `gateway:${tag}` }] } } },
      status: { observedGeneration, replicas, updatedReplicas },
    });
    return { ...rest, metadata: { ...metadata, generation } };
  };
  const api = await fakeApi([deployment("v1.9.0", 1, 1, 1, 1)]);
  const cluster = await open(api);
  const after = async (...counts) => {
    api.put(deployment("v1.10.0", ...counts));
    await cluster.catchUp(["EnvoyGateway"], new AbortController().signal);
    return [cluster.controllerImage(), cluster.controller().version];
  };
  expect(await after(2, 1, 1, 1)).toEqual(["gateway:v1.9.0", "v1.9.0"]);
  expect(await after(2, 2, 2, 1)).toEqual(["gateway:v1.9.0", "v1.9.0"]);
  expect(await after(2, 2, 1, 1)).toEqual(["gateway:v1.10.0", "v1.10.0"]);
});

test("does without the controller's version, and takes settings that it is given over the ConfigMap's", async () => {
  const api = await fakeApi([settings({ gateway: { controllerName: "stored" } })]);
  api.refused.set("deployments", 403);
  const cluster = await open(api, { controllerConfig: { gateway: { controllerName: "given" } } });
  expect(cluster.controller()).toMatchObject({ name: "given", version: undefined });
});

test("shows only the namespaces that the controller is set to watch", async () => {
  const routes = ["red", "blue", "envoy-gateway-system"].map((name) => object("HTTPRoute", `${name}/${name}`));
  const own = object("Service", "envoy-gateway-system/proxy");
  const api = await fakeApi([watching({ type: "Namespaces", namespaces: ["red"] }), own, ...routes]);
  const cluster = await open(api);
  expect([names(cluster, "HTTPRoute"), names(cluster, "Service")]).toEqual([["red"], ["proxy"]]);
  api.put(watching({ type: "Namespaces", namespaces: ["blue"] }));
  await until(() => expect(names(cluster, "HTTPRoute")).toEqual(["blue"]));
});

test("shows a namespace's objects for as long as its labels match the controller's selector", async () => {
  const selector = watching({ type: "NamespaceSelector", namespaceSelector: { matchLabels: { served: "yes" } } });
  const api = await fakeApi([selector, object("Namespace", "shop"), gateway("edge"), object("Service", "shop/web")]);
  const cluster = await open(api);
  expect([names(cluster, "Gateway"), names(cluster, "Service")]).toEqual([[], ["web"]]);
  api.put(object("Namespace", "shop", { labels: { served: "yes" } }));
  await until(() => expect(names(cluster, "Gateway")).toEqual(["edge"]));
  api.put(object("Namespace", "shop"));
  await until(() => expect(names(cluster, "Gateway")).toEqual([]));
});
