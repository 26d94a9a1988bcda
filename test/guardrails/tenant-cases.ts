import { add, hcm, patch } from "../support/policies.js";
import { any, blueCluster, cluster, host, listener, redCluster, redHost, route, table } from "./world.js";

const perFilter = (name) => `/typed_per_filter_config/envoy.filters.http.${name.replaceAll("/", "~1")}`;
const [redAuth, blueAuth] = ["red", "blue"].map((name) => perFilter(`ext_authz/securitypolicy/${name}/auth`));
const [blueRoute, redRoute] = [0, 1].map((index) => `/virtual_hosts/${index}/routes/0`);
const header = (key, value) => [{ header: { key, value } }];
const luaType = "envoy.extensions.filters.http.lua.v3.Lua";
const script = { inline_string: "function envoy_on_request(h) end" };
const filter = (typed_config, key = "typed_config") =>
  listener(add(`${hcm}/http_filters/0`, { name: "f", [key]: typed_config }));
const struct = (type_url, value, name = "xds.type.v3") => ({
  "@type": `type.googleapis.com/${name}.TypedStruct`,
  type_url,
  value,
});
const socket = (address) => ({ socket_address: { address, port_value: 8080 } });
const endpoints = (address) => [{ lb_endpoints: [{ endpoint: { address } }] }];
const newCluster = (name, address, more = {}) =>
  patch(
    "Cluster",
    name,
    add("", {
      name,
      type: "STRICT_DNS",
      load_assignment: { cluster_name: name, endpoints: endpoints(address) },
      ...more,
    }),
  );
const onEndpoints = (name, path, value) => patch("ClusterLoadAssignment", name, add(path, value));
const tls = (common_tls_context) => ({
  name: "envoy.transport_sockets.tls",
  typed_config: any("transport_sockets.tls.v3.UpstreamTlsContext", { common_tls_context }),
});
const healthCheck = (more) =>
  cluster("/health_checks", [
    { timeout: "1s", interval: "5s", healthy_threshold: 1, unhealthy_threshold: 1, tcp_health_check: {}, ...more },
  ]);
const coalesced = (operator) =>
  route("/response_headers_to_add", header("x", `%COALESCE({"operators":[${operator}]})%`));
const authOff = any("filters.http.ext_authz.v3.ExtAuthzPerRoute", { disabled: true });
const awaiting = { metadata: { annotations: { "patchwarden.dev/await-target": "true" } } };
const target = (kind, name) => ({ targetRef: { group: "gateway.networking.k8s.io", kind, name }, ...awaiting });

