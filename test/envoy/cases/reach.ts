import {
  action,
  any,
  cluster,
  extension,
  filter,
  grpc,
  inline,
  listener,
  manager,
  managerFilter,
  perRoute,
  range,
  route,
  socket,
  table,
} from "../world.js";
import { loading, pairs, refused, taken } from "./case.js";

// A faulty message counts only where Envoy builds something from it. Most of these came from generated patches.

const badRegex = { safe_regex: { regex: "(" } };
const uri = { uri: "http://backend", cluster: "backend", timeout: "1s" };
const shrinking = { retry_back_off: { base_interval: "2s", max_interval: "1s" } };
const stranger = extension("filters.http.cors.v3.Cors");
const chain = (filter_chain_match) => ({ filter_chain_match, filters: [managerFilter()] });
const named = { source_prefix_ranges: [range("localhost")] };
const plugin = (script) => ({
  extension: extension("router.cluster_specifiers.lua.v3.LuaConfig", {
    source_code: inline(script),
    default_cluster: "backend",
  }),
});
const tracer = (fields) =>
  manager({
    tracing: { provider: { name: "a", typed_config: any("envoy.config.trace.v3.OpenTelemetryConfig", fields) } },
  });
const describe = (fields) =>
  action({
    rate_limits: [
      {
        actions: [
          { extension: extension("rate_limit_descriptors.expr.v3.Descriptor", { descriptor_key: "a", ...fields }) },
        ],
      },
    ],
  });
const queried = (string_match) => route({ match: { prefix: "/", query_parameters: [{ name: "a", string_match }] } });
const proxied = (disallowed_versions) =>
  listener({
    listener_filters: [extension("filters.listener.proxy_protocol.v3.ProxyProtocol", { disallowed_versions })],
  });
const largeField = { http2_protocol_options: { max_header_field_size_kb: 64 } };
const gzip = extension("compression.gzip.compressor.v3.Gzip");
const asStruct = ({ name, typed_config }) => ({
  name,
  typed_config: any("xds.type.v3.TypedStruct", { type_url: typed_config["@type"] }),
});
const weighted = (fields) =>
  cluster({
    load_balancing_policy: {
      policies: [
        {
          typed_extension_config: extension(
            "load_balancing_policies.client_side_weighted_round_robin.v3.ClientSideWeightedRoundRobin",
            fields,
          ),
        },
      ],
    },
  });

// prettier-ignore
const discoveredLua = (script: string) => {
  const { typed_config } = extension("filters.http.lua.v3.Lua", { default_source_code: inline(script) });
  const config_discovery = {
    config_source: { ads: {} },
    default_config: typed_config,
    apply_default_config_without_warming: true,
    type_urls: [typed_config["@type"]],
  };
  return manager({ http_filters: [{ name: "script", config_discovery }, extension("filters.http.router.v3.Router")] });
};
const wasm = (environment_variables) => filter("wasm.v3.Wasm")({ config: { vm_config: { environment_variables } } });
const zstd = (fields) =>
  filter("compressor.v3.Compressor")({ compressor_library: extension("compression.zstd.compressor.v3.Zstd", fields) });
const archive = (inline_string) =>
  cluster({
    transport_socket: extension("transport_sockets.tls.v3.UpstreamTlsContext", {
      common_tls_context: { tls_certificates: [{ pkcs12: { inline_string } }] },
    }),
  });
const googleLog = (value) =>
  listener({
    access_log: [
      extension("access_loggers.grpc.v3.HttpGrpcAccessLogConfig", {
        common_config: {
          log_name: "a",
          grpc_service: {
            google_grpc: { target_uri: "127.0.0.1:11009", stat_prefix: "a" },
            initial_metadata: [{ key: "a", value }],
          },
        },
      }),
    ],
  });

