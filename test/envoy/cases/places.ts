import {
  action,
  any,
  cluster,
  extension,
  filter,
  grpc,
  header,
  inline,
  listener,
  manager,
  networkFilters,
  range,
  route,
  router,
  socket,
} from "../world.js";
import { inEnvoy, loading, pairs } from "./case.js";
import { check } from "./clusters.js";
import { oauth } from "./http-filters.js";
import { client } from "./tls.js";

/** One kind of value, faulty and sound, in each of several places. */
const inPlaces = (what, code, refused, accepted) => (places: Record<string, (value) => object>) =>
  Object.entries(places).flatMap(([place, build]) => pairs(build, [`${what} in ${place}`, code, refused, accepted]));

const commands = inPlaces("unknown command", "PW207", "%NOPE%", "%PROTOCOL%");
const addresses = inPlaces("host name", "PW210", "localhost", "127.0.0.1");
const providers = inPlaces("unknown provider", "PW225", { provider_name: "b" }, { provider_name: "a" });
const headerRules = inPlaces("header", "PW217", { header: { name: "a", present_match: true } }, { any: true });
const hostHeaders = inPlaces("Host", "PW208", "host", "a");

const http_uri = { uri: "http://backend", cluster: "backend", timeout: "1s" };
const tcp = extension("filters.network.tcp_proxy.v3.TcpProxy", { stat_prefix: "a", cluster: "backend" });
const beforeTcp = (type, fields) =>
  networkFilters(extension(`filters.network.${type}`, { stat_prefix: "a", ...fields }), tcp);
const logged = (type, fields) => manager({ access_log: [extension(`access_loggers.${type}`, fields)] });
const telemetry = (fields) => logged("open_telemetry.v3.OpenTelemetryAccessLogConfig", fields);
const mutations = (given) => filter("header_mutation.v3.HeaderMutation")({ mutations: given });
const appended = (field) => (value) => mutations({ [field]: [{ append: header("a", value) }] });
const transformed = (body_format) =>
  filter("transform.v3.TransformConfig")({ request_transformation: { body_transformation: { body_format } } });
const tunnelled = (fields, more = {}) => ({
  name: "web",
  address: socket("0.0.0.0", 10080, { protocol: "UDP" }),
  listener_filters: [
    extension("filters.udp.udp_proxy.v3.UdpProxyConfig", {
      stat_prefix: "a",
      cluster: "backend",
      tunneling_config: { proxy_host: "a", target_host: "b", default_target_port: 1, ...fields },
      ...more,
    }),
  ],
});
const oauth2 = (fields) => filter("oauth2.v3.OAuth2")({ config: { ...oauth, ...fields } });
const jwt = (fields) =>
  filter("jwt_authn.v3.JwtAuthentication")({ providers: { a: { remote_jwks: { http_uri } } }, ...fields });
const rbac = (field, fields) =>
  beforeTcp("rbac.v3.RBAC", {
    [field]: { policies: { a: { permissions: [{ any: true }], principals: [{ any: true }], ...fields } } },
  });
const endpoint = (fields) =>
  cluster({
    load_assignment: {
      cluster_name: "added",
      endpoints: [{ lb_endpoints: [{ endpoint: { address: socket("127.0.0.1"), ...fields } }] }],
    },
  });
const source = (address) => socket(address, 0).socket_address;
const bound = (fields) => cluster({ upstream_bind_config: { source_address: source("::1"), ...fields } });
const resolving = (fields) => cluster({ type: "STRICT_DNS", ...fields });
const servers = (address) => ({ resolvers: [socket(address)] });
const second = (fields) => listener({ additional_addresses: [{ address: socket("127.0.0.1", 10082), ...fields }] });
const requestHeader = {
  name: "a",
  typed_config: any("envoy.type.matcher.v3.HttpRequestHeaderMatchInput", { header_name: "a" }),
};
const sourceIp = extension("matching.common_inputs.network.v3.SourceIPInput");
const skip = extension("filters.common.matcher.action.v3.SkipFilter");
const composite = extension("filters.http.composite.v3.Composite");
const single = (input) => ({ single_predicate: { input, value_match: { exact: "a" } } });
const list = (predicate, chosen = skip) => ({
  matcher_list: { matchers: [{ predicate, on_match: { action: chosen } }] },
});
const wrapped = (fields) =>
  manager({
    http_filters: [
      extension("common.matching.v3.ExtensionWithMatcher", { extension_config: composite, ...fields }),
      router,
    ],
  });
