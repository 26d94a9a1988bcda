import {
  any,
  extension,
  grpc,
  inline,
  listener,
  manager,
  managerFilter,
  networkFilters,
  range,
  router,
  socket,
} from "../world.js";
import { inEnvoy, loading, over, pairs, refused, taken } from "./case.js";

const chain = (filter_chain_match, name?) => ({ name, filter_chain_match, filters: [managerFilter()] });
const chains = (matches) => listener({ filter_chains: matches.map((match) => chain(match)) });
const network = (type, fields = {}) => extension(`filters.network.${type}`, fields);
const tcp = (fields = {}) => network("tcp_proxy.v3.TcpProxy", { stat_prefix: "a", cluster: "backend", ...fields });
const buffer = extension("filters.http.buffer.v3.Buffer", { max_request_bytes: 1 });
const bucket = (fill_interval) => ({ stat_prefix: "a", token_bucket: { max_tokens: 1, fill_interval } });
const xff = (fields = {}) => [extension("http.original_ip_detection.xff.v3.XffConfig", fields)];
const udpAddress = socket("0.0.0.0", 10080, { protocol: "UDP" });
const udpProxy = (fields = {}) =>
  extension("filters.udp.udp_proxy.v3.UdpProxyConfig", { stat_prefix: "a", cluster: "backend", ...fields });
const udp = (fields) => ({ name: "web", address: udpAddress, listener_filters: [udpProxy()], ...fields });
const clientCa = { validation_context_sds_secret_config: { name: "ca", sds_config: { ads: {} } } };
const quic = ({ require_client_certificate = true, ...validation }) => {
  const common_tls_context = {
    tls_certificate_sds_secret_configs: [{ name: "a", sds_config: { ads: {} } }],
    ...validation,
  };
  const transport_socket = extension("transport_sockets.quic.v3.QuicDownstreamTransport", {
    downstream_tls_context: { common_tls_context, require_client_certificate },
  });
  const filters = [managerFilter({ codec_type: "HTTP3" })];
  return {
    name: "web",
    address: udpAddress,
    udp_listener_config: { quic_options: {} },
    filter_chains: [{ filters, transport_socket }],
  };
};
const settings = (...given) => ({
  custom_settings_parameters: given.map(([identifier, value]) => ({ identifier, value })),
});
const byPort = (
  type = "google.protobuf.StringValue",
  input = "matching.common_inputs.network.v3.DestinationPortInput",
) => ({
  matcher_tree: {
    input: extension(input),
    exact_match_map: {
      map: { 80: { action: { name: "a", typed_config: any(type, type.endsWith("Value") ? { value: "a" } : {}) } } },
    },
  },
});
const networkRbac = (permission) =>
  network("rbac.v3.RBAC", {
    stat_prefix: "a",
    rules: { policies: { a: { permissions: [permission], principals: [{ any: true }] } } },
  });
const plainQuic = quic({ require_client_certificate: false });
const quicChain = (fields) => ({ filter_chains: [{ ...plainQuic.filter_chains[0], ...fields }] });
const tunnel = (fields = {}) => ({
  tunneling_config: { proxy_host: "a", target_host: "b", default_target_port: 1, ...fields },
});
const scoped = (extractor, scope = {}) => ({
  scoped_routes: {
    name: "a",
    scope_key_builder: { fragments: [{ header_value_extractor: { name: "a", ...extractor } }] },
    scoped_route_configurations_list: {
      scoped_route_configurations: [
        { name: "a", key: { fragments: [{ string_key: "a" }] }, route_configuration: { name: "a" }, ...scope },
      ],
    },
  },
});
const byName = (domains) => ({
  matcher_tree: {
    input: extension("matching.common_inputs.network.v3.ServerNameInput"),
    custom_match: {
      name: "a",
      typed_config: any("xds.type.matcher.v3.ServerNameMatcher", {
        domain_matchers: [
          {
            domains,
            on_match: { action: { name: "a", typed_config: any("google.protobuf.StringValue", { value: "a" }) } },
          },
        ],
      }),
    },
  },
});

