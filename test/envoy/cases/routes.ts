import { action, any, extension, header, host, inline, manager, perRoute, route, table } from "../world.js";
import { inEnvoy, pairs, refused } from "./case.js";

const hosts = (domains) =>
  table({ virtual_hosts: domains.map((list, index) => ({ name: `host-${index}`, domains: [list].flat() })) });

const weighted = (clusters) => route({ route: { weighted_clusters: { clusters } } });
const weight = (value) => ({ name: "backend", weight: value });
const regexRewrite = { pattern: { regex: "a" }, substitution: "b" };
const template = {
  path_match_policy: extension("path.match.uri_template.v3.UriTemplateMatchConfig", { path_template: "/{a}" }),
};
const rewritePolicy = extension("path.rewrite.uri_template.v3.UriTemplateRewriteConfig", {
  path_template_rewrite: "/{a}",
});
const respond = (text) => ({ match: { prefix: "/" }, direct_response: { status: 200, body: inline(text) } });
const routed = (routes, more = {}) => ({ ...host({ routes }), ...more });
const to = (cluster, more = {}) => [{ match: { prefix: "/" }, route: { cluster, ...more } }];
const http = (type, fields = {}) => any(`envoy.extensions.filters.http.${type}`, fields);
const wrapper = (fields) => any("envoy.config.route.v3.FilterConfig", fields);
const bucket = { max_tokens: 1, fill_interval: "1s" };

const headerInput = {
  name: "input",
  typed_config: any("envoy.type.matcher.v3.HttpRequestHeaderMatchInput", { header_name: "a" }),
};
const routeAction = { name: "action", typed_config: any("envoy.config.route.v3.Route", to("backend")[0]) };
const tree = (input = headerInput, chosen = routeAction, more = {}) => ({
  matcher_tree: { input, exact_match_map: { map: { a: { action: chosen, ...more } } } },
});
const plugin = (script) => ({
  extension: extension(
    "router.cluster_specifiers.lua.v3.LuaConfig",
    { source_code: inline(script), default_cluster: "backend" },
    "plugin",
  ),
});
const script = "function envoy_on_route(h) end";

