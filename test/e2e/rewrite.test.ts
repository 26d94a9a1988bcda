import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { readDump } from "../../src/xds/dump.js";
import { annotated, httpFilter, managerOf, merging, patched, policy, schema } from "../rewrite/world.js";
import { codesIn, expectAdmitted, expectDenied, served, startGuardedStack } from "./live.js";
import {
  corpusPath,
  eventually,
  gatewayClass,
  httpGateway,
  httpRoute,
  namespace,
  objectsOf,
  patchwarden,
  request,
  startEnvoy,
  stopAll,
  tlsSecret,
  tool,
} from "./stack/index.js";

let api, backend, envoy, untilReview;

const recorded = (path) =>
  objectsOf(readFileSync(corpusPath(path), "utf8")).map(
    ({ apiVersion, kind, metadata: { name, namespace }, spec }) => ({
      apiVersion,
      kind,
      metadata: { name, namespace },
      spec,
    }),
  );

const shop = recorded("worlds/shop/stored.yaml").filter(({ kind }) => kind === "Gateway" || kind === "HTTPRoute");

beforeAll(async () => {
  ({ api, backend, untilReview } = await startGuardedStack());
  const secret = tlsSecret("shop", "edge-tls", "shop.example.com");
  await api.mustApply([gatewayClass("eg"), namespace("shop"), backend.service("shop", "store", 8080), secret, shop]);
  envoy = await startEnvoy(api, "shop/edge");
});
afterAll(stopAll);

const stored = ({ metadata }) => api.get("envoypatchpolicy", "-n", metadata.namespace, metadata.name);
const asFlux = ["--server-side", "--force-conflicts", "--field-manager=kustomize-controller"];
const managerIn = ({ Listener }, name?) => managerOf({ get: (_type, listener) => Listener[listener] }, name);

describe("the recorded policies that address by position, once pinned", () => {
  const shifts = {
    "connection-limit-shifts-the-filter": ({ Listener }) =>
      Listener["shop/edge/http"].default_filter_chain.filters.length,
    "cors-shifts-the-router": (config) => managerIn(config).http_filters.length,
    "longer-prefix-takes-the-index": (config) => routesIn(config).filter(({ name }) => /rule\/0/.test(name)).length,
  };
  const routesIn = ({ RouteConfiguration }) => RouteConfiguration["shop/edge/http"].virtual_hosts[0].routes;
  const originals = Object.keys(shifts)
    .flatMap((shift) => recorded(`changes/${shift}/stored.yaml`))
    .filter(({ kind }) => kind === "EnvoyPatchPolicy")
    .map((object) => annotated(object, { "patchwarden.dev/rewrite": "pin" }));
  let pinned;

  function expectInForce(config) {
    expect(managerIn(config).path_with_escaped_slashes_action).toBe("KEEP_UNCHANGED");
    expect(managerIn(config).http_filters.at(-1).typed_config.suppress_envoy_headers).toBeUndefined();
    const timed = routesIn(config).filter(({ route }) => route?.timeout === "90s");
    expect(timed.map(({ name }) => name)).toEqual(["httproute/shop/store/rule/0/match/0/shop_example_com"]);
  }

  test("are stored by name", async () => {
    await untilReview(originals, (result) => expect(result.stderr.match(/pinned to/g)).toHaveLength(3));
    await api.mustApply(originals);
    await api.mustApply(originals, ...asFlux);
    pinned = await Promise.all(originals.map(stored));
    await eventually(async () => expectInForce(await served(envoy)));
  });

  test.each(Object.entries(shifts))("survive %s, and a second apply of the originals", async (shift, count) => {
    const { warnings } = await api.mustApply(recorded(`changes/${shift}/change.yaml`));
    expect(warnings.filter((warning) => warning.includes("EnvoyPatchPolicy"))).toEqual([]);
    await eventually(async () => expect(count(await served(envoy))).toBe(2));
    expectInForce(await served(envoy));

    for (const flags of [[], asFlux]) expectAdmitted(await api.apply(originals, ...flags));
    const essence = ({ spec, metadata }) => [spec, metadata.generation, metadata.annotations];
    expect((await Promise.all(originals.map(stored))).map(essence)).toEqual(pinned.map(essence));
    expectInForce(await served(envoy));
  });

  test("show no drift to a server-side dry run", async () => {
    const { stdout } = await api.mustApply(originals[0], ...asFlux, "--dry-run=server", "-o", "json");
    expect(JSON.parse(stdout)).toEqual(await stored(originals[0]));
  });
});

test("a policy that is denied as written is repaired, and reaches Envoy", async () => {
  const mistaken = [{ op: "replace", path: "/filterChains/0/filters/-1/typedConfig/streamIdleTimeout", value: "7m" }];
  expectDenied(await api.apply(policy({}, mistaken, { name: "idle" })), /PW1\d\d/);
  const { warnings } = await api.mustApply(policy({ rewrite: "repair" }, mistaken, { name: "idle" }));
  expect(codesIn(warnings)).toContain("PW720");
  await eventually(async () => expect(managerIn(await served(envoy)).stream_idle_timeout).toBe("420s"));
});