const matching = (xds_matcher) => wrapped({ xds_matcher });
const onRoute = (type, fields) =>
  route({ typed_per_filter_config: { filter: any(`envoy.extensions.${type}`, fields) } });
const scope = (route_configuration) =>
  manager({
    scoped_routes: {
      name: "a",
      scope_key_builder: { fragments: [{ header_value_extractor: { name: "a", index: 0 } }] },
      scoped_route_configurations_list: {
        scoped_route_configurations: [{ name: "a", key: { fragments: [{ string_key: "a" }] }, route_configuration }],
      },
    },
  });

// prettier-ignore
export const placeCases = [
  ...commands({
    "a route's path rewrite": (path_rewrite) => action({ path_rewrite }),
    "a route's upstream span": (upstream_operation) => route({ tracing: { upstream_operation } }),
    "a manager's span": (operation) => manager({ tracing: { operation } }),
    "a manager's upstream span": (upstream_operation) => manager({ tracing: { upstream_operation } }),
    "a log's text format": (text_format) => logged("stream.v3.StdoutAccessLog", { log_format: { text_format } }),
    "a list in a log's body": (string_value) => telemetry({ grpc_service: grpc, body: { array_value: { values: [{ string_value }] } } }),
    "a map in a log's body": (string_value) => telemetry({ grpc_service: grpc, body: { kvlist_value: { values: [{ key: "a", value: { string_value } }] } } }),
    "a header for a log service": (value) => telemetry({ http_service: { http_uri, request_headers_to_add: [header("a", value)] } }),
    "a response's mutation": appended("response_mutations"),
    "a request trailer's mutation": appended("request_trailers_mutations"),
    "a response trailer's mutation": appended("response_trailers_mutations"),
    "a query's mutation": (value) => mutations({ query_parameter_mutations: [{ append: { record: { key: "a", value } } }] }),
    "a transformed text": (text_format) => transformed({ text_format }),
    "a transformed text's source": (text) => transformed({ text_format_source: inline(text) }),
    "a UDP tunnel's proxy": (proxy_host) => tunnelled({ proxy_host }),
    "a UDP tunnel's target": (target_host) => tunnelled({ target_host }),
    "a connection's descriptor": (value) => beforeTcp("ratelimit.v3.RateLimit", { domain: "a", rate_limit_service: { grpc_service: grpc }, descriptors: [{ entries: [{ key: "a", value }] }] }),
  }),
  ...inEnvoy({ since: "1.40" }, commands({ "OAuth's original URI": (original_request_uri) => oauth2({ original_request_uri }) })),
  ...inEnvoy({ since: "1.39" }, hostHeaders({ "the ID token's header": (name) => oauth2({ forward_id_token: { header: name } }) })),
  ...addresses({
    "a source address": (address) => bound({ source_address: source(address) }),
    "an extra source address": (address) => bound({ extra_source_addresses: [{ address: source(address) }] }),
    "an additional source address": (address) => bound({ additional_source_addresses: [source(address)] }),
    "an endpoint's additional address": (address) => endpoint({ additional_addresses: [{ address: socket(address) }] }),
    "an endpoint's address to check": (address) => endpoint({ health_check_config: { address: socket(address) } }),
    "a cluster's name servers": (address) => resolving({ dns_resolution_config: servers(address) }),
    "the name servers of c-ares": (address) => resolving({ typed_dns_resolver_config: extension("network.dns_resolver.cares.v3.CaresDnsResolverConfig", servers(address)) }),
    "a DNS cache's name servers": (address) => filter("dynamic_forward_proxy.v3.FilterConfig")({ dns_cache_config: { name: address, dns_resolution_config: servers(address) } }),
    "a default proxy": (address) => cluster({ transport_socket: extension("transport_sockets.http_11_proxy.v3.Http11ProxyUpstreamTransport", { default_proxy_address: socket(address), transport_socket: extension("transport_sockets.raw_buffer.v3.RawBuffer") }) }),
    "a matcher's range": (address) => listener({
      filter_chain_matcher: {
        matcher_tree: {
          input: extension("matching.common_inputs.network.v3.SourceIPInput"),
          custom_match: { name: "a", typed_config: any("xds.type.matcher.v3.IPMatcher", { range_matchers: [{ ranges: [range(address)], on_match: { action: { name: "a", typed_config: any("google.protobuf.StringValue", { value: "a" }) } } }] }) },
        },
      },
    }),
  }),
  ...providers({
    "audiences": (provider_and_audiences) => jwt({ requirement_map: { a: { provider_and_audiences } } }),
    "a list of all": (one) => jwt({ requirement_map: { a: { requires_all: { requirements: [one, { allow_missing: {} }] } } } }),
    "a rule by filter state": (a) => jwt({ filter_state_rules: { name: "a", requires: { a } } }),
  }),
  ...headerRules({
    "all of a connection's permissions": (one) => rbac("rules", { permissions: [{ and_rules: { rules: [one] } }] }),
    "any of a connection's permissions": (one) => rbac("rules", { permissions: [{ or_rules: { rules: [one] } }] }),
    "all of a connection's principals": (one) => rbac("rules", { principals: [{ and_ids: { ids: [one] } }] }),
    "any of a connection's principals": (one) => rbac("rules", { principals: [{ or_ids: { ids: [one] } }] }),
    "a connection's shadow permission": (one) => rbac("shadow_rules", { permissions: [one] }),
    "a connection's negated shadow principal": (not_id) => rbac("shadow_rules", { principals: [{ not_id }] }),
  }),
  ...inPlaces("long keep-alive", "PW217", 32768, 32767)({
    "a listener's interval": (keepalive_interval) => listener({ tcp_keepalive: { keepalive_interval } }),
    "a second address": (keepalive_time) => second({ tcp_keepalive: { keepalive_time } }),
    "a second address's options": (int_value) => second({ socket_options: { socket_options: [{ level: 6, name: 4, int_value }] } }),
  }),
  ...inPlaces("folder", "PW217", "/tmp", "/dev/null")({
    "a health check's log": (event_log_path) => cluster({ health_checks: [check({ tcp_health_check: {}, event_log_path })] }),
    "a health check's sink": (event_log_path) => cluster({ health_checks: [check({ tcp_health_check: {}, event_logger: [extension("health_check.event_sinks.file.v3.HealthCheckEventFileSink", { event_log_path })] })] }),
    "the Mongo proxy's log": (access_log) => beforeTcp("mongo_proxy.v3.MongoProxy", { access_log }),
  }),
  ...inPlaces("filter for an input", "PW203", tcp, requestHeader)({
    "all of some predicates": (input) => matching(list({ and_matcher: { predicate: [single(requestHeader), single(input)] } })),
    "any of some predicates": (input) => matching(list({ or_matcher: { predicate: [single(requestHeader), single(input)] } })),
    "a negated predicate": (input) => matching(list({ not_matcher: single(input) })),
    "a nested matcher": (input) => matching({ on_no_match: { matcher: list(single(input)) } }),
    "a map of prefixes": (input) => matching({ matcher_tree: { input: requestHeader, prefix_match_map: { map: { a: { matcher: list(single(input)) } } } } }),
    "a map of ranges": (input) => matching({ matcher_tree: { input: sourceIp, custom_match: { name: "a", typed_config: any("xds.type.matcher.v3.IPMatcher", { range_matchers: [{ ranges: [range("10.0.0.0")], on_match: { matcher: list(single(input)) } }] }) } } }),
    "the old kind of matcher": (input) => wrapped({ matcher: list(single(input)) }),
    "a route's matcher for a filter": (input) => onRoute("common.matching.v3.ExtensionWithMatcherPerRoute", { xds_matcher: list(single(input)) }),
    "RBAC's shadow matcher": (input) => filter("rbac.v3.RBAC")({ shadow_matcher: list(single(input), { name: "a", typed_config: any("envoy.config.rbac.v3.Action", { name: "a" }) }) }),
    "the matcher for client certificates": (input) => manager({ forward_client_cert_matcher: list(single(input), extension("filters.network.http_connection_manager.v3.HttpConnectionManager.ForwardClientCertConfig")) }),
    "a matcher for clusters": (input) => route({ route: { inline_cluster_specifier_plugin: { extension: extension("router.cluster_specifiers.matcher.v3.MatcherClusterSpecifier", { cluster_matcher: list(single(input), extension("router.cluster_specifiers.matcher.v3.ClusterAction", { cluster: "backend" })) }) } } }),
  }),
  ...inEnvoy({ since: "1.39" }, inPlaces("filter for an input", "PW203", tcp, requestHeader)({
    "the composite filter's own matcher": (input) => filter("composite.v3.Composite")({ matcher: list(single(input)) }),
    "a route's composite matcher": (input) => onRoute("filters.http.composite.v3.CompositePerRoute", { matcher: list(single(input)) }),
  })),
  ...inEnvoy({ before: "1.39" }, loading("matcher of the composite filter", "PW229", filter("composite.v3.Composite")({ matcher: list(single(tcp)) }))),
  ...inPlaces("filter for an input", "PW203", tcp, sourceIp)({
    "a listener's matcher": (input) => listener({ filter_chain_matcher: list(single(input), { name: "a", typed_config: any("google.protobuf.StringValue", { value: "a" }) }) }),
    "the UDP proxy's matcher": (input) => tunnelled({}, { cluster: undefined, matcher: list(single(input), extension("filters.udp.udp_proxy.v3.Route", { cluster: "backend" })) }),
  }),
  ...pairs((domains) => scope({ virtual_hosts: [{ name: "a", domains }] }), ["domain twice in an inline scope", "PW211", ["a", "a"], ["a", "b"]]),
  ...pairs(
    (name) => cluster({ type: "EDS", eds_cluster_config: { eds_config: { api_config_source: { api_type: "REST", refresh_delay: "60s", cluster_names: [name] } } } }),
    ["REST source on a dynamic cluster", "PW255", "backend", "xds_cluster"],
  ),
  ...pairs((sds_config) => client({ tls_certificate_sds_secret_configs: [{ name: "a", sds_config }] }), ["secret from no kind of source", "PW255", { self: {} }, { ads: {} }]),
  ...pairs(
    (on_error) => filter("json_to_metadata.v3.JsonToMetadata")({ request_rules: { rules: [{ selectors: [{ key: "a" }], on_present: { key: "a" }, on_error }] } }),
    ["faulty JSON without a value", "PW216", { key: "a" }, { key: "a", value: 1 }],
  ),
  ...pairs((path_override) => filter("ext_authz.v3.ExtAuthz")({ http_service: { server_uri: http_uri, path_override } }), ["fixed path without its slash", "PW217", "a", "/a"]),
  ...pairs((inline_code) => filter("lua.v3.Lua")({ inline_code }), ["script in the old field", "PW220", "x =", "x = 1"]),
  ...pairs((text) => filter("ext_proc.v3.ExternalProcessor")({ grpc_service: grpc, response_attributes: [text] }), ["response attribute that is no expression", "PW221", "response.", "response.code"]),
  ...pairs((table_size) => cluster({ lb_policy: "MAGLEV", maglev_lb_config: { table_size } }), ["old Maglev table that is not prime", "PW217", 100, 101]),
  ...pairs((end) => cluster({ health_checks: [check({ http_health_check: { path: "/", retriable_statuses: [{ start: 500, end }] } })] }), ["retriable status past 599", "PW217", 601, 600]),
  ...pairs((length) => endpoint({ address: { pipe: { path: "/".padEnd(length, "a") } } }), ["long path of an endpoint", "PW210", 108, 107]),
];
