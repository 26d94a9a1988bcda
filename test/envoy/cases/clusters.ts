import { any, cluster, extension, grpc, socket } from "../world.js";
import { inEnvoy, loading, over, pairs, refused, taken } from "./case.js";

const endpoint = (address = "127.0.0.1", more = {}) => ({ endpoint: { address: socket(address) }, ...more });
const localities = (...endpoints) => ({ load_assignment: { cluster_name: "added", endpoints } });
const hosts = (...lb_endpoints) => localities({ lb_endpoints });
const named = hosts(endpoint("localhost"));
const eds = (eds_config) => ({ type: "EDS", eds_cluster_config: { eds_config } });
const api = (fields) => eds({ api_config_source: { api_type: "GRPC", ...fields } });
const xds = { envoy_grpc: { cluster_name: "xds_cluster" } };
const custom = (type, fields = {}) => ({ cluster_type: extension(`clusters.${type}`, fields) });
const policy = (type, fields = {}) => ({
  typed_extension_config: extension(`load_balancing_policies.${type}`, fields),
});
const balanced = (...policies) => ({ load_balancing_policy: { policies } });
const roundRobin = policy("round_robin.v3.RoundRobin");
const provided = balanced(policy("cluster_provided.v3.ClusterProvided"));
const overriding = ({ load_balancing_policy }) =>
  policy("override_host.v3.OverrideHost", {
    override_host_sources: [{ header: "a" }],
    fallback_policy: load_balancing_policy,
  });
const subsetsOf = ({ load_balancing_policy }) =>
  policy("subset.v3.Subset", { fallback_policy: "ANY_ENDPOINT", subset_lb_policy: load_balancing_policy });
const slowStart = (slow_start_window) =>
  cluster(balanced(policy("round_robin.v3.RoundRobin", { slow_start_config: { slow_start_window } })));
const optionsType = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions";
const options = (fields, key = optionsType) => ({
  typed_extension_protocol_options: { [key]: any(optionsType, fields) },
});
const http = (version) => ({ explicit_http_config: { [`http${version}_protocol_options`]: {} } });
const tls = extension("transport_sockets.tls.v3.UpstreamTlsContext");
const plain = extension("transport_sockets.raw_buffer.v3.RawBuffer");
export const check = (fields) => ({
  timeout: "1s",
  interval: "60s",
  unhealthy_threshold: 1,
  healthy_threshold: 1,
  ...fields,
});
const checked = (fields) => ({ health_checks: [check(fields)] });
const httpCheck = (fields) => checked({ http_health_check: { path: "/", ...fields } });
const source = (address) => socket(address, 0).socket_address;
const bound = (first, second) => ({
  upstream_bind_config: { source_address: source(first), extra_source_addresses: [{ address: source(second) }] },
});
const selector = (fields) => ({ lb_subset_config: { subset_selectors: [{ keys: ["a", "b"], ...fields }] } });
const drop = (numerator) => ({ category: "a", drop_percentage: { numerator } });
const dropping = (...drop_overloads) => ({ load_assignment: { cluster_name: "added", policy: { drop_overloads } } });
const forwardProxy = (more = {}) => ({
  lb_policy: "CLUSTER_PROVIDED",
  ...custom("dynamic_forward_proxy.v3.ClusterConfig", { dns_cache_config: { name: "a" }, ...more }),
});
const most = 2 ** 32 - 1;
const local = socket("127.0.0.1");
const pipe = { pipe: { path: "@backend" } };
const at = (address, more = {}) => hosts({ endpoint: { address, ...more } });
const resolved = at(socket("127.0.0.1", 10080, { resolver_name: "envoy.ip" }));
const preresolved = (max_hosts) =>
  forwardProxy({
    dns_cache_config: {
      name: `of-${max_hosts}`,
      max_hosts,
      preresolve_hostnames: [source("127.0.0.1"), source("127.0.0.2")],
    },
  });
const original = { type: "ORIGINAL_DST", lb_policy: "CLUSTER_PROVIDED" };
const byLocality = { common_lb_config: { locality_weighted_lb_config: {} } };
const hashing = (consistent_hashing_lb_config) => ({ common_lb_config: { consistent_hashing_lb_config } });
const weightedSubsets = { lb_subset_config: { subset_selectors: [{ keys: ["a"] }], locality_weight_aware: true } };
const metadata = { key: "a", path: [{ key: "a" }] };
const overridden = (from) =>
  balanced(
    policy("override_host.v3.OverrideHost", {
      override_host_sources: [from],
      fallback_policy: { policies: [roundRobin] },
    }),
  );
