import { objectsAt, valueAt } from "../../lib/json.js";
import { payloadType } from "../../xds/payload.js";
import {
  alike,
  duration,
  exact,
  fields,
  flag,
  http2Settings,
  onlyItem,
  percent,
  ratio,
  same,
  seconds,
  under,
  type Convert,
  type Setting,
} from "./setting.js";

/* What a BackendTrafficPolicy or a `backendSettings` sets (internal/xds/translator/cluster.go and route.go). */

export const routeSettings: readonly Setting[] = [
  exact("route.timeout", "timeout.http.requestTimeout", duration, {
    besides: "gives the route an idle timeout of at least an hour, unless streamIdleTimeout is set",
  }),
  exact("route.idle_timeout", "timeout.http.streamIdleTimeout", duration),
  exact("route.max_stream_duration.max_stream_duration", "timeout.http.maxStreamDuration", duration),
  alike("route.retry_policy", "retry"),
  alike("route.upgrade_configs", "httpUpgrade"),
  alike("route.hash_policy", "loadBalancer.consistentHash"),
  alike("route.regex_rewrite", "urlRewrite.path.replaceRegexMatch", "HTTPRouteFilter"),
];

const keepalive = fields({
  keepalive_probes: ["probes", same],
  keepalive_time: ["idleTime", seconds],
  keepalive_interval: ["interval", seconds],
});

const activeChecks = onlyItem(
  fields({
    timeout: ["timeout", duration],
    interval: ["interval", duration],
    initial_jitter: ["initialJitter", duration],
    unhealthy_threshold: ["unhealthyThreshold", same],
    healthy_threshold: ["healthyThreshold", same],
    http_health_check: [
      "",
      fields(
        { path: ["http.path", same], host: ["http.hostname", same], method: ["http.method", same] },
        { type: "HTTP" },
      ),
    ],
    tcp_health_check: ["", fields({}, { type: "TCP", tcp: {} })],
    grpc_health_check: ["", fields({ service_name: ["grpc.service", same] }, { type: "GRPC" })],
  }),
);

// The native default interval is 3s, and Envoy's is 10s.
const passiveChecks = fields(
  {
    interval: ["interval", duration],
    base_ejection_time: ["baseEjectionTime", duration],
    max_ejection_percent: ["maxEjectionPercent", same],
    consecutive_5xx: ["consecutive5XxErrors", same],
    consecutive_local_origin_failure: ["consecutiveLocalOriginFailures", same],
    split_external_local_origin_errors: ["splitExternalLocalOriginErrors", same],
    always_eject_one_host: ["alwaysEjectOneEndpoint", same],
  },
  { interval: "10s" },
);

const balancer: Convert = (value) => {
  const [policy] = objectsAt(value, "policies");
  const type =
    payloadType(valueAt(policy, "typed_extension_config", "typed_config"))
      .split(".")
      .at(-1) ?? "";
  return ["RoundRobin", "LeastRequest", "Random"].includes(type) ? type : undefined;
};

/** The CRD refuses it with any other balancer. */
const predictiveRatio: Convert = (value, cluster) => {
  const type = balancer(cluster.load_balancing_policy, cluster);
  return type === "RoundRobin" || type === "Random" ? ratio(value, cluster) : undefined;
};

const httpOptions = ["typed_extension_protocol_options", "envoy.extensions.upstreams.http.v3.HttpProtocolOptions"];

export const clusterSettings: readonly Setting[] = [
  exact("upstream_connection_options.tcp_keepalive", "tcpKeepalive", keepalive),
  exact("connect_timeout", "timeout.tcp.connectTimeout", duration),
  exact("per_connection_buffer_limit_bytes", "connection.bufferLimit", same),
  exact("preconnect_policy.per_upstream_preconnect_ratio", "connection.preconnect.perEndpointPercent", ratio),
  exact("preconnect_policy.predictive_preconnect_ratio", "connection.preconnect.predictivePercent", predictiveRatio),
  exact("health_checks", "healthCheck.active", activeChecks),
  exact("outlier_detection", "healthCheck.passive", passiveChecks),
  exact("common_lb_config.healthy_panic_threshold", "healthCheck.panicThreshold", percent),
  exact("load_balancing_policy", "loadBalancer.type", balancer),
  exact("circuit_breakers.thresholds.0.max_connections", "circuitBreaker.maxConnections", same),
  exact("circuit_breakers.thresholds.0.max_pending_requests", "circuitBreaker.maxPendingRequests", same),
  exact("circuit_breakers.thresholds.0.max_requests", "circuitBreaker.maxParallelRequests", same),
  // Envoy allows 3 when it is unset, and Envoy Gateway 1024.
  exact("circuit_breakers.thresholds.0.max_retries", "circuitBreaker.maxParallelRetries", (value) => value ?? 3),
  exact("circuit_breakers.per_host_thresholds.0.max_connections", "circuitBreaker.perEndpoint.maxConnections", same),
  exact("cluster_type.typed_config.dns_refresh_rate", "dns.dnsRefreshRate", duration),
  exact("cluster_type.typed_config.respect_dns_ttl", "dns.respectDnsTtl", flag),
  ...under(
    [...httpOptions, "common_http_protocol_options"],
    [
      exact("idle_timeout", "timeout.http.connectionIdleTimeout", duration),
      exact("max_connection_duration", "timeout.http.maxConnectionDuration", duration),
      exact("max_requests_per_connection", "circuitBreaker.maxRequestsPerConnection", same),
    ],
  ),
  ...under([...httpOptions, "explicit_http_config", "http2_protocol_options"], http2Settings),
  alike("circuit_breakers.thresholds.0.retry_budget", "circuitBreaker.retryBudget"),
  alike("circuit_breakers.thresholds.1", "circuitBreaker"),
  alike("lb_policy", "loadBalancer.type"),
  alike("http2_protocol_options", "http2"),
  alike("dns_refresh_rate", "dns.dnsRefreshRate"),
  alike("respect_dns_ttl", "dns.respectDnsTtl"),
  alike("dns_lookup_family", "dns.lookupFamily"),
];

/** Of an ext auth filter, from the SecurityPolicy's `extAuth`. */
export const extAuthSettings: readonly Setting[] = under(
  ["typed_config"],
  [
    exact("grpc_service.timeout", "timeout", duration),
    exact("http_service.server_uri.timeout", "timeout", duration),
    exact("failure_mode_allow", "failOpen", flag),
    exact("with_request_body", "bodyToExtAuth", fields({ max_request_bytes: ["maxRequestBytes", same] })),
    alike("status_on_error", "statusOnError"),
  ],
);

/** Of an ext proc filter, from its item in the EnvoyExtensionPolicy's `extProc`. */
export const extProcSettings: readonly Setting[] = under(
  ["typed_config"],
  [exact("message_timeout", "messageTimeout", duration), exact("failure_mode_allow", "failOpen", flag)],
);
