import { any, cluster, extension, grpc, socket } from "../world.js";
import { loading, over, pairs } from "./case.js";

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
  ...loading("weights that overflow", "PW862", cluster(hosts(endpoint("::1", { load_balancing_weight: most }), endpoint()))),
];
