import { fromJson, merge, toJson } from "@bufbuild/protobuf";
import { describe, expect, test } from "vitest";
import { reexpansionPatch, reexpansionsOn } from "../../src/features/audit/reexpansion.js";
import { review } from "../../src/review/review.js";
import { normaliseTrusted } from "../../src/xds/normalise.js";
import {
  admit,
  annotated,
  appliedOver,
  hcm,
  httpFilter,
  managerOf,
  merged,
  merging,
  never,
  onMergedClass,
  patched,
  policy,
  routesOf,
  schema,
  shop,
  shopV2,
  withListener,
  worldOf,
} from "./world.js";

/** The config after merges that must be admitted. */
async function after(merges, gateway = shop, target = {}) {
  const { object, allowed, text } = await admit(policy(merging(...[merges].flat()), [], target), worldOf(gateway));
  expect(allowed, text).toBe(true);
  return patched(object, gateway.config);
}

const changedIn = (config, { config: base } = shop) =>
  config
    .changesSince(base)
    .map(({ name }) => name)
    .sort();
const via = { scope: "connectionManager", merge: { via: "edge" } };
const storeCluster = "httproute/shop/store/rule/0";
const filterNames = (config, listener?) => managerOf(config, listener).http_filters.map(({ name }) => name);

describe("merging", () => {
  test.each([
    ["scalars and messages", { connect_timeout: "1s", common_lb_config: { ignore_new_hosts_until_first_hc: true } }],
    ["a list", { circuit_breakers: { thresholds: [{ priority: "HIGH", max_requests: 5 }] } }],
    [
      "a list that is not there",
      {
        health_checks: [
          { timeout: "1s", interval: "5s", healthy_threshold: 1, unhealthy_threshold: 1, tcp_health_check: {} },
        ],
      },
    ],
    ["an empty message", { outlier_detection: {} }],
    ["a map", { metadata: { filter_metadata: { mine: { a: 1 } } } }],
    ["camelCase", { upstreamConnectionOptions: { tcpKeepalive: { keepaliveProbes: 3 } } }],
    [
      "a new message with required fields",
      { upstream_bind_config: { source_address: { address: "10.0.0.1", port_value: 0 } } },
    ],
  ])("%s gives what protobuf's own merge gives", async (_what, fragment) => {
    const type = schema.resource("Cluster");
    const options = { registry: schema.registry, useProtoFieldName: true };
    const expected = fromJson(type, shop.config.get("Cluster", storeCluster), options);
    merge(type, expected, fromJson(type, fragment, options));
    const config = await after({ scope: "cluster", select: { cluster: storeCluster }, merge: fragment });
    expect(config.get("Cluster", storeCluster)).toEqual(
      normaliseTrusted(toJson(type, expected, options), type, schema),
    );
  });

  test("a false that is written out is set", async () => {
    expect(managerOf(shop.config).merge_slashes).toBe(true);
    expect(managerOf(await after({ ...via, merge: { merge_slashes: false } })).merge_slashes).toBeUndefined();
  });

  test("replace sets a list whole", async () => {
    const circuit_breakers = { thresholds: [{ max_requests: 5 }] };
    const config = await after({
      scope: "cluster",
      replace: ["circuit_breakers.thresholds"],
      merge: { circuit_breakers },
    });
    expect(config.get("Cluster", storeCluster).circuit_breakers).toEqual(circuit_breakers);
  });

  test("a filter's config is merged into, not replaced", async () => {
    const { typed_config } = httpFilter("", "router.v3.Router", { dynamic_stats: false });
    const config = await after({
      scope: "httpFilter",
      select: { filter: "envoy.filters.http.router" },
      merge: { typed_config },
    });
    expect(managerOf(config).http_filters[0].typed_config).toMatchObject({
      suppress_envoy_headers: true,
      dynamic_stats: false,
    });
  });
});

