import { readFileSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { annotated, managerOf, merging, policy } from "../rewrite/world.js";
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
  const slipped = [{ op: "replace", path: "/filterChains/0/filters/-1/typedConfig/streamIdleTimeout", value: "7m" }];
  expectDenied(await api.apply(policy({}, slipped, { name: "idle" })), /PW1\d\d/);
  const { warnings } = await api.mustApply(policy({ rewrite: "repair" }, slipped, { name: "idle" }));
  expect(codesIn(warnings)).toContain("PW720");
  await eventually(async () => expect(managerIn(await served(envoy)).stream_idle_timeout).toBe("420s"));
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
  expect(stripVTControlCharacters(stdout), stderr).toMatch(/^- +max_connections: "1000"\n\+ +max_connections: "5"/m);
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