// prettier-ignore
export const routeCases = [
  ...pairs(
    hosts,
    ["domain in two hosts", "PW211", ["a.example", "A.example"], ["a.example", "a.example:80"]],
    ["domain twice in a host", "PW211", [["a.example", "a.example"]], [["a.example", "*.a.example"]]],
    ["second catch-all", "PW211", ["*", "*"], ["*", "*.example"]],
    ["wildcard domain twice", "PW211", ["*.example", "*.example"], ["*.example", "example.*"]],
  ),
  ...pairs(
    (domains) => [hosts(["a.example", "b.example"]), hosts(domains)],
    ["domain that an update repeats", "PW211", ["a.example", "b.example", "a.example"], ["b.example", "a.example"]],
  ),
  ...pairs(
    table,
    ["Host added by a table", "PW208", { request_headers_to_add: [header("Host")] }, { request_headers_to_add: [header("x-host")] }],
    ["status removed by a table", "PW208", { response_headers_to_remove: [":status"] }, { response_headers_to_remove: ["server"] }],
  ),
  ...refused("table over VHDS without a delta source", ["PW255", "PW832"], table({ vhds: { config_source: { self: {} } } })),
  ...pairs(
    host,
    ["host removed by a virtual host", "PW208", { request_headers_to_remove: ["host"] }, { request_headers_to_remove: ["cookie"] }],
    ["virtual cluster without headers", "PW216", { virtual_clusters: [{ name: "a" }] }, { virtual_clusters: [{ name: "a", headers: [{ name: "a" }] }] }],
    ["matcher beside routes", "PW215", { matcher: tree(), routes: to("backend") }, { matcher: tree() }],
    ["route matcher that reads a response", "PW203", { matcher: tree({ name: "input", typed_config: any("envoy.type.matcher.v3.HttpResponseHeaderMatchInput", { header_name: "a" }) }) }, { matcher: tree() }],
    ["route matcher with another action", "PW203", { matcher: tree(headerInput, extension("filters.common.matcher.action.v3.SkipFilter")) }, { matcher: tree() }],
    ["route matcher that keeps matching", "PW217", { matcher: tree(headerInput, routeAction, { keep_matching: true }) }, { matcher: tree() }],
  ),
  ...pairs(
    route,
    ["path added as a header", "PW208", { request_headers_to_add: [header(":path")] }, { request_headers_to_add: [header("path")] }],
    ["append beside append_action", "PW215", { request_headers_to_add: [{ ...header("a"), append: false, append_action: "ADD_IF_ABSENT" }] }, { request_headers_to_add: [{ ...header("a"), append: false }] }],
    ["regex in a header match", "PW206", { match: { prefix: "/", headers: [{ name: "a", string_match: { safe_regex: { regex: "*" } } }] } }, { match: { prefix: "/", headers: [{ name: "a", string_match: { exact: "*" } }] } }],
    ["regex in a query match", "PW206", { match: { prefix: "/", query_parameters: [{ name: "a", string_match: { safe_regex: { regex: "(" } } }] } }, { match: { prefix: "/", query_parameters: [{ name: "a", present_match: true }] } }],
    ["regex in a redirect", "PW206", { redirect: { regex_rewrite: { pattern: { regex: "(" } } } }, { redirect: { regex_rewrite: regexRewrite } }],
    ["format in a direct response", "PW207", { direct_response: { status: 200, body_format: { text_format_source: inline("1%") } } }, { direct_response: { status: 200, body: inline("1%") } }],
    ["format in a span's name", "PW207", { tracing: { operation: "%A%" } }, { tracing: { operation: "%REQ(a)%" } }],
    ["rewrite template without a match template", "PW216", { route: { cluster: "backend", path_rewrite_policy: rewritePolicy } }, { match: template, route: { cluster: "backend", path_rewrite_policy: rewritePolicy } }],
    ["prefix rewrite under a template", "PW215", { match: template, route: { cluster: "backend", prefix_rewrite: "/" } }, { match: template, route: { cluster: "backend", regex_rewrite: regexRewrite } }],
  ),
  ...pairs(
    action,
    ["two rewrites", "PW215", { prefix_rewrite: "/", regex_rewrite: regexRewrite }, { prefix_rewrite: "/", host_rewrite_literal: "a" }],
    ["format in a host rewrite", "PW207", { host_rewrite: "%A%" }, { host_rewrite: "%REQ(a)%" }],
    ["upgrade listed twice", "PW218", { upgrade_configs: [{ upgrade_type: "websocket" }, { upgrade_type: "WebSocket" }] }, { upgrade_configs: [{ upgrade_type: "websocket" }, { upgrade_type: "spdy/3.1" }] }],
    ["connect_config on a WebSocket", "PW215", { upgrade_configs: [{ upgrade_type: "websocket", connect_config: {} }] }, { upgrade_configs: [{ upgrade_type: "CONNECT", connect_config: {} }] }],
    ["mirror to nowhere", "PW216", { request_mirror_policies: [{ trace_sampled: true }] }, { request_mirror_policies: [{ cluster_header: "a" }] }],
    ["mirror to two places", "PW215", { request_mirror_policies: [{ cluster: "backend", cluster_header: "a" }] }, { request_mirror_policies: [{ cluster: "backend" }] }],
    ["back-off that shrinks", "PW217", { retry_policy: { retry_back_off: { base_interval: "2s", max_interval: "1s" } } }, { retry_policy: { retry_on: "nope", retry_back_off: { base_interval: "1s", max_interval: "1s" } } }],
    ["retry predicate by name only", "PW203", { retry_policy: { retry_host_predicate: [{ name: "envoy.retry_host_predicates.previous_hosts" }] } }, { retry_policy: { retry_host_predicate: [extension("retry.host.previous_hosts.v3.PreviousHostsPredicate")] } }],
    ["pseudo-header copied on a redirect", "PW208", { internal_redirect_policy: { response_headers_to_copy: [":path"] } }, { internal_redirect_policy: { response_headers_to_copy: ["a"] } }],
    ["regex in a hash policy", "PW206", { hash_policy: [{ header: { header_name: "a", regex_rewrite: { pattern: { regex: "(" } } } }] }, { hash_policy: [{ header: { header_name: "a", regex_rewrite: regexRewrite } }] }],
    ["descriptor of another category", "PW203", { rate_limits: [{ actions: [{ extension: extension("filters.http.cors.v3.Cors") }] }] }, { rate_limits: [{ actions: [{ extension: headerInput }] }] }],
    ["descriptor expression", "PW221", { rate_limits: [{ actions: [{ extension: extension("rate_limit_descriptors.expr.v3.Descriptor", { descriptor_key: "a", text: "a +" }) }] }] }, { rate_limits: [{ actions: [{ extension: extension("rate_limit_descriptors.expr.v3.Descriptor", { descriptor_key: "a", text: "request.id" }) }] }] }],
  ),
  ...pairs(
    weighted,
    ["weights of nothing", "PW217", [weight(0), weight(0)], [weight(0), weight(1)]],
    ["weights that overflow", "PW217", [weight(2 ** 32 - 1), weight(1)], [weight(2 ** 32 - 2), weight(1)]],
    ["cluster without a weight", "PW216", [weight(1), { name: "backend" }], [weight(1), weight(1)]],
    ["weight without a cluster", "PW216", [{ weight: 1 }], [{ weight: 1, cluster_header: "a" }]],
  ),
  ...pairs(
    (resource) => resource,
    ["long direct response", "PW217", routed([respond("a".repeat(4097))]), routed([respond("a".repeat(4096))])],
    ["direct response over a lowered limit", "PW217", [routed([respond("ab")]), routed([respond("ab")], { max_direct_response_body_size_bytes: 1 })], routed([respond("a".repeat(5000))], { max_direct_response_body_size_bytes: 5000 })],
    ["unknown cluster under validate_clusters", "PW222", routed(to("absent"), { validate_clusters: true }), routed(to("absent"))],
    ["unknown mirror under validate_clusters", "PW222", routed(to("backend", { request_mirror_policies: [{ cluster: "absent" }] }), { validate_clusters: true }), routed(to("xds_cluster"), { validate_clusters: true })],
    ["unknown cluster in an inline table", "PW222", manager({ route_config: routed(to("absent")) }), manager({ route_config: routed(to("absent"), { validate_clusters: false }) })],
    ["domain twice in an inline table", "PW211", manager({ route_config: hosts(["a", "a"]) }), manager({ route_config: hosts(["a", "b"]) })],
    ["plugin that the table lacks", "PW225", route({ route: { cluster_specifier_plugin: "plugin" } }), { ...route({ route: { cluster_specifier_plugin: "plugin" } }), cluster_specifier_plugins: [plugin(script)] }],
    ["plugin whose script is cut short", "PW220", table({ cluster_specifier_plugins: [plugin("function envoy_on_route(")] }), table({ cluster_specifier_plugins: [plugin(script)] })],
  ),
  ...pairs(
    (config) => route({ typed_per_filter_config: { filter: config } }),
    ["filter's own type on a route", "PW204", http("buffer.v3.Buffer", { max_request_bytes: 1 }), http("buffer.v3.BufferPerRoute", { disabled: true })],
    ["Lua's own type on a route", "PW204", http("lua.v3.Lua", { default_source_code: inline("x = 1") }), http("lua.v3.LuaPerRoute", { source_code: inline("x = 1") })],
    ["route config for a filter that takes none", "PW204", http("grpc_web.v3.GrpcWeb"), wrapper({ is_optional: true, config: http("grpc_web.v3.GrpcWeb") })],
    ["network filter on a route", "PW203", any("envoy.extensions.filters.network.echo.v3.Echo"), http("cors.v3.CorsPolicy")],
    ["empty FilterConfig", "PW216", wrapper({}), wrapper({ config: {} })],
    ["wrapped config that breaks a constraint", "PW201", wrapper({ config: http("buffer.v3.BufferPerRoute") }), wrapper({ disabled: true, config: http("buffer.v3.BufferPerRoute") })],
    ["route's rate limit without a bucket", "PW216", http("local_ratelimit.v3.LocalRateLimit", { stat_prefix: "a" }), http("local_ratelimit.v3.LocalRateLimit", { stat_prefix: "a", token_bucket: bucket })],
    ["route's bandwidth limit without a limit", "PW216", http("bandwidth_limit.v3.BandwidthLimit", { stat_prefix: "a" }), http("bandwidth_limit.v3.BandwidthLimit", { stat_prefix: "a", limit_kbps: 1 })],
    ["route's header_to_metadata without rules", "PW216", http("header_to_metadata.v3.Config"), http("header_to_metadata.v3.Config", { request_rules: [{ header: "a", on_header_present: { key: "a" } }] })],
    ["route's json_to_metadata without rules", "PW216", http("json_to_metadata.v3.JsonToMetadata"), http("json_to_metadata.v3.JsonToMetadata", { request_rules: { rules: [{ selectors: [{ key: "a" }], on_present: { key: "a" } }] } })],
  ),
  ...pairs((text) => perRoute("lua.v3.LuaPerRoute", { source_code: inline(text) }), ["script on a route", "PW220", "end", "x = 1"]),
  ...pairs(
    (match) => perRoute("cors.v3.CorsPolicy", { allow_origin_string_match: [match] }),
    ["origin that is a glob", "PW206", { safe_regex: { regex: "*.example.com" } }, { safe_regex: { regex: ".*\\.example\\.com" } }],
  ),
  ...pairs(
    (check_settings) => perRoute("ext_authz.v3.ExtAuthzPerRoute", { check_settings }),
    ["body both buffered and not", "PW215", { disable_request_body_buffering: true, with_request_body: { max_request_bytes: 1 } }, { disable_request_body_buffering: true }],
  ),
  ...pairs(weighted, ["weighted cluster by both name and header", "PW215", [{ ...weight(1), cluster_header: "a" }], [{ weight: 1, cluster_header: "a" }]]),
  ...inEnvoy(
    { since: "1.40" },
    pairs(
      (fields) => action({ rate_limits: [{ actions: [{ extension: extension("rate_limit_descriptors.jwt_claim.v3.Descriptor", { descriptor_key: "a", claim_name: "a", ...fields }) }] }] }),
      ["claim from nowhere", "PW216", {}, { header_name: "a" }],
      ["claim from both a header and a cookie", "PW215", { header_name: "a", cookie: "a" }, { cookie: "a" }],
    ),
  ),
];