describe("selecting", () => {
  const [http, https] = ["shop/edge/http", "shop/edge/https"];
  const backlog = { scope: "listener", merge: { tcp_backlog_size: 5 } };
  const hosts = { scope: "virtualHost", merge: { response_headers_to_remove: ["server"] } };
  const clusters = { scope: "cluster", merge: { connect_timeout: "1s" } };

  test.each([
    [via, {}, shop, [http, https]],
    [via, { listener: "https" }, shop, [https]],
    [via, { listener: "http" }, shopV2, ["tcp-80"]],
    [via, { hostname: "Shop.Example.com" }, shop, [http, https]],
    [backlog, {}, shop, [http, https]],
    [backlog, { listener: "https" }, shopV2, ["tcp-443"]],
    [hosts, { listener: "http" }, shop, [http]],
    [hosts, { listener: "http" }, shopV2, ["http-80"]],
    [hosts, { httpRoute: "shop/store" }, shop, [http, https]],
    [clusters, {}, shop, [storeCluster, "httproute/shop/store/rule/1"]],
    [clusters, { httpRoute: "store", rule: 1 }, shop, ["httproute/shop/store/rule/1"]],
  ])("%j with %j", async (item, select, gateway, expected) => {
    expect(changedIn(await after({ ...item, select }, gateway), gateway)).toEqual(expected);
  });

  test("on a shared listener, a tenant's own listener means its own virtual hosts", async () => {
    const config = await after({ ...hosts, select: { listener: "http" } }, merged, onMergedClass);
    const [{ after: table }] = config.changesSince(merged.config);
    expect(table.virtual_hosts.filter((host) => host.response_headers_to_remove).map(({ domains }) => domains)).toEqual(
      [["red.example.com"]],
    );
  });

  test("a backend is narrowed to one policy's", async () => {
    const config = await after({ ...clusters, select: { backend: "extAuth", policy: "auth" } }, merged, onMergedClass);
    expect(changedIn(config, merged)).toEqual(["securitypolicy/red/auth/extauth/0"]);
  });

  test("a merge into every route also reaches a route that comes later", async () => {
    const { object } = await admit(policy(merging({ scope: "route", merge: { route: { timeout: "3s" } } })));
    const value = { name: "later", match: { prefix: "/later" }, route: { cluster: storeCluster } };
    const later = patched(
      policy({}, [{ type: "RouteConfiguration", op: "add", path: "/virtual_hosts/0/routes/0", value }]),
    );
    expect(routesOf(patched(object, later)).map(({ route }) => route.timeout)).toEqual(["3s", "3s", "3s"]);
  });
});

describe("adding", () => {
  test("filters go before the router, or where they say", async () => {
    const adding = (name, placing = {}) => ({ scope: "httpFilter", add: httpFilter(name), ...placing });
    const config = await after([adding("b"), adding("d"), adding("a", { before: "b" }), adding("c", { after: "b" })]);
    for (const listener of ["shop/edge/http", "shop/edge/https"])
      expect(filterNames(config, listener)).toEqual(["a", "b", "c", "d", "envoy.filters.http.router"]);
  });

  test("a route goes first, a virtual host last, and a cluster stands alone", async () => {
    const route = { name: "health", match: { path: "/healthz" }, direct_response: { status: 200 } };
    const config = await after([
      { scope: "route", select: { hostname: "shop.example.com" }, add: route },
      {
        scope: "virtualHost",
        select: { listener: "http" },
        add: { name: "extra", domains: ["extra.example.com"], routes: [route] },
      },
      { scope: "cluster", add: { name: "spare", connect_timeout: "1s" } },
    ]);
    expect(routesOf(config).map(({ name }) => name === "health")).toEqual([true, false, false, true]);
    expect(config.names("Cluster")).toContain("spare");
  });

  test("what Envoy would refuse is denied like any patch", async () => {
    const { allowed, codes } = await admit(
      policy(merging({ scope: "httpFilter", after: "envoy.filters.http.router", add: httpFilter("late") })),
    );
    expect([allowed, codes]).toEqual([false, ["PW721"]]);
  });
});

describe("a merge that cannot be expanded", () => {
  test.each([
    [{ merge: "a: [" }, "cannot be read as YAML"],
    [{ merge: "" }, "version: 1"],
    [{ merge: "version: 2\nmerges: [{}]" }, "version: 1"],
    [{ merge: "version: 1\nmerges: [&a {}, *a]" }, "without aliases"],
    [{ merge: "#".repeat(70_000) }, "longer than"],
    [merging(5), "write an object"],
    [merging({ ...via, scope: "connectionManger" }), "write connectionManager"],
    [merging({ scope: "listener" }), "no fragment"],
    [merging({ ...via, selct: {} }), "write select"],
    [merging({ ...via, select: { cluster: "x" } }), "not a selector"],
    [merging({ ...via, merge: { vai: "x" } }), "merges[0].merge"],
    [merging({ ...via, merge: { request_timeout: "5m" } }), "300s"],
    [merging({ ...via, replace: ["access_log"] }), "does not set"],
    [merging({ scope: "route", select: { rule: 1 }, merge: {} }), "add httpRoute"],
    [merging({ scope: "httpFilter", merge: { disabled: true } }), "add filter"],
    [merging({ scope: "cluster", add: {} }), "no name"],
    [merging({ scope: "cluster", merge: { name: "x" } }), "cannot rename"],
  ])("is denied with its cause: %#", async (annotations, cause) => {
    expect(await admit(policy(annotations))).toMatchObject({
      allowed: false,
      codes: ["PW730"],
      text: expect.stringContaining(cause),
    });
  });

  test("is denied if it selects nothing, unless it may wait", async () => {
    const annotations = merging({ ...via, select: { listener: "admin" } });
    expect(await admit(policy(annotations))).toMatchObject({ allowed: false, codes: ["PW732"] });
    expect(await admit(policy({ ...annotations, "await-target": "true" }))).toMatchObject({
      allowed: true,
      codes: ["PW732"],
    });
  });

  test("is admitted with a warning while its Gateway does not exist", async () => {
    expect(await admit(policy(merging(via), [], { target: "later" }))).toMatchObject({
      allowed: true,
      codes: ["PW732"],
    });
  });

  test("is denied when the mutator did not run", async () => {
    const { allowed, findings } = await review({ change: { after: policy(merging(via)) } }, worldOf(), never);
    expect([allowed, findings[0].code]).toEqual([false, "PW731"]);
  });
});