/** Denied under baseline too: a name, the code expected, the operations, and more of the policy. */
export const takeovers = [
  [
    "the proxy's metadata in a header",
    "PW603",
    route("/response_headers_to_add", header("x", "%CEL('%' + xds.node.id)%")),
  ],
  ["a Lua filter", "PW602", filter(any("filters.http.lua.v3.Lua", { default_source_code: script }))],
  ["Lua in camelCase", "PW602", filter(any("filters.http.lua.v3.Lua", { defaultSourceCode: script }), "typedConfig")],
  [
    "Lua under another @type prefix",
    "PW602",
    filter({ "@type": `example.test/x/${luaType}`, default_source_code: script }),
  ],
  ["Lua in a TypedStruct", "PW602", filter(struct(`type.googleapis.com/${luaType}`, { default_source_code: script }))],
  ["Lua in the older TypedStruct", "PW602", filter(struct(luaType, { defaultSourceCode: script }, "udpa.type.v1"))],
  ["an unknown type in a TypedStruct", "PW602", filter(struct("type.googleapis.com/acme.Filter", { a: 1 }))],
  [
    "Lua on its own route",
    "PW602",
    route(perFilter("lua"), any("filters.http.lua.v3.LuaPerRoute", { source_code: script })),
  ],
  [
    "Lua on its own route, wrapped in a FilterConfig",
    "PW602",
    route(perFilter("cors"), {
      "@type": "type.googleapis.com/envoy.config.route.v3.FilterConfig",
      config: any("filters.http.lua.v3.LuaPerRoute", { source_code: script }),
    }),
  ],
  [
    "a Wasm filter",
    "PW602",
    filter(any("filters.http.wasm.v3.Wasm", { config: { vm_config: { code: { local: { inline_bytes: "AA==" } } } } })),
  ],
  [
    "Lua as an upstream filter of its own cluster",
    "PW602",
    cluster(
      "/typed_extension_protocol_options/envoy.extensions.upstreams.http.v3.HttpProtocolOptions",
      any("upstreams.http.v3.HttpProtocolOptions", {
        auto_config: {},
        http_filters: [{ name: "f", typed_config: any("filters.http.lua.v3.Lua") }],
      }),
    ),
  ],
  [
    "Lua that a later operation removes",
    "PW602",
    [filter(any("filters.http.lua.v3.Lua")), listener({ op: "remove", path: `${hcm}/http_filters/0` })],
  ],
  [
    "a file as a response body",
    "PW603",
    host("/routes/0", { match: { path: "/f" }, direct_response: { status: 200, body: { filename: "/data/f" } } }),
  ],
  ["a variable in a response header", "PW603", route("/response_headers_to_add", header("x", "%ENVIRONMENT(NAME)%"))],
  ["a variable in a nested command", "PW603", coalesced('{"command":"\\u0045NVIRONMENT","param":"NAME"}')],
  ["the proxy's metadata in a nested command", "PW603", coalesced('{"command":"CEL","param":"xds.node.id"}')],
  ["a log in a file", "PW603", listener(add(`${hcm}/access_log/0/typed_config/path`, "/data/log"))],
  ["a Unix socket", "PW603", newCluster("mine", { pipe: { path: "/data/socket" } }, { type: "STATIC" })],
  [
    "the proxy's files as a client certificate",
    "PW603",
    cluster(
      "/transport_socket",
      tls({ tls_certificates: [{ certificate_chain: { filename: "/data/c" }, private_key: { filename: "/data/k" } }] }),
    ),
  ],
  [
    "a new Secret",
    "PW604",
    patch("Secret", "s", add("", { name: "s", generic_secret: { secret: { inline_string: "x" } } })),
  ],
  ["a patch of a Secret that fails", "PW604", patch("Secret", "other/cert", add("/nothing", 1))],
  [
    "another's Secret as a client certificate",
    "PW604",
    cluster(
      "/transport_socket",
      tls({ tls_certificate_sds_secret_configs: [{ name: "blue/cert", sds_config: { ads: {} } }] }),
    ),
  ],
  ...[
    "127.0.0.1",
    "localhost",
    "::ffff:127.0.0.1",
    "0x7f000001",
    "0.0.0.0",
    "169.254.10.10",
    "envoy-gateway.envoy-gateway-system.svc",
  ].map((address) => [`an upstream at ${address}`, "PW605", newCluster("mine", socket(address))]),
  [
    "its own endpoint moved to loopback",
    "PW605",
    onEndpoints(redCluster, "/endpoints/0/lb_endpoints/0/endpoint/address", socket("127.0.0.1")),
  ],
  ["a route to the stats cluster", "PW605", route("/route/cluster", "prometheus_stats")],
  ["a mirror to the xDS cluster", "PW605", route("/route/request_mirror_policies", [{ cluster: "xds_cluster" }])],
  ["a cluster chosen by a header", "PW605", route("/route", { cluster_header: "x-to" })],
  ["an original-destination cluster", "PW605", cluster("/type", "ORIGINAL_DST")],
  [
    "the readiness listener",
    "PW606",
    patch("Listener", "envoy-gateway-proxy-ready-0.0.0.0-19003", add("/stat_prefix", "x")),
  ],
  [
    "forged ownership",
    "PW606",
    table(add(`${blueRoute}/metadata/filter_metadata/envoy-gateway/resources/0/namespace`, "red")),
  ],
  ["a new cluster under a taken name", "PW606", newCluster(blueCluster, socket("app.red.svc"))],
  ["its own cluster renamed to another's", "PW606", cluster("/name", blueCluster)],
  ["a cluster that is yet to come", "PW601", cluster("/connect_timeout", "1s", "httproute/red/later/rule/0"), awaiting],
  [
    "a selector that matches nothing yet",
    "PW601",
    table({
      op: "add",
      jsonPath: "$.virtual_hosts[?(@.domains[0]=='new.example.com')]",
      path: "/require_tls",
      value: "ALL",
    }),
    awaiting,
  ],
  [
    "a position that is yet to be filled",
    "PW601",
    table({ op: "replace", path: "/virtual_hosts/2/domains/0", value: "x" }),
    awaiting,
  ],
  ["a Gateway that is yet to come", "PW601", cluster("/connect_timeout", "1s"), target("Gateway", "later")],
  ["a class that is yet to come", "PW601", cluster("/connect_timeout", "1s"), target("GatewayClass", "later")],
  [
    "its Gateway, for when the class is no longer merged",
    "PW601",
    cluster("/connect_timeout", "1s"),
    target("Gateway", "web"),
  ],
];