export const reachCases = [
  ...pairs(
    (resource) => resource,
    [
      "name in a chain's match",
      "PW210",
      listener({ filter_chains: [chain(named)] }),
      listener({ default_filter_chain: chain(named) }),
    ],
    [
      "store of another category",
      "PW203",
      filter("cache.v3.CacheConfig")({ typed_config: stranger.typed_config }),
      filter("cache.v3.CacheConfig")({ typed_config: stranger.typed_config, disabled: true }),
    ],
    [
      "key set's back-off that shrinks",
      "PW217",
      filter("jwt_authn.v3.JwtAuthentication")({
        providers: { a: { remote_jwks: { http_uri: uri, retry_policy: shrinking } } },
      }),
      filter("jwt_authn.v3.JwtAuthentication")({
        providers: { a: { remote_jwks: { http_uri: uri, retry_policy: {} } } },
      }),
    ],
    [
      "regex that ignores case",
      "PW215",
      queried({ safe_regex: { regex: "a" }, ignore_case: true }),
      queried({ safe_regex: { regex: "(?i)a" } }),
    ],
    [
      "ipv4_compat on IPv4",
      "PW210",
      listener({ address: socket("0.0.0.0", 10080, { ipv4_compat: true }) }),
      listener({ address: socket("::", 10080, { ipv4_compat: true }) }),
    ],
    [
      "tracer with two exporters",
      "PW215",
      tracer({ grpc_service: grpc, http_service: { http_uri: uri } }),
      tracer({ http_service: { http_uri: uri } }),
    ],
    ["descriptor without an expression", "PW216", describe({}), describe({ text: "request.id" })],
    [
      "plugin that picks no cluster",
      "PW220",
      table({ cluster_specifier_plugins: [plugin("x = 1")] }),
      table({ cluster_specifier_plugins: [plugin("envoy_on_route = function() end")] }),
    ],
    [
      "on-demand clusters without a source",
      "PW216",
      perRoute("on_demand.v3.PerRouteConfig", { odcds: {} }),
      perRoute("on_demand.v3.PerRouteConfig"),
    ],
    ["Wasm filter without a module", "PW832", filter("wasm.v3.Wasm")({}), listener()],
    ["dynamic module without a name", "PW832", filter("dynamic_modules.v3.DynamicModuleFilter")({}), listener()],
    [
      "QUIC settings on TCP",
      "PW215",
      listener({ udp_listener_config: { quic_options: {} } }),
      listener({ udp_listener_config: {} }),
    ],
    ["PROXY protocol of no version", "PW217", proxied(["V1", "V2"]), proxied(["V1", "V1"])],
    [
      "header field above the limit for all",
      "PW217",
      manager(largeField),
      manager({ ...largeField, max_request_headers_kb: 64 }),
    ],
    [
      "compressor in a TypedStruct",
      "PW203",
      filter("compressor.v3.Compressor")({ compressor_library: asStruct(gzip) }),
      filter("compressor.v3.Compressor")({ compressor_library: gzip }),
    ],
    [
      "endless duration in a balancer",
      "PW862",
      weighted({ blackout_period: "9999999999s" }),
      weighted({ blackout_period: "1s" }),
    ],
  ),
  ...refused("Wasm variable that is listed twice", ["PW218", "PW831"], wasm({ host_env_keys: ["A", "A"] })),
  ...refused(
    "Wasm variable that is also set",
    ["PW218", "PW831"],
    wasm({ host_env_keys: ["A"], key_values: { A: "1" } }),
  ),
  ...refused(
    "Wasm runtime by its short name",
    ["PW203", "PW831"],
    filter("wasm.v3.Wasm")({
      config: { vm_config: { runtime: "v8", code: { local: { inline_bytes: "AGFzbQEAAAA=" } } } },
    }),
  ),
  ...refused("discovered filter whose default script does not parse", ["PW220", "PW832"], discoveredLua("function (")),
  ...refused("Wasm variables without a module", ["PW831"], wasm({ host_env_keys: ["A"], key_values: { B: "1" } })),
  ...refused(
    "dictionary in a variable",
    ["PW217", "PW832", "PW831"],
    zstd({ dictionary: { environment_variable: "PATH" } }),
  ),
  ...refused("dictionary in a missing file", ["PW832", "PW830"], zstd({ dictionary: { filename: "/absent" } })),
  ...refused("text for an archive", ["PW251", "PW860"], archive("text")),
  ...refused("archive that is cut short", ["PW860"], archive("0")),
  ...refused("CEL in the metadata of Google's client", ["PW207", "PW832"], googleLog("%CEL(request.path)%")),
  ...loading("metadata of Google's client", "PW832", googleLog("%REQ(a)%")),
  ...refused(
    "discovered filter of no known type",
    ["PW203", "PW832"],
    manager({ http_filters: [{ name: "a", config_discovery: { config_source: { ads: {} }, type_urls: ["a"] } }] }),
  ),
  ...taken("UDP settings on TCP", listener({ udp_listener_config: { udp_packet_packet_writer_config: stranger } })),
  ...taken(
    "a bucket of no interval",
    filter("local_ratelimit.v3.LocalRateLimit")({
      stat_prefix: "a",
      token_bucket: { max_tokens: 1, fill_interval: "0.0001s" },
    }),
  ),
  ...taken(
    "a regex in a part of a JWT rule that is not read",
    filter("jwt_authn.v3.JwtAuthentication")({
      rules: [{ match: { prefix: "/", filter_state: [{ key: "a", string_match: badRegex }] } }],
    }),
  ),
  ...taken(
    "RBAC rules that a matcher replaces",
    filter("rbac.v3.RBAC")({
      matcher: {},
      rules: { policies: { a: { permissions: [{ url_path: { path: badRegex } }], principals: [{ any: true }] } } },
    }),
  ),
  ...loading(
    "priority of a gRPC retry",
    "PW832",
    filter("ext_authz.v3.ExtAuthz")({ grpc_service: { ...grpc, retry_policy: { retry_priority: stranger } } }),
  ),
  ...loading(
    "action in a matcher that keeps matching",
    "PW832",
    filter("custom_response.v3.CustomResponse")({
      custom_response_matcher: { on_no_match: { action: stranger, keep_matching: true } },
    }),
  ),
  ...loading(
    "hash that waits for its secret",
    "PW862",
    cluster({
      transport_socket: extension("transport_sockets.tls.v3.UpstreamTlsContext", {
        common_tls_context: {
          combined_validation_context: {
            default_validation_context: { verify_certificate_hash: ["z".repeat(64)] },
            validation_context_sds_secret_config: { name: "a", sds_config: { ads: {} } },
          },
        },
      }),
    }),
  ),
  ...taken(
    "headers to allow for no auth service",
    filter("ext_authz.v3.ExtAuthz")({ allowed_headers: { patterns: [badRegex] } }),
  ),
  ...taken(
    "old name matchers beside typed ones",
    cluster({
      transport_socket: extension("transport_sockets.tls.v3.UpstreamTlsContext", {
        common_tls_context: {
          validation_context: {
            trusted_ca: { filename: "/etc/ssl/certs/ca-certificates.crt" },
            match_subject_alt_names: [badRegex],
            match_typed_subject_alt_names: [{ san_type: "DNS", matcher: { exact: "a" } }],
          },
        },
      }),
    }),
  ),
  ...loading(
    "trusted range with its length in the address",
    "PW228",
    manager({
      original_ip_detection_extensions: [
        extension("http.original_ip_detection.xff.v3.XffConfig", {
          xff_trusted_cidrs: { cidrs: [range("10.0.0.0/8")] },
        }),
      ],
    }),
  ),
  ...loading(
    "regex in a route's auth service",
    "PW862",
    perRoute("ext_authz.v3.ExtAuthzPerRoute", {
      check_settings: {
        http_service: { server_uri: uri, authorization_response: { allowed_client_headers: { patterns: [badRegex] } } },
      },
    }),
  ),
  ...loading(
    "back-off of a gRPC service",
    "PW862",
    filter("ext_authz.v3.ExtAuthz")({ grpc_service: { ...grpc, retry_policy: shrinking } }),
  ),
];
