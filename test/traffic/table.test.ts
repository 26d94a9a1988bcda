import { expect, test } from "vitest";
import { backendsOf } from "../../src/traffic/table/backends.js";
import { effectiveRoutes } from "../../src/traffic/table/routes.js";
import { Snapshot } from "../../src/xds/snapshot.js";
import { any, configOf, filter, http, jwtFilter, listenerOn, managerOf, needsJwt } from "./configs.js";
import { overriding, schema, to, wrapped } from "./configs.js";

const rowsOf = (parts) => effectiveRoutes(configOf(parts), schema);
const shown = ({ protections }) => protections.map(({ kind, gaps }) => [kind, ...gaps].join(" "));
const protectionsOf = (parts) => shown(rowsOf({ routes: [to("a", "/admin")], ...parts })[0]);

const basic = (more = {}) => filter("basic", "basic_auth.v3.BasicAuth", {}, more);
const [on, off] = [wrapped({ config: {} }), wrapped({ disabled: true })].map((entry) => overriding({ basic: entry }));

test.each([
  ["by default", {}, {}, {}, {}, true],
  ["not if it is disabled by default", { disabled: true }, {}, {}, {}, false],
  ["if the table enables it", { disabled: true }, on, {}, {}, true],
  ["not if the host overrides the table", {}, on, off, {}, false],
  ["if the route overrides the host", {}, {}, off, on, true],
  ["not if the route disables it", {}, on, on, off, false],
])("a filter runs %s", (_, own, table, host, route, runs) => {
  expect(protectionsOf({ filters: [basic(own)], table, host, routes: [to("a", "/", route)] })).toEqual(
    runs ? ["basic-auth"] : [],
  );
});

test("an entry that only enables a filter leaves it the host's config", () => {
  const parts = { filters: [jwtFilter()], host: needsJwt() };
  const routes = [to("a", "/", overriding({ jwt: wrapped({ config: {} }) }))];
  expect(protectionsOf({ ...parts, routes })).toEqual(["jwt"]);
});

const removing = (name: string) => ({ mutations: { request_mutations: [{ remove: name }] } });
const extensions = (context_extensions) => ({ check_settings: { context_extensions } });

test.each([
  [
    "header_mutation.v3.HeaderMutation",
    "header_mutation.v3.HeaderMutationPerRoute",
    [removing("filter"), removing("host"), removing("route")],
    { mutations: { request_mutations: ["filter", "route", "host"].map((remove) => ({ remove })) } },
  ],
  [
    "ext_authz.v3.ExtAuthz",
    "ext_authz.v3.ExtAuthzPerRoute",
    [{}, extensions({ a: "host", b: "host" }), extensions({ b: "route" })],
    extensions({ a: "host", b: "route" }),
  ],
  ["ext_authz.v3.ExtAuthz", "ext_authz.v3.ExtAuthzPerRoute", [{}, { disabled: true }, extensions({})], extensions({})],
  [
    "cors.v3.Cors",
    "cors.v3.CorsPolicy",
    [{}, { allow_methods: "GET", max_age: "1" }, { max_age: "2" }],
    { allow_methods: "GET", max_age: "2" },
  ],
  ["fault.v3.HTTPFault", "fault.v3.HTTPFault", [{}, { delay: {} }, { abort: {} }], { abort: {} }],
])("%s reads the levels of its config as Envoy does", (type, perRoute, [general, ofHost, ofRoute], config) => {
  const [host, route] = [ofHost, ofRoute].map((fields) => overriding({ one: http(perRoute, fields) }));
  const [row] = rowsOf({ filters: [filter("one", type, general)], host, routes: [to("a", "/", route)] });
  expect(row.filters[0].config).toEqual(config);
});

test("a filter that one weighted cluster disables covers only some requests", () => {
  const clusters = [{ name: "a", weight: 3 }, { name: "b", weight: 1, ...off }, { name: "never" }];
  const [row] = rowsOf({ filters: [basic()], routes: [{ route: { weighted_clusters: { clusters } } }] });
  expect(shown(row)).toEqual(["basic-auth partial"]);
  expect(row.action.targets).toEqual([
    { cluster: "a", share: 0.75 },
    { cluster: "b", share: 0.25 },
  ]);
});

const requires = { provider_name: "idp" };
const rules = (...list) => jwtFilter([], { rules: list });
const always = { default_value: { numerator: 100 } };
const limit = (fields) => filter("limit", "local_ratelimit.v3.LocalRateLimit", { token_bucket: {}, ...fields });
const rbac = (fields) => filter("rbac", "rbac.v3.RBAC", fields);
const act = (action) => ({ action: { typed_config: any("envoy.config.rbac.v3.Action", action) } });
const extAuth = (fields) => filter("auth", "ext_authz.v3.ExtAuthz", fields);