describe("a stored merge", async () => {
  const own = { op: "add", path: `${hcm}/server_name`, value: "shop" };
  const written = policy(merging(via), [own]);
  const { object: stored } = await admit(written);
  const following = annotated(stored, { "patchwarden.dev/follow-listeners": "true" });
  const grown = { ...shop, config: withListener(shop.config, "shop/edge/admin", 8080) };
  const update = (object, gateway = shop) => admit(object, worldOf(gateway, { stored: [stored] }), stored);

  test("comes after the author's own operations, and is replaced when it is edited", async () => {
    const { operations } = await update(appliedOver(stored, policy(merging({ ...via, merge: { via: "new" } }))));
    expect(operations.map(({ value }) => value)).toEqual(["shop", "new", "new"]);
  });

  test("takes its operations along when it is removed", async () => {
    const { "patchwarden.dev/merge": _gone, ...annotations } = stored.metadata.annotations;
    const { object, codes } = await update({ ...stored, metadata: { ...stored.metadata, annotations } });
    expect([object, codes]).toEqual([policy({}, [own]), ["PW721"]]);
  });

  test("cannot be edited behind the mutator's back", async () => {
    const edited = appliedOver(stored, policy(merging({ ...via, merge: { via: "new" } })));
    const verdict = await review(
      { change: { before: stored, after: edited } },
      worldOf(shop, { stored: [stored] }),
      never,
    );
    expect(verdict.allowed).toBe(false);
  });

  test("is reported when a new listener escapes it, unless it follows listeners", async () => {
    const before = shop.objects.find(({ kind }) => kind === "Gateway");
    const listeners = [...before.spec.listeners, { name: "admin", port: 8080, protocol: "HTTP" }];
    const adding = (object) =>
      admit(
        { ...before, spec: { ...before.spec, listeners } },
        worldOf(shop, { stored: [object], next: grown.config }),
        before,
      );
    expect(await adding(stored)).toMatchObject({
      allowed: true,
      codes: ["PW734"],
      text: expect.stringContaining("shop/edge/admin"),
    });
    expect((await adding(following)).codes).toEqual([]);
  });

  test("reaches a new listener when it is applied again", async () => {
    const { object } = await update(appliedOver(stored, written), grown);
    expect(managerOf(patched(object, grown.config), "shop/edge/admin").via).toBe("edge");
  });

  const due = (object, gateway, more = {}) =>
    reexpansionsOn("shop/edge", worldOf(gateway, { stored: [object], ...more }), never);

  test("is expanded again in the background, once, if it follows listeners", async () => {
    const [change] = await due({ ...following, metadata: { ...following.metadata, resourceVersion: "7" } }, grown);
    expect(managerOf(patched(change.after, grown.config), "shop/edge/admin").via).toBe("edge");
    expect(reexpansionPatch(change)).toEqual({ metadata: { resourceVersion: "7" } });
    expect(await due(change.after, grown)).toEqual([]);
    const [shrunk] = await due(change.after, shop);
    expect(shrunk.after.spec).toEqual(stored.spec);
  });

  test("is left alone in the background without the annotation, or while the config is in doubt", async () => {
    expect(await due(stored, grown)).toEqual([]);
    expect(await due(following, grown, { base: { caveat: "an old state" } })).toEqual([]);
    expect(await due(following, grown, { staleness: { kinds: ["Gateway"], reason: "the watch is down" } })).toEqual([]);
  });

  test("that waited for its Gateway is expanded in the background when that arrives", async () => {
    const [change] = await due(policy({ ...merging(via), "follow-listeners": "true" }), shop);
    expect(managerOf(patched(change.after)).via).toBe("edge");
  });
});
