import type { Difference } from "../difference.js";
import { fieldMatcher } from "../field-patterns.js";
import { harmlessFamilies } from "./protections.js";

/* What a tenant may set in what it owns. Whatever is not listed is refused, the fields of a newer Envoy included. */

const headers = "request_headers_to_add request_headers_to_remove response_headers_to_add response_headers_to_remove";
const buffers = "per_request_buffer_limit_bytes request_body_buffer_limit";
const dns = "dns_refresh_rate dns_jitter dns_failure_refresh_rate respect_dns_ttl dns_lookup_family";

const openFields: Readonly<Record<string, string>> = {
  Route: `${headers} ${buffers} match redirect direct_response decorator tracing stat_prefix`,
  RouteAction: `timeout idle_timeout flush_timeout max_stream_duration max_grpc_timeout grpc_timeout_offset retry_policy
    hedge_policy hash_policy priority metadata_match cors prefix_rewrite regex_rewrite path_rewrite path_rewrite_policy
    host_rewrite host_rewrite_literal host_rewrite_header host_rewrite_path_regex auto_host_rewrite
    append_x_forwarded_host upgrade_configs.upgrade_type upgrade_configs.enabled cluster cluster_not_found_response_code
    early_data_policy`,
  WeightedCluster: "total_weight header_name use_hash_policy",
  ClusterWeight: `${headers} name weight metadata_match host_rewrite_literal`,
  RequestMirrorPolicy: `cluster runtime_fraction trace_sampled disable_shadow_host_suffix_append
    request_headers_mutations host_rewrite_literal`,
  VirtualHost: `${headers} ${buffers} retry_policy hedge_policy cors virtual_clusters require_tls
    include_request_attempt_count include_attempt_count_in_response include_is_timeout_retry_header`,
  Cluster: `${dns} connect_timeout per_connection_buffer_limit_bytes per_connection_buffer_high_watermark_timeout
    circuit_breakers outlier_detection health_checks max_requests_per_connection preconnect_policy
    upstream_connection_options.tcp_keepalive connection_pool_per_downstream_connection
    close_connections_on_host_health_failure ignore_health_on_host_removal lb_policy load_balancing_policy
    common_lb_config lb_subset_config ring_hash_lb_config maglev_lb_config least_request_lb_config round_robin_lb_config
    common_http_protocol_options http_protocol_options http2_protocol_options upstream_http_protocol_options
    protocol_selection track_cluster_stats track_timeout_budgets alt_stat_name wait_for_warm_on_init`,
  DnsCluster: dns,
  HttpProtocolOptions: `common_http_protocol_options upstream_http_protocol_options explicit_http_config
    use_downstream_protocol_config auto_config outlier_detection hash_policy retry_policy`,
  ClusterLoadAssignment: "policy",
  LocalityLbEndpoints: "load_balancing_weight priority locality.zone locality.sub_zone",
  LbEndpoint: "load_balancing_weight health_status",
};

const isListed = fieldMatcher(
  Object.entries(openFields).flatMap(([type, fields]) => fields.split(/\s+/).map((field) => `${type}.${field}`)),
);

/** Inside listed fields, but they reach another port, a service or a store that the whole proxy shares. */
const isCarvedOut = fieldMatcher([
  "HealthCheck.alt_port",
  "HealthCheck.event_service",
  "AutoHttpConfig.alternate_protocols_cache_options",
]);

const openPackages = [
  "clusters.dns",
  "compression",
  "early_data",
  "http.header_formatters.preserve_case",
  "http.stateful_session",
  "load_balancing_policies",
  "path",
  "retry",
  "transport_sockets.proxy_protocol",
  "transport_sockets.raw_buffer",
  "transport_sockets.tls.v3",
  "upstreams.http.v3",
  ...harmlessFamilies.map((family) => `filters.http.${family}`),
].map((name) => `envoy.extensions.${name}.`);

export const filterWrapper = "envoy.config.route.v3.FilterConfig";

export const usesOpenExtensions = ({ extensions }: Difference): boolean =>
  extensions.every((type) => type === filterWrapper || openPackages.some((name) => type.startsWith(name)));

/** Envoy's filters read the namespaces that start with `envoy`. `envoy.lb` only picks among a cluster's own endpoints. */
const isOwnMetadata = ({ address, trail }: Difference): boolean => {
  const key = address.at(-1);
  return (
    trail.at(-1)?.name === "filter_metadata" &&
    typeof key === "string" &&
    (key === "envoy.lb" || !key.startsWith("envoy"))
  );
};

export const isOpenSetting = (difference: Difference): boolean =>
  (isListed(difference) !== undefined || isOwnMetadata(difference)) &&
  !isCarvedOut(difference) &&
  usesOpenExtensions(difference);