test.each([
  ["JWT that no route asks for", jwtFilter(), []],
  ["a JWT rule that covers the route", rules({ match: { prefix: "/ad" }, requires }), ["jwt"]],
  ["a JWT rule inside the route", rules({ match: { prefix: "/admin/x" }, requires }), ["jwt partial"]],
  ["a JWT rule elsewhere", rules({ match: { prefix: "/shop" }, requires }), []],
  ["a JWT rule after an exemption", rules({ match: { prefix: "/a" } }, { match: { prefix: "/" }, requires }), []],
  [
    "a token that may be missing",
    rules({ match: { prefix: "/" }, requires: { requires_any: { requirements: [requires, { allow_missing: {} }] } } }),
    ["jwt optional"],
  ],
  ["a rate limit that is never enabled", limit({}), []],
  ["a rate limit that is not enforced", limit({ filter_enabled: always }), []],
  ["an enforced rate limit", limit({ filter_enabled: always, filter_enforced: always }), ["local-rate-limit"]],
  ["a global rate limit without descriptors", filter("global", "ratelimit.v3.RateLimit"), []],
  ["RBAC without rules", rbac({ shadow_rules: {} }), []],
  ["RBAC that allows nothing", rbac({ rules: {} }), ["rbac"]],
  ["RBAC that allows all", rbac({ matcher: { on_no_match: act({}) } }), []],
  ["RBAC that denies by default", rbac({ matcher: { on_no_match: act({ action: "DENY" }) } }), ["rbac"]],
  ["ext auth that fails open", extAuth({ failure_mode_allow: true }), ["ext-auth fails-open"]],
  ["ext auth that is switched off", extAuth({ filter_enabled: { default_value: {} } }), []],
  ["OIDC without a config", filter("oidc", "oauth2.v3.OAuth2"), []],
  [
    "ext auth in a TypedStruct",
    {
      name: "auth",
      typed_config: any("xds.type.v3.TypedStruct", {
        type_url: http("ext_authz.v3.ExtAuthz")["@type"],
        value: { failureModeAllow: true },
      }),
    },
    ["ext-auth fails-open"],
  ],
])("%s", (_, one, expected) => expect(protectionsOf({ filters: [one] })).toEqual(expected));

test("a filter and a route know whose they are", () => {
  const name = "envoy.filters.http.basic_auth/securitypolicy/shop/login";
  const routes = [{ ...to("a", "/"), name: "httproute/shop/cart/rule/0/match/0/*" }];
  const [{ owner, protections }] = rowsOf({ filters: [basic({ name })], routes });
  expect([owner, protections[0].owner]).toEqual([
    { kind: "HTTPRoute", namespace: "shop", name: "cart" },
    { kind: "SecurityPolicy", namespace: "shop", name: "login" },
  ]);
});

test("TCP, TLS and UDP routes have rows, and TLS its protections", () => {
  const proxy = (cluster) => [
    { typed_config: any("envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy", { cluster }) },
  ];
  const context = { common_tls_context: { validation_context: {} } };
  const transport_socket = {
    typed_config: any("envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext", context),
  };
  const matcher = { on_no_match: { action: { typed_config: { cluster: "udproute/shop/dns/rule/-1" } } } };
  const udp = any("envoy.extensions.filters.udp.udp_proxy.v3.UdpProxyConfig", { matcher });
  const config = Snapshot.of({
    Listener: [
      listenerOn(10053, { listener_filters: [{ typed_config: udp }] }, { protocol: "UDP" }),
      listenerOn(10443, {
        filter_chains: [
          { name: "tlsroute/shop/db", filter_chain_match: { server_names: ["db"] }, filters: proxy("db") },
          { transport_socket, filters: [managerOf()] },
        ],
      }),
      listenerOn(5432, { filter_chains: [{ name: "tcproute/shop/sql", filters: proxy("sql") }] }),
    ],
    RouteConfiguration: [{ name: "table", virtual_hosts: [{ routes: [to("web", "/")] }] }],
  });
  const summary = (row) => [row.scope.entry.protocol, row.scope.entry.port, row.owner?.name, ...shown(row)];
  expect(effectiveRoutes(config, schema).map(summary)).toEqual([
    ["UDP", 53, "dns"],
    ["TLS", 443, "db"],
    ["HTTPS", 443, undefined, "tls", "client-certificate optional"],
    ["TCP", 5432, "sql"],
  ]);
});

test("a change to one route leaves the other rows the same objects", () => {
  const before = configOf({ routes: [to("a", "/a"), to("b", "/b")] });
  const after = configOf({ routes: [to("a", "/a"), to("b", "/c")] }, before);
  const [old, now] = [before, after].map((config) => effectiveRoutes(config, schema));
  expect(now.map((row, index) => row === old[index])).toEqual([true, false]);
});

test.each(["Service", ""])("a backend is the object of kind %j behind a cluster, or else its addresses", (kind) => {
  const resources = [{ kind, namespace: "shop", name: "web", sectionName: "80" }];
  const lb_endpoints = [{ endpoint: { address: { socket_address: { address: "10.0.0.1", port_value: 8080 } } } }];
  const endpoints = [
    { metadata: { filter_metadata: { "envoy-gateway": { resources } } }, load_balancing_weight: 3 },
    { lb_endpoints },
  ];
  const config = Snapshot.of({
    Cluster: [{ name: "a", type: "EDS" }],
    ClusterLoadAssignment: [{ cluster_name: "a", endpoints }],
  });
  expect(backendsOf([{ cluster: "a", share: 1 }], config)).toEqual([
    { name: "10.0.0.1:8080", share: 0.25 },
    { name: "Service shop/web:80", share: 0.75 },
  ]);
});
