import { expect, test } from "vitest";
import { valueAt } from "../../src/lib/json.js";
import {
  chainAt,
  chainsOf,
  clustersOf,
  eachChangedRoute,
  httpFiltersOf,
  managersOf,
  managerType,
  routeTableOf,
  walkRoutes,
} from "../../src/traffic/walk.js";
import { typeUrl } from "../../src/xds/resource.js";
import { Snapshot } from "../../src/xds/snapshot.js";

const manager = (fields) => ({ name: "any name", typed_config: { "@type": typeUrl(managerType), ...fields } });
const host = (name, ...routes) => ({ name, routes: routes.map((route) => ({ name: route })) });
const table = { name: "web", virtual_hosts: [host("a", "a0", "a1"), { name: "empty" }, host("b", "b0")] };
const inline = { virtual_hosts: [host("c", "c0")] };
const wrapped = { "@type": typeUrl("xds.type.v3.TypedStruct"), type_url: typeUrl(managerType) };
const listener = {
  filter_chains: [
    { name: "tcp", filters: [{ name: "envoy.filters.network.tcp_proxy" }] },
    { name: "inline", filters: [{ name: "limit" }, manager({ route_config: inline })] },
    { name: "struct", filters: [{ typed_config: { ...wrapped, value: { http_filters: [{ name: "lua" }] } } }] },
  ],
  default_filter_chain: {
    name: "plain",
    filters: [manager({ rds: { route_config_name: "web" }, http_filters: [{ name: "cors" }, { name: "router" }] })],
  },
};

test("a connection manager is found by its type, behind other filters and inside a TypedStruct", () => {
  expect(managersOf(listener).map(({ chain }) => chain.node.name)).toEqual(["plain", "inline", "struct"]);
  const filters = managersOf(listener).flatMap(httpFiltersOf);
  expect(filters.map(({ node }) => node.name)).toEqual(["cors", "router", "lua"]);
});

test("every path leads to its node", () => {
  const managers = managersOf(listener);
  for (const { node, path } of [...chainsOf(listener), ...managers, ...managers.flatMap(httpFiltersOf)])
    expect(valueAt(listener, ...path)).toBe(node);
  for (const { node, path } of walkRoutes(table)) expect(valueAt(table, ...path)).toBe(node);
  for (const { chain, path } of managers) expect(chainAt(listener, path)).toEqual(chain);
  expect(chainAt(listener, ["address"])).toBeUndefined();
});

test("a manager routes by the table that it names or holds", () => {
  const config = Snapshot.of({ RouteConfiguration: [table] });
  expect(managersOf(listener).map((one) => routeTableOf(one, config))).toEqual([table, inline, undefined]);
});

test("routes come in order, each with its host", () => {
  expect([...walkRoutes(table)].map(({ host, node }) => `${host.name} ${node.name}`)).toEqual(["a a0", "a a1", "b b0"]);
});

test("only the routes that two tables do not share count as changed", () => {
  const [a, ...others] = table.virtual_hosts;
  const edited = { virtual_hosts: [...others, { ...a, routes: [a.routes[0], { name: "new" }, a.routes[1]] }] };
  const paths = [];
  eachChangedRoute(edited, table, ({ path }) => paths.push(path));
  expect(paths).toEqual([["virtual_hosts", 2, "routes", 1]]);
});

test.each([
  [{ route: { cluster: "a", request_mirror_policies: [{ cluster: "m" }] } }, ["a"]],
  [{ route: { weighted_clusters: { clusters: [{ name: "a" }, { cluster_header: "x" }, { name: "b" }] } } }, ["a", "b"]],
  [{ redirect: {} }, []],
])("%j forwards to %j", (route, clusters) => expect(clustersOf(route)).toEqual(clusters));
