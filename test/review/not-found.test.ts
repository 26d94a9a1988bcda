import { expect, test } from "vitest";
import { nearName } from "../../src/findings/not-found.js";
import { byRed, merged, table, listener, cluster } from "../guardrails/world.js";
import { admit, annotated, httpFilter, merging, policy as annotatedPolicy } from "../rewrite/world.js";
import { add, hcm, onCluster, onListener, onRoutes, policy } from "../support/policies.js";
import { verdictOn } from "./harness.js";

const known = ["httproute/shop/store/rule/0", "shop/edge/http", "envoy.filters.http.router"];

test.each([
  ["httproute/shop/stor/rule/0", known[0]],
  ["httproute/shop/store", known[0]],
  ["HTTPRoute/shop/store/rule/0", known[0]],
  ["http", known[1]],
  ["router", known[2]],
  ["httproute/shop/cart/rule/0", undefined],
  ["httproute/shop/store/rule/7", undefined],
  ["shop/edge/grpc", undefined],
  ["envoy.filters.http.cors", undefined],
])("the name near %s is %s", (name, meant) => {
  expect(nearName(name, known)).toBe(meant);
});

const timeout = (jsonPath) => ({ ...add("/route/timeout", "5s"), jsonPath });
const firstRoute = '"httproute/shop/store/rule/0/match/0/shop_example_com"';

test.each([
  [
    onCluster(add("/connect_timeout", "1s"), "httproute/shop/cart/rule/0"),
    'Fix: use one that exists: "httproute/shop/store/rule/0", "httproute/shop/store/rule/1"',
  ],
  [
    onRoutes(timeout("$..routes[?(@.name =~ '^httproute/shop/cart/')]")),
    `select among those that exist: ${firstRoute}`,
  ],
  [
    onRoutes(timeout("$.virtual_hosts[?(@.name == 'x')].routes[*]")),
    'use one that exists: "shop/edge/http/shop_example_com"',
  ],
  [onRoutes(timeout("$.virtual_hosts[*].rotes[*]")), 'for rotes, use "routes"'],
  [onRoutes(timeout("$.nothing")), '"virtual_hosts"'],
  [onListener({ op: "remove", path: `${hcm}/http_filters/5` }), 'among "envoy.filters.http.router"'],
  [
    onRoutes({ op: "remove", path: "/virtual_hosts/0/metadata/filter_metadata/mine" }),
    'has no mine, only "envoy-gateway"',
  ],
  [onRoutes(add("/virtual_hosts/0/routes/0/route/cluster", "nowhere")), "use one that exists: "],
  [
    onRoutes(add("/typed_per_filter_config/x", httpFilter("", "cors.v3.CorsPolicy").typed_config)),
    'which has "envoy.filters.http.router"',
  ],
])("an operation is told what is there: %#", async (entry, words) => {
  expect((await verdictOn(policy(entry))).text).toContain(words);
});

test("a policy whose Gateway is missing is told those of its namespace", async () => {
  const targetRef = { group: "gateway.networking.k8s.io", kind: "Gateway", name: "egde" };
  expect((await verdictOn(policy([], { targetRef }))).text).toContain('or use "edge"');
});

const route = (select) => ({ scope: "route", select, merge: { response_headers_to_remove: ["a"] } });

test.each([
  [route({ listener: "admin" }), /for listener, use one that exists: "https?", "https?"/],
  [route({ hostname: "shop.exmaple.com" }), /for hostname, use "shop.example.com"/],
  [route({ listener: "http", httpRoute: "cart" }), /for httpRoute, use one that exists: "store"/],
  [route({ httpRoute: "shop/store", rule: 7 }), /for rule, use one that exists: "0", "1"/],
  [
    { scope: "httpFilter", select: { filter: "router" }, merge: { is_optional: true } },
    /for filter, use "envoy.filters.http.router"/,
  ],
  [{ scope: "httpFilter", before: "cors", add: httpFilter("a") }, /use one that exists: "envoy.filters.http.router"/],
])("a merge is told what is there: %j", async (merge, words) => {
  expect((await admit(annotatedPolicy(merging(merge)))).text).toMatch(words);
});

const withMerge = (merge) => annotated(byRed([]), annotatedPolicy(merging(merge)).metadata.annotations);

test.each([
  byRed(cluster("/connect_timeout", "1s", "httproute/bleu/app/rule/0")),
  byRed(table(timeout("$..routes[?(@.name == 'x')]"))),
  byRed(table(timeout("$.virtual_hosts[?(@.name == 'x')].routes[*]"))),
  byRed(table({ op: "remove", path: "/virtual_hosts/9" })),
  byRed(listener({ op: "remove", path: `${hcm}/http_filters/9` })),
  withMerge(route({ hostname: "x" })),
  withMerge(route({ httpRoute: "x" })),
  withMerge(route({ listener: "x" })),
  withMerge({ scope: "cluster", select: { cluster: "x" }, merge: { connect_timeout: "1s" } }),
])("a tenant is told its own names and no other's: %#", async (object) => {
  const { findings } = await admit(object, merged);
  const fixes = findings.map(({ fix }) => fix).join();
  expect(fixes).toMatch(/"[^"]*(red|app|http)[^"]*"/);
  expect(fixes).not.toContain("blue");
});