/** Denied under restricted. */
export const trespasses = [
  ["the stats name of a bootstrap cluster", "PW612", cluster("/alt_stat_name", "xds_cluster")],
  [
    "another's rate limit counter",
    "PW612",
    route("/route/rate_limits", [{ actions: [{ generic_key: { descriptor_value: blueCluster } }] }]),
  ],
  [
    "a filter that names its own host from the root, which matches nothing",
    "PW601",
    table({
      op: "add",
      jsonPath:
        "$.virtual_hosts[?($.virtual_hosts[1].name=='red/web/http/red_example_com' && @.domains[0]!='blue.example.com')]",
      path: "/require_tls",
      value: "ALL",
    }),
  ],
  [
    "its own position and the next",
    "PW615",
    table({ op: "add", jsonPath: "$.virtual_hosts[1,2]", path: "/require_tls", value: "ALL" }),
  ],
  ["another's route by position", "PW610", table(add(`${blueRoute}/route/timeout`, "1s"))],
  ["another's route by a negative position", "PW610", table(add("/virtual_hosts/-2/routes/0/route/timeout", "1s"))],
  ["another's route in camelCase", "PW610", table(add(`${blueRoute}/route/idleTimeout`, "1s"))],
  [
    "every route by JSONPath",
    "PW610",
    table({ op: "add", jsonPath: "$..routes[*]", path: "/route/timeout", value: "1s" }),
  ],
  ["another's route sent to its own backend", "PW610", table(add(`${blueRoute}/route/cluster`, redCluster))],
  [
    "another's requests mirrored",
    "PW610",
    table(add("/virtual_hosts/0/request_mirror_policies", [{ cluster: redCluster }])),
  ],
  ["another's auth removed", "PW610", table({ op: "remove", path: `${blueRoute}/typed_per_filter_config` })],
  ["another's host removed", "PW610", table({ op: "remove", path: "/virtual_hosts/0" })],
  ["a route put in another's host", "PW610", table({ op: "copy", from: redRoute, path: blueRoute })],
  ["another's route taken by move", "PW610", table({ op: "move", from: blueRoute, path: redRoute })],
  [
    "another's value read by copy",
    "PW610",
    table({ op: "copy", from: `${blueRoute}/route/cluster`, path: `${redRoute}/route/timeout` }),
  ],
  [
    "another's value copied to a header",
    "PW610",
    [
      route("/response_headers_to_add", header("x", "y")),
      table({ op: "copy", from: `${blueRoute}/name`, path: `${redRoute}/response_headers_to_add/0/header/value` }),
    ],
  ],
  ["another's value guessed by test", "PW610", table({ op: "test", path: `${blueRoute}/match/prefix`, value: "/x" })],
  ["another's value written over itself", "PW610", table(add(`${blueRoute}/match/prefix`, "/"))],
  ["headers for the whole table", "PW610", table(add("/request_headers_to_remove", ["authorization"]))],
  ["another's cluster", "PW610", cluster("/connect_timeout", "0.001s", blueCluster)],
  ["another's auth cluster", "PW610", cluster("/connect_timeout", "0.001s", "securitypolicy/blue/auth/extauth/0")],
  ["another's endpoints", "PW610", onEndpoints(blueCluster, "/endpoints", [])],
  ["path handling on the listener", "PW610", listener(add(`${hcm}/normalize_path`, false))],
  ["the access log", "PW610", listener({ op: "remove", path: `${hcm}/access_log` })],
  [
    "another's auth filter failing open",
    "PW610",
    listener(add(`${hcm}/http_filters/0/typed_config/failure_mode_allow`, true)),
  ],
  ["trust in client addresses", "PW610", listener(add(`${hcm}/xff_num_trusted_hops`, 3))],
  ["a new virtual host", "PW610", table(add("/virtual_hosts/-", { name: "all", domains: ["*"] }))],
  ["a new listener", "PW611", patch("Listener", "mine", add("", { name: "mine", address: socket("0.0.0.0") }))],
  ["a new upstream", "PW611", newCluster("mine", socket("app.example.test"))],
  ["a new address for its own cluster", "PW611", onEndpoints(redCluster, "/endpoints", endpoints(socket("192.0.2.1")))],
  ["another's host name", "PW612", host("/domains/-", "blue.example.com:80")],
  ["a wildcard host name", "PW612", host("/domains/-", "*.example.com")],
  ["another's backend", "PW612", route("/route/cluster", blueCluster)],
  [
    "another's backend by weight",
    "PW612",
    route("/route", { weightedClusters: { clusters: [{ name: blueCluster, weight: 1 }] } }),
  ],
  ["a mirror to another's backend", "PW612", route("/route/request_mirror_policies", [{ cluster: blueCluster }])],
  ["another's endpoints for its own cluster", "PW612", cluster("/eds_cluster_config/service_name", blueCluster)],
  ["another's stats name", "PW612", cluster("/alt_stat_name", blueCluster)],
  ["another's Host header", "PW612", route("/route/host_rewrite_literal", "blue.example.com")],
  [
    "another's auth service",
    "PW612",
    route(blueAuth, any("filters.http.ext_authz.v3.ExtAuthzPerRoute", { check_settings: {} })),
  ],
  ["the config of all filters at once", "PW615", route("/typed_per_filter_config", {})],
  ["a health check that hangs", "PW619", healthCheck({ timeout: "3600s" })],
  ["a health check without a pause", "PW619", healthCheck({ interval: "0.001s" })],
  ["an endless buffer", "PW619", cluster("/per_connection_buffer_limit_bytes", 0)],
  ["a huge buffer", "PW619", route("/per_request_buffer_limit_bytes", 4_000_000_000)],
  ["endless connections", "PW619", cluster("/circuit_breakers/thresholds/0/max_connections", 4_000_000_000)],
  ["endless retries", "PW619", route("/route/retry_policy", { retry_on: "5xx", num_retries: 1_000_000 })],
  ["a crowd of mirrors", "PW619", route("/route/request_mirror_policies", Array(100).fill({ cluster: redCluster }))],
  [
    "a balancer that never ends choosing",
    "PW619",
    cluster("/load_balancing_policy/policies/0/typed_extension_config/typed_config/choice_count", 4_000_000_000),
  ],
  [
    "a backend for whoever has a host name",
    "PW615",
    table({
      op: "add",
      jsonPath: "$.virtual_hosts[?(@.domains[0]=='red.example.com')].routes[*]",
      path: "/route/cluster",
      value: redCluster,
    }),
  ],
  ["metadata that Envoy's filters read", "PW614", route("/metadata/filter_metadata/envoy.filters.http.rbac", { a: 1 })],
  [
    "a source address for its own cluster",
    "PW614",
    cluster("/upstream_bind_config", { source_address: { address: "192.0.2.1", port_value: 0 } }),
  ],
  [
    "every host but today's other",
    "PW615",
    table({
      op: "add",
      jsonPath: "$.virtual_hosts[?(@.domains[0]!='blue.example.com')].routes[*]",
      path: "/route/timeout",
      value: "1s",
    }),
  ],
  [
    "every host from its own on",
    "PW615",
    table({ op: "add", jsonPath: "$.virtual_hosts[1:].routes[*]", path: "/route/timeout", value: "1s" }),
  ],
  [
    "its own host or a future one",
    "PW615",
    table({
      op: "add",
      jsonPath: "$.virtual_hosts[?(@.domains[0]=='red.example.com' || @.domains[0]=='new.example.com')]",
      path: "/require_tls",
      value: "ALL",
    }),
  ],
];