const weightedOver = (inner) =>
  balanced(policy("wrr_locality.v3.WrrLocality", { endpoint_picking_policy: { policies: [inner] } }));
const selected = (fields) => ({
  upstream_bind_config: {
    source_address: source("127.0.0.1"),
    local_address_selector: {
      name: "envoy.upstream.local_address_selector.default_local_address_selector",
      typed_config: any("envoy.config.upstream.local_address_selector.v3.DefaultLocalAddressSelector"),
    },
    ...fields,
  },
});
const upstreamFilter = extension("filters.network.echo.v3.Echo");
const thriftCheck = (fields) =>
  checked({
    custom_health_check: extension(
      "health_checkers.thrift.v3.Thrift",
      { method_name: "a", ...fields },
      "envoy.health_checkers.thrift",
    ),
  });
const quic = extension(
  "transport_sockets.quic.v3.QuicUpstreamTransport",
  { upstream_tls_context: {} },
  "envoy.transport_sockets.quic",
);
const renamed = (socket) => ({ ...socket, name: "a" });
const proxied = (transport_socket) =>
  extension(
    "transport_sockets.http_11_proxy.v3.Http11ProxyUpstreamTransport",
    { transport_socket },
    "envoy.transport_sockets.http_11_proxy",
  );
const http3 = (transport_socket) => cluster({ ...options(http(3)), transport_socket });
const tapped = (sink) => ({
  transport_socket: extension("transport_sockets.tap.v3.Tap", {
    transport_socket: plain,
    common_config: { static_config: { match: { any_match: true }, output_config: { sinks: [sink] } } },
  }),
});
const passing = (kind) => ({
  transport_socket: extension("transport_sockets.internal_upstream.v3.InternalUpstreamTransport", {
    passthrough_metadata: [{ name: "a", kind }],
    transport_socket: plain,
  }),
});
const rest = { api_type: "REST", cluster_names: ["xds_cluster"], refresh_delay: "60s" };