// prettier-ignore
export const listenerCases = [
  ...pairs(quic, ["client certificates without a CA over QUIC", "PW216", {}, { require_client_certificate: false }]),
  ...inEnvoy({ before: "1.40" }, pairs(quic, ["client certificates over QUIC", "PW216", clientCa, { ...clientCa, require_client_certificate: false }])),
  ...inEnvoy({ since: "1.40" }, taken("client certificates over QUIC", quic(clientCa))),
  ...pairs(
    listener,
    ["listener without an address", "PW216", { address: undefined }, { address: socket("::") }],
    ["host name for an address", "PW210", { address: socket("localhost") }, { address: socket("127.0.0.1") }],
    ["named port", "PW210", { address: { socket_address: { address: "0.0.0.0", named_port: "http" } } }, { address: socket("0.0.0.0", 0) }],
    ["unknown resolver", "PW203", { address: socket("0.0.0.0", 10080, { resolver_name: "a" }) }, { address: socket("0.0.0.0", 10080, { resolver_name: "envoy.ip" }) }],
    ["address of another host", "PW831", { address: socket("192.0.2.1") }, { address: socket("192.0.2.1"), bind_to_port: false }],
    ["ipv4_compat on a specific address", "PW210", { address: socket("::1", 10080, { ipv4_compat: true }) }, { address: socket("::", 10080, { ipv4_compat: true }) }],
    ["long socket path", "PW210", { address: { pipe: { path: `@${"a".repeat(107)}` } } }, { address: { pipe: { path: "@a" } } }],
    ["abstract socket with a mode", "PW215", { address: { pipe: { path: "@a", mode: 1 } } }, { address: { pipe: { path: "@b" } } }],
    ["port of the stats listener", "PW213", { address: socket("0.0.0.0", 19001) }, { address: socket("127.0.0.1", 19001) }],
    ["port of the admin interface", "PW213", { address: socket("0.0.0.0", 19000) }, { address: socket("127.0.0.2", 19000) }],
    ["further address on a taken port", "PW213", { additional_addresses: [{ address: socket("0.0.0.0", 19001) }] }, { additional_addresses: [{ address: socket("::") }] }],
    ["UDP beside TCP", "PW215", { additional_addresses: [{ address: udpAddress }] }, { additional_addresses: [{ address: socket("0.0.0.0", 10081) }] }],
    ["level that a TCP socket lacks", "PW217", { socket_options: [{ level: 17, name: 1, int_value: 1, type: { stream: {} } }] }, { socket_options: [{ level: 6, name: 1, int_value: 1, type: { stream: {} } }] }],
    ["mode of path MTU discovery", "PW217", { socket_options: [{ name: 10, int_value: 6 }] }, { socket_options: [{ name: 10, int_value: 5 }] }],
    ["socket option that this kernel lacks", "PW831", { socket_options: [{ level: 6, name: 99, int_value: 1 }] }, {}],
    ["IP option that no kernel has", "PW217", { socket_options: [{ name: 4096, int_value: 1, state: "STATE_BOUND" }] }, { socket_options: [{ name: 1, int_value: 16, state: "STATE_BOUND" }] }],
    ["socket option that can only be read", "PW217", { socket_options: [{ level: 1, name: 3, int_value: 1 }] }, { socket_options: [{ level: 1, name: 2, int_value: 1 }] }],
    ["option of raw sockets", "PW217", { socket_options: [{ name: 3, int_value: 1 }] }, { socket_options: [{ name: 1, int_value: 16 }] }],
    ["time to live in a buffer", "PW217", { socket_options: [{ name: 2, buf_value: "AAEAAA==" }] }, { socket_options: [{ name: 2, buf_value: "QAAAAA==" }, { name: 2, int_value: -1 }] }],
    ["socket option that no kernel has", "PW217", { socket_options: [{ level: 6, name: 999, int_value: 1 }] }, { socket_options: [{ level: 1, name: 9, int_value: 1 }, { level: 6, name: 4, int_value: 60 }] }],
    ["keep-alive interval under a second", "PW217", { socket_options: [{ level: 6, name: 5, int_value: 0 }] }, { socket_options: [{ level: 6, name: 5, int_value: 1 }] }],
    ["idle time that is too long for Linux", "PW217", { socket_options: [{ level: 6, name: 4, int_value: 32768 }] }, { socket_options: [{ level: 6, name: 4, int_value: 32767 }] }],
    ["too many keep-alive probes", "PW217", { tcp_keepalive: { keepalive_probes: 128 } }, { tcp_keepalive: { keepalive_probes: 127 } }],
    ["listener without chains", "PW216", { default_filter_chain: undefined }, { default_filter_chain: {} }],
    ["internal listener that the bootstrap does not allow", "PW216", { address: undefined, internal_listener: {} }, {}],
    ["listener filter by name only", "PW203", { listener_filters: [{ name: "envoy.filters.listener.tls_inspector" }] }, { listener_filters: [extension("filters.listener.tls_inspector.v3.TlsInspector")] }],
    ["UDP filter on TCP", "PW203", { listener_filters: [udpProxy()] }, { listener_filters: [extension("filters.listener.proxy_protocol.v3.ProxyProtocol", { allow_requests_without_proxy_protocol: true })] }],
    ["listener's bucket that fills too often", "PW217", { listener_filters: [extension("filters.listener.local_ratelimit.v3.LocalRateLimit", bucket("0.01s"))] }, { listener_filters: [extension("filters.listener.local_ratelimit.v3.LocalRateLimit", bucket("0.05s"))] }],
    ["upstream socket on a listener", "PW203", { default_filter_chain: { transport_socket: extension("transport_sockets.tls.v3.UpstreamTlsContext") } }, { default_filter_chain: { transport_socket: extension("transport_sockets.raw_buffer.v3.RawBuffer") } }],
    ["unnamed chain under a matcher", "PW216", { filter_chain_matcher: byPort(), filter_chains: [chain({})] }, { filter_chain_matcher: byPort(), filter_chains: [chain({}, "a"), chain({}, "b")] }],
    ["chain's name twice under a matcher", "PW218", { filter_chain_matcher: byPort(), filter_chains: [chain({}, "a"), chain({}, "a")] }, { filter_chains: [chain({}, "a"), chain({ destination_port: 1 }, "a")] }],
  ),
  ...pairs(
    (fields) => [listener(), listener(fields)],
    ["update that ends port reuse", "PW214", { enable_reuse_port: false }, { enable_reuse_port: true }],
  ),
  ...pairs(
    chains,
    ["two chains that match everything", "PW212", [{}, {}], [{}, { transport_protocol: "tls" }]],
    ["server name in two chains", "PW212", [{ server_names: ["a", "b"] }, { server_names: ["B"] }], [{ server_names: ["a.b"] }, { server_names: ["*.b"] }]],
    ["server name twice in a chain", "PW212", [{ server_names: ["a", "a"] }], [{ server_names: ["a", "b"] }]],
    ["one range written two ways", "PW212", [{ prefix_ranges: [range("10.0.0.0")] }, { prefix_ranges: [range("10.1.0.0")] }], [{ prefix_ranges: [range("10.0.0.0")] }, { prefix_ranges: [range("10.1.0.0", 16)] }]],
    ["partial wildcard", "PW212", [{ server_names: ["*"] }], [{ server_names: ["*.a"] }]],
    ["address suffix", "PW212", [{ address_suffix: "a" }], [{ source_ports: [1] }]],
  ),
  ...pairs(
    udp,
    ["chains on plain UDP", "PW215", { filter_chains: [{}] }, {}],
    ["default chain on plain UDP", "PW215", { default_filter_chain: {} }, {}],
    ["TCP filter on UDP", "PW203", { listener_filters: [extension("filters.listener.tls_inspector.v3.TlsInspector")] }, {}],
    ["UDP session filter with per-packet balancing", "PW215", { listener_filters: [udpProxy({ use_per_packet_load_balancing: true, session_filters: [extension("filters.udp.udp_proxy.session.http_capsule.v3.FilterConfig")] })] }, { listener_filters: [udpProxy({ use_per_packet_load_balancing: true })] }],
  ),
  ...pairs(
    (filters) => networkFilters(...filters),
    ["filter after the TCP proxy", "PW205", [tcp(), network("sni_cluster.v3.SniCluster"), tcp()], [network("sni_cluster.v3.SniCluster"), tcp()]],
    ["chain that ends with a limit", "PW205", [network("connection_limit.v3.ConnectionLimit", { stat_prefix: "a", max_connections: 1 })], [network("connection_limit.v3.ConnectionLimit", { stat_prefix: "a", max_connections: 1 }), tcp()]],
    ["HTTP filter among network filters", "PW203", [buffer, tcp()], [network("direct_response.v3.Config", { response: inline("a") })]],
    ["connections' bucket that fills too often", "PW217", [network("local_ratelimit.v3.LocalRateLimit", bucket("0.049s")), tcp()], [network("local_ratelimit.v3.LocalRateLimit", bucket("1s")), tcp()]],
    ["header in network RBAC", "PW217", [networkRbac({ not_rule: { header: { name: "a" } } }), tcp()], [networkRbac({ destination_port: 1 }), tcp()]],
    ["network ext_proc without a service", "PW216", [network("ext_proc.v3.NetworkExternalProcessor", { stat_prefix: "a" }), tcp()], [network("ext_proc.v3.NetworkExternalProcessor", { stat_prefix: "a", grpc_service: grpc }), tcp()]],
  ),
  ...pairs(
    (fields) => networkFilters(tcp(fields)),
    ["two flush intervals on TCP", "PW215", { access_log_flush_interval: "1s", access_log_options: { access_log_flush_interval: "1s" } }, { access_log_options: { access_log_flush_interval: "1s" } }],
    ["late connect without a buffer", "PW216", { upstream_connect_mode: "ON_DOWNSTREAM_DATA" }, { upstream_connect_mode: "ON_DOWNSTREAM_DATA", max_early_data_bytes: 1 }],
    ["tunnel's path without POST", "PW216", { tunneling_config: { hostname: "a", post_path: "/" } }, { tunneling_config: { hostname: "a", post_path: "/", use_post: true } }],
    ["format in a tunnel's host", "PW207", { tunneling_config: { hostname: "%SNI%:443" } }, { tunneling_config: { hostname: "%REQUESTED_SERVER_NAME%:443" } }],
    ["TLV without a value", "PW216", { proxy_protocol_tlvs: [{ type: 1 }] }, { proxy_protocol_tlvs: [{ type: 1, value: "YQ==" }] }],
  ),
  ...pairs(
    (http_filters) => manager({ http_filters }),
    ["filter after the router", "PW205", [router, buffer], [buffer, router]],
    ["list without the router", "PW205", [buffer], []],
    ["disabled router", "PW205", [{ ...router, disabled: true }], [{ ...buffer, disabled: true }, router]],
    ["HTTP filter by name only", "PW203", [{ name: "envoy.filters.http.cors" }, router], [{ name: "envoy.filters.http.cors", is_optional: true }, router]],
    ["route's type in the filter list", "PW204", [extension("filters.http.cors.v3.CorsPolicy", { max_age: "1" }), router], [extension("filters.http.cors.v3.Cors"), router]],
  ),
  ...pairs(
    manager,
    ["bound broken in the manager", "PW201", { max_request_headers_kb: 8193 }, { max_request_headers_kb: 8192 }],
    ["IP detection beside use_remote_address", "PW215", { original_ip_detection_extensions: xff(), use_remote_address: true }, { original_ip_detection_extensions: xff(), use_remote_address: false }],
    ["IP detection beside trusted hops", "PW215", { original_ip_detection_extensions: xff(), xff_num_trusted_hops: 1 }, { xff_num_trusted_hops: 1 }],
    ["trusted hops beside trusted ranges", "PW215", { original_ip_detection_extensions: xff({ xff_num_trusted_hops: 1, xff_trusted_cidrs: { cidrs: [range("10.0.0.0")] } }) }, { original_ip_detection_extensions: xff({ xff_trusted_cidrs: { cidrs: [range("10.0.0.0")] } }) }],
    ["two ways to strip the port", "PW215", { strip_any_host_port: true, strip_matching_host_port: true }, { strip_any_host_port: false, strip_matching_host_port: true }],
    ["two flush intervals", "PW215", { access_log_flush_interval: "1s", access_log_options: {} }, { access_log_flush_interval: "1s" }],
    ["manager's upgrade listed twice", "PW218", { upgrade_configs: [{ upgrade_type: "a" }, { upgrade_type: "A" }] }, { upgrade_configs: [{ upgrade_type: "a" }, { upgrade_type: "b" }] }],
    ["manager's empty upgrade listed twice", "PW218", { upgrade_configs: [{}, { enabled: true }] }, { upgrade_configs: [{}] }],
    ["upgrade's filters without the router", "PW205", { upgrade_configs: [{ upgrade_type: "a", filters: [buffer] }] }, { upgrade_configs: [{ upgrade_type: "a", filters: [buffer, router] }] }],
    ["response header limit on a listener", "PW217", { common_http_protocol_options: { max_response_headers_kb: 1 } }, { common_http_protocol_options: { max_headers_count: 1 } }],
    ["header validator", "PW217", { typed_header_validation_config: extension("http.header_validators.envoy_default.v3.HeaderValidatorConfig") }, {}],
    ["HTTP/3 over TCP", "PW215", { codec_type: "HTTP3" }, { codec_type: "HTTP2" }],
    ["route table without a source", "PW216", { rds: { route_config_name: "a" } }, { rds: { route_config_name: "a", config_source: { ads: {} } } }],
    ["percent sign in a local reply", "PW207", { local_reply_config: { body_format: { text_format_source: inline("<p style='width:100%'>") } } }, { local_reply_config: { mappers: [{ filter: { not_health_check_filter: {} }, body: inline("100%") }] } }],
    ["request ID of another category", "PW203", { request_id_extension: { typed_config: router.typed_config } }, { request_id_extension: { typed_config: any("envoy.extensions.request_id.uuid.v3.UuidRequestIdConfig") } }],
    ["field that is no longer allowed", "PW224", { http2_protocol_options: { stream_error_on_invalid_http_messaging: true }, route_config: { virtual_hosts: [{ name: "a", domains: ["*"], routes: [{ match: { prefix: "/" }, route: { cluster: "backend", hedge_policy: {}, rate_limits: [{ actions: [{ dynamic_metadata: { descriptor_key: "a", metadata_key: { key: "a", path: [{ key: "a" }] } } }] }] } }] }] } }, { http2_protocol_options: { stream_error_on_invalid_http_messaging: true } }],
  ),
  ...pairs(
    over((http2_protocol_options) => manager({ http2_protocol_options }), { max_concurrent_streams: 1 }),
    ["server push", "PW217", settings([2, 1]), settings([2, 0])],
    ["CONNECT by number", "PW217", settings([8, 1]), { allow_connect: true }],
    ["setting by name and number", "PW215", settings([3, 1]), settings([5, 16384])],
    ["setting with two values", "PW218", settings([9, 1], [9, 0]), settings([9, 1], [9, 1])],
  ),
  ...pairs(
    listener,
    ["keep-alive time past the kernel's limit", "PW217", { tcp_keepalive: { keepalive_time: 32768 } }, { tcp_keepalive: { keepalive_time: 32767, keepalive_interval: 32767 } }],
    ["internal address to listen on", "PW210", { address: { envoy_internal_address: { server_listener_name: "a" } } }, {}],
  ),
  ...loading("listener without a name", "PW862", listener({ name: undefined, address: socket("127.0.0.1", 0) })),
  ...taken("keep-alive settings that no UDP socket gets", udp({ tcp_keepalive: { keepalive_time: 65537 } })),
  ...taken("keep-alive settings that no pipe gets", listener({ additional_addresses: [{ address: { pipe: { path: "@other" } }, tcp_keepalive: { keepalive_probes: 200 } }] })),
  ...pairs(udp, ["option that a UDP socket lacks", "PW217", { socket_options: [{ name: 503, int_value: 1 }] }, { socket_options: [{ name: 1, int_value: 16 }] }]),
  ...loading("socket option for another type of socket", "PW831", listener({ socket_options: [{ level: 17, name: 1, int_value: 1, type: { datagram: {} } }] })),
  ...refused("discovered UDP filter", ["PW217", "PW832"], udp({ listener_filters: [{ name: "a", config_discovery: { config_source: { ads: {} }, type_urls: [udpProxy().typed_config["@type"]] } }] })),
  ...refused("Multipath TCP on UDP", ["PW215", "PW831"], udp({ enable_mptcp: true })),
  ...refused("internal listener with an address", ["PW215", "PW216"], listener({ internal_listener: {} })),
  ...refused("internal listener with a backlog", ["PW215", "PW216"], listener({ address: undefined, internal_listener: {}, tcp_backlog_size: 1 })),
  ...pairs(
    (fields) => ({ ...plainQuic, ...fields }),
    ["balanced QUIC connections", "PW215", { connection_balance_config: { exact_balance: {} } }, {}],
    ["QUIC chain without its socket", "PW216", quicChain({ transport_socket: undefined }), {}],
    ["QUIC chain that ends in a TCP proxy", "PW205", quicChain({ filters: [tcp()] }), {}],
  ),
  ...pairs(
    (fields) => udp({ listener_filters: [udpProxy(fields)] }),
    ["tunnel balanced by packet", "PW215", { ...tunnel(), use_per_packet_load_balancing: true }, tunnel()],
    ["UDP tunnel's path without POST", "PW216", tunnel({ post_path: "/a" }), tunnel({ post_path: "/a", use_post: true })],
    ["UDP tunnel's path without its slash", "PW217", tunnel({ post_path: "a", use_post: true }), tunnel({ use_post: true })],
  ),
  ...pairs(
    (fields) => networkFilters(tcp(fields)),
    ["old flush on connecting beside log options", "PW215", { access_log_options: {}, flush_access_log_on_connected: true }, { flush_access_log_on_connected: true }],
    ["TLV with two values", "PW215", { proxy_protocol_tlvs: [{ type: 240, value: "YQ==", format_string: { text_format_source: inline("a") } }] }, { proxy_protocol_tlvs: [{ type: 240, value: "YQ==" }] }],
    ["TCP tunnel's path without POST", "PW216", { tunneling_config: { hostname: "a", post_path: "/a" } }, { tunneling_config: { hostname: "a", post_path: "/a", use_post: true } }],
  ),
  ...pairs(
    (processing_mode) => networkFilters(network("ext_proc.v3.NetworkExternalProcessor", { stat_prefix: "a", grpc_service: grpc, processing_mode }), tcp()),
    ["processor that skips both directions", "PW217", { process_read: "SKIP", process_write: "SKIP" }, { process_read: "SKIP" }],
  ),
  ...pairs(
    manager,
    ["old flush on a request beside log options", "PW215", { access_log_options: {}, flush_access_log_on_new_request: true }, { flush_access_log_on_new_request: true }],
    ["scope key without an index", "PW216", scoped({}), scoped({ index: 0 })],
    ["scope key's index without a separator", "PW216", scoped({ index: 1 }), scoped({ index: 1, element_separator: "," })],
    ["inline scope without a table", "PW216", scoped({ index: 0 }, { route_configuration: undefined }), scoped({ index: 0 })],
    ["inline scope that names a table", "PW217", scoped({ index: 0 }, { route_configuration_name: "a" }), scoped({ index: 0 })],
  ),
  ...pairs(
    (domains) => listener({ filter_chains: [chain(undefined, "a")], filter_chain_matcher: byName(domains) }),
    ["wildcard inside a server name", "PW217", ["a.*.example"], ["*.example", "*"]],
    ["server name listed twice", "PW218", ["a.example", "a.example"], ["a.example", "b.example"]],
  ),
];