/** Stores a policy, expects Envoy to hold just what the simulation of the stored form gives, and deletes it. */
async function expectAsSimulated(manifest) {
  const current = async () => (await readDump(await envoy.configDump(), schema)).config;
  // Envoy's dump also lists the endpoints of a static cluster.
  const isCompared = ({ type }) => type !== "ClusterLoadAssignment";
  const reach = (config) =>
    eventually(async () => expect((await current()).changesSince(config).filter(isCompared)).toEqual([]));
  const before = await current();
  await api.mustApply(manifest);
  const object = await stored(manifest);
  await reach(patched(object, before));
  await api.delete(manifest);
  await reach(before);
  return object;
}

test("Envoy Gateway reads pins as we do, whatever is in the names", async () => {
  const names = ["it's", 'a "b"', "back\\slash", "a]b)c", "üñí ✓", "$.a && b", "1"];
  const filters = "/default_filter_chain/filters/1/typed_config/http_filters";
  const operations = [
    ...names.map((name) => ({ op: "add", path: `${filters}/0`, value: httpFilter(name) })),
    ...names.map((_, index) => ({ op: "add", path: `${filters}/${index}/is_optional`, value: true })),
  ];
  const { spec } = await expectAsSimulated(policy({ rewrite: "pin" }, operations, { name: "odd" }));
  expect(spec.jsonPatches.filter(({ operation }) => operation.path === "/is_optional")).toHaveLength(names.length);
});

test("Envoy Gateway reads every scope and selector as we do", async () => {
  const cart = httpRoute("shop", "cart", { gateway: "edge", service: "store", prefix: "/cart" });
  cart.spec.hostnames = ["shop.example.com"];
  Object.assign(cart.spec.rules[0], { name: "basket", backendRefs: [{ name: "store", port: 8080 }] });
  await api.mustApply(cart);
  await eventually(async () => {
    const { RouteConfiguration: tables } = await served(envoy);
    for (const name of ["shop/edge/http", "shop/edge/https"]) expect(JSON.stringify(tables[name])).toContain("basket");
  });
  const header = (key) => ({ response_headers_to_remove: [key] });
  const reply = { name: "health", match: { path: "/healthz" }, direct_response: { status: 200 } };
  const merges = [
    { scope: "listener", select: { listener: "https" }, merge: { per_connection_buffer_limit_bytes: 65536 } },
    { scope: "connectionManager", select: { hostname: "shop.example.com" }, merge: { merge_slashes: false } },
    { scope: "httpFilter", select: { listener: "https" }, after: "envoy.filters.http.cors", add: httpFilter("after") },
    { scope: "httpFilter", select: { filter: "envoy.filters.http.cors" }, merge: { is_optional: true } },
    { scope: "virtualHost", select: { listener: "http" }, merge: header("a") },
    { scope: "virtualHost", select: { hostname: "shop.example.com", httpRoute: "store" }, merge: header("b") },
    { scope: "virtualHost", select: { listener: "http" }, add: { name: "extra", domains: ["extra"], routes: [reply] } },
    { scope: "route", select: { hostname: "shop.example.com" }, add: reply },
    { scope: "route", merge: { route: { idle_timeout: "30s" } } },
    { scope: "route", select: { httpRoute: "store", rule: 1 }, merge: header("c") },
    { scope: "route", select: { httpRoute: "cart", rule: "basket" }, merge: header("d") },
    { scope: "route", select: { httpRoute: "orders" }, merge: { redirect: { https_redirect: true } } },
    { scope: "cluster", select: { httpRoute: "store" }, merge: { outlier_detection: { consecutive_5xx: 3 } } },
    { scope: "cluster", add: { name: "spare", connect_timeout: "1s" } },
  ];
  const { spec } = await expectAsSimulated(policy(merging(...merges), [], { name: "all" }));
  expect(spec.jsonPatches.length).toBeGreaterThan(merges.length);
});

test("a merge that changes a route's action also answers for a rule that is added later", async () => {
  const route = httpRoute("shop", "closed", { gateway: "edge", service: "store", prefix: "/a" });
  route.spec.hostnames = ["closed.example.com"];
  route.spec.rules[0].backendRefs = [{ name: "store", port: 8080 }];
  const statusOf = async (path) =>
    (await request(envoy.url(80, path), { headers: { host: "closed.example.com" } })).status;
  await api.mustApply(route);
  await eventually(async () => expect(await statusOf("/a")).toBe(200));
  const merge = { scope: "route", select: { httpRoute: "closed" }, merge: { direct_response: { status: 418 } } };
  const maintenance = policy(merging(merge), [], { name: "maintenance" });
  await api.mustApply(maintenance);
  await eventually(async () => expect(await statusOf("/a")).toBe(418));

  route.spec.rules.unshift({ ...route.spec.rules[0], matches: [{ path: { value: "/b" } }] });
  const { warnings } = await api.mustApply(route);
  expect(warnings.filter((warning) => warning.includes("shop/maintenance"))).toEqual([]);
  await eventually(async () => expect([await statusOf("/a"), await statusOf("/b")]).toEqual([418, 418]));
  const status = await patchwarden(["status", "shop/maintenance", "--wait", "--timeout", "60"], {
    kubeconfig: api.kubeconfig,
  });
  expect(status.code, status.stdout + status.stderr).toBe(0);
  await api.delete(maintenance);
  await api.delete(route);
});

