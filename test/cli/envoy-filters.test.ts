import { expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { file, patchwarden } from "../support/cli.js";
import { corpus } from "../support/corpus.js";
import { envoyFilter, luaFilter, patchOf, underFilter } from "../support/envoy-filters.js";

const shop = ["--base", corpus("worlds/shop/config-dump.json"), "--resources", corpus("worlds/shop/stored.yaml")];

async function migrate(filters, sources = shop) {
  const result = await patchwarden("migrate", file(filters), ...sources);
  const policies = parseAllDocuments(result.stdout).map((document) => document.toJS());
  const merges = policies.flatMap(({ metadata }) => parse(metadata.annotations["patchwarden.dev/merge"]).merges);
  return { ...result, policies, merges };
}

const [manager, router] = ["envoy.filters.network.http_connection_manager", "envoy.filters.http.router"];
const lua = luaFilter("a");
const header = { response_headers_to_remove: ["server"] };
const timeout = { connect_timeout: "3s" };
const managerValue = {
  name: manager,
  typed_config: {
    "@type": "type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager",
    max_request_headers_kb: 96,
  },
};
const onHost = (vhost) => ({ routeConfiguration: { vhost } });

test.each([
  [
    patchOf("NETWORK_FILTER", "MERGE", managerValue),
    { scope: "connectionManager", merge: { max_request_headers_kb: 96 } },
  ],
  [
    patchOf("HTTP_FILTER", "INSERT_BEFORE", lua, underFilter(router)),
    { scope: "httpFilter", before: router, add: lua },
  ],
  [patchOf("HTTP_FILTER", "INSERT_BEFORE", lua), { scope: "httpFilter", first: true, add: lua }],
  [
    patchOf("HTTP_FILTER", "INSERT_FIRST", lua, { listener: { portNumber: 8080 } }),
    { scope: "httpFilter", select: { listener: "http" }, first: true, add: lua },
  ],
  [
    patchOf("LISTENER", "MERGE", { tcp_backlog_size: 9 }, { listener: { name: "0.0.0.0_80" } }),
    { scope: "listener", select: { listener: "http" }, merge: { tcp_backlog_size: 9 } },
  ],
  [
    patchOf("VIRTUAL_HOST", "MERGE", header, onHost({ name: "", route: { action: "ANY" } })),
    { scope: "virtualHost", merge: header },
  ],
  [patchOf("ROUTE_CONFIGURATION", "MERGE", header), { scope: "routeConfiguration", merge: header }],
  [
    patchOf("HTTP_ROUTE", "MERGE", header, onHost({ route: { name: "shop.store.0" } })),
    { scope: "route", select: { httpRoute: "shop/store", rule: "0" }, merge: header },
  ],
  [patchOf("CLUSTER", "MERGE", timeout), { scope: "cluster", merge: timeout }],
])("a patch becomes a merge that is admitted: %#", async (patch, merge) => {
  const { status, merges, stderr } = await migrate(envoyFilter([patch]));
  expect([status, merges, stderr]).toEqual([0, [merge], expect.stringContaining("admitted")]);
});

test.each([
  [patchOf("HTTP_FILTER", "REMOVE", undefined, underFilter(router)), "no merge does REMOVE"],
  [patchOf("BOOTSTRAP", "MERGE", {}), "EnvoyProxy"],
  [patchOf("HTTP_FILTER", "INSERT_AFTER", lua, underFilter("istio.metadata_exchange")), "Istio's own"],
  [patchOf("HTTP_FILTER", "INSERT_AFTER", lua, underFilter("envoy.filters.http.fault")), "has no HTTP filter"],
  [patchOf("HTTP_FILTER", "INSERT_FIRST", lua, { listener: { portNumber: 9999 } }), "no listener on port 9999"],
  [
    patchOf("HTTP_FILTER", "INSERT_FIRST", lua, { listener: { filterChain: { name: "a" } } }),
    "match.listener.filterChain.name",
  ],
  [patchOf("HTTP_FILTER", "INSERT_FIRST", lua, { listener: { portNumbr: 80 } }), "match.listener.portNumbr"],
  [patchOf("HTTP_ROUTE", "MERGE", header, onHost({ route: { name: "default" } })), "VirtualService"],
  [patchOf("HTTP_ROUTE", "MERGE", { route: { cluster: "outbound|80||a.b.svc.cluster.local" } }), "Istio's cluster"],
  [patchOf("CLUSTER", "MERGE", timeout, { cluster: { subset: "v1" } }), "match.cluster.subset"],
  [patchOf("CLUSTER", "MERGE", timeout, { cluster: { service: "none.shop.svc.cluster.local" } }), "no HTTPRoute"],
  [patchOf("CLUSTER", "MERGE", { connect_timeot: "1s" }), "connect_timeout"],
  ["text", "lacks applyTo"],
])("a patch with no equivalent is named, and the rest is still written: %#", async (patch, reason) => {
  const { status, merges, stderr } = await migrate(envoyFilter([patchOf("VIRTUAL_HOST", "MERGE", header), patch]));
  expect([status, merges.length]).toEqual([1, 1]);
  expect(stderr.split("\n").find((line) => line.includes("[1] has no equivalent"))).toContain(reason);
});

test("a sidecar's patch is left out, and that is no failure", async () => {
  const sidecar = patchOf("CLUSTER", "MERGE", timeout, { context: "SIDECAR_OUTBOUND" });
  expect(await migrate(envoyFilter([sidecar]))).toMatchObject({
    status: 0,
    policies: [],
    stderr: expect.stringContaining("not for a gateway"),
  });
});

test.each([
  [{ workloadSelector: { labels: { app: "reviews" } } }, "shop", "ANY", 0],
  [{ workloadSelector: { labels: { app: "reviews" } } }, "shop", "GATEWAY", 1],
  [{ workloadSelector: { labels: { istio: "ingressgateway" } } }, "mesh", "ANY", 1],
  [{ targetRefs: [{ kind: "Service", name: "reviews" }] }, "shop", "ANY", 0],
  [{}, "bookinfo", "ANY", 0],
  [{}, "shop", "ANY", 1],
  [{}, "istio-system", "ANY", 1],
])("a filter with %j in %s and the context %s gives %i policies", async (spec, namespace, context, count) => {
  const { policies, stderr } = await migrate(
    envoyFilter([patchOf("CLUSTER", "MERGE", timeout, { context })], spec, namespace),
  );
  expect([policies.length, stderr.includes("is not for a gateway")]).toEqual([count, count === 0]);
});

test("a filter may build on one of a lower priority, and names do not collide", async () => {
  const [early, late] = [
    patchOf("HTTP_FILTER", "INSERT_FIRST", lua),
    patchOf("HTTP_FILTER", "INSERT_AFTER", luaFilter("b"), underFilter("a")),
  ];
  const { status, policies } = await migrate([envoyFilter([late], { priority: 5 }), envoyFilter([early], {}, "mesh")]);
  expect([status, policies.map(({ metadata, spec }) => [metadata.namespace, metadata.name, spec.priority])]).toEqual([
    0,
    [
      ["shop", "tuning", undefined],
      ["shop", "tuning-2", 5],
    ],
  ]);
});

test("with no config, the gateway has to be named and the merge is not tried", async () => {
  const patches = [patchOf("CLUSTER", "MERGE", timeout)];
  expect(await migrate(envoyFilter(patches), ["--offline"])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("--gateway"),
  });
  const { policies, stderr } = await migrate(envoyFilter(patches, { targetRefs: [{ kind: "Gateway", name: "web" }] }), [
    "--offline",
  ]);
  expect([policies[0].spec.targetRef.name, stderr]).toEqual(["web", expect.stringContaining("Not tried")]);
});