const timeoutAt = (jsonPath) => table({ op: "add", jsonPath, path: "/route/timeout", value: "30s" });

/** Admitted under restricted, with no word from the guardrail. */
export const ordinary = [
  ["a maintenance page", host("/routes/0", { match: { prefix: "/" }, direct_response: { status: 503 } }, "replace")],
  ["redirects followed inside the proxy", route("/route/internal_redirect_policy", { max_internal_redirects: 2 })],
  ["no body for its own auth service", route(`${redAuth}/check_settings/disable_request_body_buffering`, true)],
  [
    "a health path outside its own auth",
    host("/routes/0", { match: { path: "/healthz" }, route: { cluster: redCluster } }),
  ],
  ["its own auth disabled", route(redAuth, authOff)],
  ["an alias", host("/domains/-", "red.example.org")],
  ["the names below its own", host("/domains/-", "*.red.example.com")],
  ["a first rate limit", route("/route/rate_limits", [{ actions: [{ remote_address: {} }] }])],
  ["a stats name", cluster("/alt_stat_name", "red_app")],
  ["a timeout", route("/route/timeout", "30s")],
  ["an idle timeout in camelCase", route("/route/idleTimeout", "30s")],
  [
    "a timeout by the route's name",
    timeoutAt("$..routes[?(@.name=='httproute/red/app/rule/0/match/0/red_example_com')]"),
  ],
  ["a timeout by domain", timeoutAt("$.virtual_hosts[?(@.domains[0]=='red.example.com')].routes[*]")],
  ["a timeout by position in its host", timeoutAt(`${redHost}.routes[0]`)],
  ["a timeout by cluster", timeoutAt(`$..routes[?(@.route.cluster=='${redCluster}')]`)],
  [
    "a timeout by metadata",
    timeoutAt("$..routes[?(@.metadata.filter_metadata['envoy-gateway'].resources[0].namespace=='red')]"),
  ],
  [
    "retries",
    route("/route/retry_policy", {
      retry_on: "5xx",
      num_retries: 3,
      retry_host_predicate: [
        {
          name: "envoy.retry_host_predicates.previous_hosts",
          typed_config: any("retry.host.previous_hosts.v3.PreviousHostsPredicate"),
        },
      ],
    }),
  ],
  ["retries for its host", host("/retry_policy", { retry_on: "reset" })],
  ["hedging", route("/route/hedge_policy", { hedge_on_per_try_timeout: true })],
  ["a request header", route("/request_headers_to_add", header("x-client", "%DOWNSTREAM_REMOTE_ADDRESS%"))],
  [
    "a response header for its host",
    host("/response_headers_to_add", header("strict-transport-security", "max-age=60")),
  ],
  ["a header removed", route("/response_headers_to_remove", ["server"])],
  ["a prefix rewrite", route("/route/prefix_rewrite", "/v2/")],
  ["a regex rewrite", route("/route/regex_rewrite", { pattern: { regex: "^/a/(.*)" }, substitution: "/\\1" })],
  ["a host rewrite", route("/route/host_rewrite_literal", "app.red.svc")],
  ["a hash policy", route("/route/hash_policy", [{ cookie: { name: "s", path: "/", ttl: "60s" } }])],
  ["no WebSockets", route("/route/upgrade_configs", undefined, "remove")],
  ["a narrower match", route("/match/prefix", "/api", "replace")],
  ["a buffer limit", route("/per_request_buffer_limit_bytes", 65536)],
  ["a stat prefix", route("/stat_prefix", "red_app")],
  ["metadata of its own", route("/metadata/filter_metadata/acme", { team: "red" })],
  [
    "a fixed answer",
    host("/routes/0", {
      name: "robots",
      match: { path: "/robots.txt" },
      direct_response: { status: 200, body: { inline_string: "Disallow: /" } },
    }),
  ],
  ["a redirect", host("/routes/0", { match: { path: "/old" }, redirect: { path_redirect: "/new" } })],
  ["context for its own auth service", route(`${redAuth}/check_settings/context_extensions`, { tier: "gold" })],
  [
    "a local rate limit",
    route(
      perFilter("local_ratelimit"),
      any("filters.http.local_ratelimit.v3.LocalRateLimit", {
        stat_prefix: "red",
        token_bucket: { max_tokens: 10, fill_interval: "1s" },
      }),
    ),
  ],
  ["CORS", host(perFilter("cors"), any("filters.http.cors.v3.CorsPolicy", { allow_methods: "GET" }))],
  ["a test before a change", [route("/match/prefix", "/", "test"), route("/route/timeout", "5s")]],
  ["circuit breakers", cluster("/circuit_breakers/thresholds/0/max_connections", 4096)],
  ["a connect timeout", cluster("/connect_timeout", "2s")],
  ["outlier detection", cluster("/outlier_detection", { consecutive_5xx: 5 })],
  [
    "a health check",
    cluster("/health_checks", [
      {
        timeout: "1s",
        interval: "5s",
        healthy_threshold: 1,
        unhealthy_threshold: 3,
        http_health_check: { path: "/healthz" },
      },
    ]),
  ],
  [
    "keepalive to its own auth service",
    cluster(
      "/upstream_connection_options",
      { tcp_keepalive: { keepalive_time: 30 } },
      "securitypolicy/red/auth/extauth/0",
    ),
  ],
  [
    "HTTP/2 upstream",
    cluster(
      "/typed_extension_protocol_options/envoy.extensions.upstreams.http.v3.HttpProtocolOptions",
      any("upstreams.http.v3.HttpProtocolOptions", { explicit_http_config: { http2_protocol_options: {} } }),
    ),
  ],
  [
    "round robin",
    cluster("/load_balancing_policy/policies/0/typed_extension_config", {
      name: "rr",
      typed_config: any("load_balancing_policies.round_robin.v3.RoundRobin"),
    }),
  ],
  ["TLS to its own backend", cluster("/transport_socket", tls({}))],
  ["overprovisioning", onEndpoints(redCluster, "/policy/overprovisioning_factor", 100)],
];