describe("merges, when listeners come and go", () => {
  const [gateway] = shop;
  const withAdmin = {
    ...gateway,
    spec: { ...gateway.spec, listeners: [...gateway.spec.listeners, { name: "admin", port: 8080, protocol: "HTTP" }] },
  };
  const setting = (merge) => merging({ scope: "connectionManager", merge });
  const following = policy({ ...setting({ via: "followed" }), "follow-listeners": "true" }, [], { name: "following" });
  const still = policy(setting({ server_name: "still" }), [], { name: "still" });
  const targets = async (object) => (await stored(object)).spec.jsonPatches.map(({ name }) => name);

  test("one that follows listeners reaches a new one by itself, and another is reported", async () => {
    await api.mustApply([following, still]);
    const { warnings } = await api.mustApply(withAdmin);
    expect(warnings.filter((warning) => warning.includes("PW734"))).toEqual([
      expect.stringMatching(/shop\/still.*shop\/edge\/admin/),
    ]);
    const ask = () => request(envoy.url(8080), { headers: { host: "shop.example.com" } });
    await eventually(async () => expect((await ask()).headers.via).toBe("followed"));
    expect(await targets(still)).toEqual(["shop/edge/http", "shop/edge/https"]);
  });

  test("applying the first again keeps that, and applying the other reaches the listener", async () => {
    const before = await stored(following);
    await api.mustApply([following, still], ...asFlux);
    expect((await stored(following)).metadata.generation).toBe(before.metadata.generation);
    expect(await targets(still)).toContain("shop/edge/admin");
  });

  test("the operations for a listener that is removed go too", async () => {
    await api.mustApply(gateway);
    await eventually(async () => expect(await targets(following)).toEqual(["shop/edge/http", "shop/edge/https"]));
  });

  test("one that is applied before its Gateway is expanded when that arrives", async () => {
    const early = policy({ ...setting({ via: "early" }), "follow-listeners": "true" }, [], {
      name: "early",
      target: "late",
    });
    expect(codesIn((await api.mustApply(early)).warnings)).toContain("PW732");
    await api.mustApply([
      httpGateway("shop", "late"),
      httpRoute("shop", "late", { gateway: "late", service: "store" }),
    ]);
    await eventually(async () => expect(await targets(early)).toEqual(["shop/late/http"]));
  });
});

test("diff shows what a native policy would do to the cluster's config", async () => {
  const [limit] = recorded("changes/connection-limit-shifts-the-filter/change.yaml");
  const input = JSON.stringify({ ...limit, spec: { ...limit.spec, connection: { connectionLimit: { value: 5 } } } });
  const args = ["diff", "-", "--envoy-gateway", tool("envoy-gateway")];
  const { code, stdout, stderr } = await patchwarden(args, { kubeconfig: api.kubeconfig, input });
  expect(stdout, stderr).toMatch(/^- +max_connections: "1000"\n\+ +max_connections: "5"/m);
  expect(code).toBe(1);
});

test("the bootstrap change that the warning on a metrics sink gives does work", async () => {
  const backendSettings = { tcpKeepalive: { probes: 3, idleTime: "1m" }, timeout: { tcp: { connectTimeout: "2s" } } };
  const openTelemetry = { backendRefs: [{ name: "store", namespace: "shop", port: 8080 }], backendSettings };
  const proxy = (more = {}) => ({
    apiVersion: "gateway.envoyproxy.io/v1alpha1",
    kind: "EnvoyProxy",
    metadata: { name: "metrics", namespace: "shop" },
    spec: { telemetry: { metrics: { sinks: [{ type: "OpenTelemetry", openTelemetry }] } }, ...more },
  });
  const { warnings } = await api.mustApply(proxy());
  const bootstrap = JSON.parse(/\{.*\}/.exec(warnings.find((warning) => warning.includes("PW741")))[0]);
  expect(codesIn((await api.mustApply(proxy({ bootstrap }))).warnings)).not.toContain("PW741");

  const gateway = httpGateway("shop", "metrics");
  gateway.spec.infrastructure = {
    parametersRef: { group: "gateway.envoyproxy.io", kind: "EnvoyProxy", name: "metrics" },
  };
  await api.mustApply(gateway);
  const { configs } = await (await startEnvoy(api, "shop/metrics", { ready: false })).configDump();
  expect(
    configs[0].bootstrap.static_resources.clusters.find(({ name }) => name === "otel_metric_sink_0"),
  ).toMatchObject({
    connect_timeout: "2s",
    upstream_connection_options: { tcp_keepalive: { keepalive_probes: 3, keepalive_time: 60 } },
  });
});