// prettier-ignore
export const clusterCases = [
  ...loading("health check that waits long", "PW831", cluster(checked({ tcp_health_check: {}, timeout: "16s" }))),
  ...pairs(
    cluster,
    ["name in a static cluster", "PW210", named, { type: "STRICT_DNS", ...named }],
    ["endpoint without an address", "PW216", hosts({ endpoint: {} }), hosts(endpoint())],
    ["logical DNS cluster of two", "PW217", { type: "LOGICAL_DNS", ...hosts(endpoint(), endpoint("localhost")) }, { type: "LOGICAL_DNS", ...named }],
    ["single-endpoint DNS cluster of none", "PW217", custom("dns.v3.DnsCluster", { all_addresses_in_single_endpoint: true }), custom("dns.v3.DnsCluster")],
    ["second drop category", "PW217", dropping(drop(1), drop(1)), dropping(drop(1))],
    ["drop above 100%", "PW217", dropping(drop(101)), dropping(drop(100))],
    ["EDS cluster without a source", "PW216", { type: "EDS" }, eds({ ads: {} })],
    ["EDS settings on a DNS cluster", "PW215", { ...eds({ ads: {} }), type: "STRICT_DNS" }, { type: "STRICT_DNS" }],
    ["endpoints from a dynamic cluster", "PW255", api({ grpc_services: [grpc] }), api({ grpc_services: [xds] })],
    ["REST source without a delay", "PW255", api({ api_type: "REST", cluster_names: ["xds_cluster"] }), api({ api_type: "REST", cluster_names: ["xds_cluster"], refresh_delay: "60s" })],
    ["original destination with another balancer", "PW253", { type: "ORIGINAL_DST" }, { type: "ORIGINAL_DST", lb_policy: "CLUSTER_PROVIDED" }],
    ["original destination with endpoints", "PW215", { type: "ORIGINAL_DST", lb_policy: "CLUSTER_PROVIDED", ...hosts(endpoint()) }, { type: "ORIGINAL_DST", lb_policy: "CLUSTER_PROVIDED" }],
    ["original destination with only the typed balancer", "PW253", { type: "ORIGINAL_DST", ...provided }, { type: "ORIGINAL_DST", lb_policy: "CLUSTER_PROVIDED", ...provided }],
    ["static cluster without a balancer", "PW253", { lb_policy: "CLUSTER_PROVIDED" }, { lb_policy: "CLUSTER_PROVIDED", ...balanced(roundRobin) }],
    ["forward proxy that does not verify", "PW216", { ...forwardProxy(), upstream_http_protocol_options: { auto_sni: true } }, { ...forwardProxy({ allow_insecure_cluster_options: true }), upstream_http_protocol_options: { auto_sni: true } }],
    ["name server by name", "PW210", { type: "STRICT_DNS", dns_resolvers: [socket("localhost")] }, { dns_resolvers: [socket("localhost")] }],
    ["DNS back-off that shrinks", "PW217", { type: "STRICT_DNS", dns_failure_refresh_rate: { base_interval: "2s", max_interval: "1s" } }, { dns_failure_refresh_rate: { base_interval: "2s", max_interval: "1s" } }],
    ["Maglev table that is not prime", "PW217", balanced(policy("maglev.v3.Maglev", { table_size: 100 })), balanced(roundRobin, policy("maglev.v3.Maglev", { table_size: 100 }))],
    ["huge Maglev table", "PW217", balanced(policy("maglev.v3.Maglev", { table_size: most })), balanced(policy("maglev.v3.Maglev", { table_size: 65537 }))],
    ["ring that is too small", "PW217", { lb_policy: "RING_HASH", ring_hash_lb_config: { maximum_ring_size: 1023 } }, { ring_hash_lb_config: { maximum_ring_size: 1023 } }],
    ["list without a balancer", "PW203", balanced({ typed_extension_config: tls }), balanced({ typed_extension_config: tls }, roundRobin)],
    ["zone settings beside a typed balancer", "PW215", { ...balanced(roundRobin), common_lb_config: { zone_aware_lb_config: {} } }, { ...balanced(roundRobin), common_lb_config: { healthy_panic_threshold: {} } }],
    ["fallback to every key", "PW217", selector({ fallback_policy: "KEYS_SUBSET", fallback_keys_subset: ["a", "b"] }), selector({ fallback_policy: "KEYS_SUBSET", fallback_keys_subset: ["a"] })],
    ["options under a made-up key", "PW203", options(http(2), "http"), options(http(2))],
    ["options without a protocol", "PW201", options({ common_http_protocol_options: { idle_timeout: "1s" } }), options(http(""))],
    ["negotiation without TLS", "PW254", options({ auto_config: {} }), { ...options({ auto_config: {} }), transport_socket: tls }],
    ["HTTP/3 over TLS", "PW254", { ...options(http(3)), transport_socket: tls }, { ...options(http(2)), transport_socket: tls }],
    ["options for both versions", "PW215", { http_protocol_options: {}, http2_protocol_options: {} }, { http_protocol_options: {}, http2_protocol_options: {}, ...options(http(2)) }],
    ["request limit in two places", "PW215", { max_requests_per_connection: 1, common_http_protocol_options: { max_requests_per_connection: 1 } }, { max_requests_per_connection: 1 }],
    ["gRPC check over HTTP/1", "PW254", checked({ grpc_health_check: {} }), { ...checked({ grpc_health_check: {} }), ...options(http(2)) }],
    ["payload in plain text", "PW217", checked({ tcp_health_check: { send: { text: "PING" } } }), checked({ tcp_health_check: { send: { text: "50494e47" } } })],
    ["status range of one number", "PW217", httpCheck({ expected_statuses: [{ start: 200, end: 200 }] }), httpCheck({ expected_statuses: [{ start: 200, end: 600 }] })],
    ["Host removed from a check", "PW208", httpCheck({ request_headers_to_remove: ["host"] }), httpCheck({ request_headers_to_remove: ["user-agent"] })],
    ["body on a GET", "PW215", httpCheck({ send: { text: "00" } }), httpCheck({ send: { text: "00" }, method: "POST" })],
    ["ejection capped below its base", "PW217", { outlier_detection: { max_ejection_time: "29s" } }, { outlier_detection: { base_ejection_time: "600s" } }],
    ["request limit for each host", "PW217", { circuit_breakers: { per_host_thresholds: [{ max_requests: 1 }] } }, { circuit_breakers: { per_host_thresholds: [{ max_connections: 1 }, { max_requests: 1 }] } }],
    ["two IPv4 source addresses", "PW218", bound("127.0.0.1", "127.0.0.2"), bound("127.0.0.1", "::1")],
    ["socket match without a socket", "PW216", { transport_socket_matches: [{ name: "a" }] }, { transport_socket_matches: [{ name: "a", transport_socket: plain }] }],
  ),
  ...pairs(
    over((fields) => cluster({ transport_socket: extension("transport_sockets.proxy_protocol.v3.ProxyProtocolUpstreamTransport", fields) }), { config: { version: "V2" } }),
    ["filter inside the PROXY protocol", "PW203", { transport_socket: extension("filters.http.cors.v3.Cors") }, { transport_socket: tls }],
  ),
  ...pairs(
    (wrapper) => cluster(balanced(wrapper)),
    ["fallback that makes no balancer", "PW253", overriding(provided), overriding(balanced(roundRobin))],
    ["subsets that make no balancer", "PW253", subsetsOf(provided), subsetsOf(balanced(roundRobin))],
  ),
  ...refused("endless slow start", ["PW209", "PW862"], slowStart("9999999999s")),
  ...taken("a slow start", slowStart("60s")),
  ...loading("weights that overflow", "PW862", cluster(hosts(endpoint("::1", { load_balancing_weight: most }), endpoint()))),
  ...pairs(
    cluster,
    ["endpoint with a named port", "PW210", at({ socket_address: { address: "127.0.0.1", named_port: "http" } }), at(local)],
    ["endpoint in a network namespace", "PW217", at(socket("127.0.0.1", 10080, { network_namespace_filepath: "/absent" })), at(local)],
    ["empty additional address", "PW216", at(local, { additional_addresses: [{}] }), at(local, { additional_addresses: [{ address: socket("::1") }] })],
    ["health check port on a pipe", "PW215", at(pipe, { health_check_config: { port_value: 1 } }), at(local, { health_check_config: { port_value: 1 } })],
    ["health check port beside a pipe to check", "PW215", at(local, { health_check_config: { port_value: 1, address: pipe } }), at(local, { health_check_config: { address: pipe } })],
    ["LEDS in a static cluster", "PW215", localities({ leds_cluster_locality_config: { leds_config: { ads: {} }, leds_collection_name: "a" } }), localities({})],
    ["resolver in a strict DNS cluster", "PW215", { type: "STRICT_DNS", ...resolved }, resolved],
    ["resolver in a logical DNS cluster", "PW215", { type: "LOGICAL_DNS", ...resolved }, { type: "LOGICAL_DNS", ...at(local) }],
    ["name server on a pipe", "PW210", { type: "STRICT_DNS", dns_resolvers: [pipe] }, { type: "STRICT_DNS", dns_resolvers: [local] }],
    ["DNS cache too small for its first names", "PW217", preresolved(1), preresolved(2)],
    ["subsets beside a typed balancer", "PW215", { ...balanced(roundRobin), ...selector({}) }, selector({})],
    ["locality weights beside a typed balancer", "PW215", { ...balanced(roundRobin), ...byLocality }, byLocality],
    ["hash settings beside a typed balancer", "PW215", { ...balanced(roundRobin), ...hashing({}) }, hashing({})],
    ["reference to no typed balancer", "PW216", { lb_policy: "LOAD_BALANCING_POLICY_CONFIG" }, { lb_policy: "LOAD_BALANCING_POLICY_CONFIG", ...balanced(roundRobin) }],
    ["subsets of an original destination", "PW215", { ...original, ...selector({}) }, original],
    ["subsets by locality without its weights", "PW216", weightedSubsets, { ...weightedSubsets, ...byLocality }],
    ["hash of host names in a static cluster", "PW215", hashing({ use_hostname_for_hashing: true }), { type: "STRICT_DNS", ...hashing({ use_hostname_for_hashing: true }) }],
    ["empty source of an overriding host", "PW216", overridden({}), overridden({ header: "a" })],
    ["line break in an overriding host's header", "PW217", overridden({ header: "a\n" }), overridden({ header: "a b" })],
    ["two sources of an overriding host", "PW215", overridden({ header: "a", metadata }), overridden({ metadata })],
    ["weighted localities over round robin", "PW217", weightedOver(roundRobin), weightedOver(policy("client_side_weighted_round_robin.v3.ClientSideWeightedRoundRobin"))],
    ["destination header that is not used", "PW216", { ...original, original_dst_lb_config: { http_header_name: "a" } }, { ...original, original_dst_lb_config: { http_header_name: "a", use_http_header: true } }],
    ["both lists of source addresses", "PW215", selected({ extra_source_addresses: [{ address: source("::1") }], additional_source_addresses: [source("::1")] }), selected({ additional_source_addresses: [source("::1")] })],
    ["extra source address without a first", "PW216", { upstream_bind_config: { extra_source_addresses: [{ address: source("::1") }] } }, { upstream_bind_config: {} }],
    ["Thrift check of any transport", "PW217", thriftCheck({ protocol: "BINARY" }), thriftCheck({ protocol: "BINARY", transport: "FRAMED" })],
    ["Thrift check of the Twitter protocol", "PW217", thriftCheck({ protocol: "TWITTER", transport: "FRAMED" }), thriftCheck({ protocol: "COMPACT", transport: "HEADER" })],
    ["negotiated HTTP/3 without a cache", "PW216", { ...options({ auto_config: { http3_protocol_options: {} } }), transport_socket: quic }, { ...options({ auto_config: { http3_protocol_options: {}, alternate_protocols_cache_options: { name: "a" } } }), transport_socket: quic }],
    ["upstream header validator", "PW217", options({ ...http(2), header_validation_config: extension("http.header_validators.envoy_default.v3.HeaderValidatorConfig") }), options(http(2))],
    ["empty HTTP options", "PW216", { typed_extension_protocol_options: { [optionsType]: {} } }, { typed_extension_protocol_options: {} }],
    ["route metadata passed inwards", "PW217", passing({ route: {} }), passing({ host: {} })],
    ["REST source of two clusters", "PW255", api({ ...rest, cluster_names: ["xds_cluster", "xds_cluster"] }), api(rest)],
    ["REST source with a gRPC service", "PW255", api({ ...rest, grpc_services: [xds] }), api(rest)],
    ["gRPC source without a service", "PW255", api({}), api({ api_type: "DELTA_GRPC", grpc_services: [xds] })],
    ["gRPC source of two services", "PW255", api({ grpc_services: [xds, xds] }), api({ grpc_services: [xds] })],
    ["aggregated source of its own", "PW255", api({ api_type: "AGGREGATED_GRPC", grpc_services: [xds] }), api({ grpc_services: [xds] })],
    ["source on the V2 transport", "PW255", api({ grpc_services: [xds], transport_api_version: "V2" }), api({ grpc_services: [xds], transport_api_version: "V3" })],
  ),
  ...loading("locality weights that overflow", "PW862", cluster(localities(...["a", "b"].map((zone) => ({ locality: { zone }, load_balancing_weight: most, lb_endpoints: [endpoint()] }))))),
  ...pairs(
    http3,
    ["QUIC socket under another name", "PW254", renamed(quic), quic],
    ["proxied QUIC socket under another name", "PW254", proxied(renamed(quic)), proxied(quic)],
    ["QUIC socket in a proxy under another name", "PW254", renamed(proxied(quic)), proxied(quic)],
    ["QUIC socket in two proxies", "PW254", proxied(proxied(quic)), proxied(quic)],
  ),
  ...loading("TLS socket under QUIC's name", "PW862", http3({ ...tls, name: quic.name })),
  ...refused("upstream filter both given and discovered", ["PW215", "PW832"], cluster({ filters: [{ ...upstreamFilter, config_discovery: { config_source: { ads: {} }, type_urls: [upstreamFilter.typed_config["@type"]] } }] })),
  ...refused("static tap that streams to the admin interface", ["PW215", "PW832"], cluster(tapped({ streaming_admin: {} }))),
  ...refused("static tap that buffers for the admin interface", ["PW215", "PW832"], cluster(tapped({ buffered_admin: { max_traces: 1 } }))),
  ...inEnvoy(
    { since: "1.40" },
    refused("file both polled and watched", ["PW215", "PW830"], cluster(eds({ path_config_source: { path: "/dev/null", poll_interval: "1s", watched_directory: { path: "/tmp" } } }))),
    refused("secret both polled and watched", ["PW215", "PW830"], cluster({ transport_socket: extension("transport_sockets.tls.v3.UpstreamTlsContext", { common_tls_context: { validation_context_sds_secret_config: { name: "a", sds_config: { path_config_source: { path: "/dev/null", poll_interval: "1s", watched_directory: { path: "/tmp" } } } } } }) })),
    pairs(cluster, ["HTTP/3 check that negotiates", "PW215", { ...httpCheck({ codec_client_type: "HTTP3", use_alpn_protocol: true }), transport_socket: quic }, { ...httpCheck({ use_alpn_protocol: true }), transport_socket: tls }]),
  ),
];
