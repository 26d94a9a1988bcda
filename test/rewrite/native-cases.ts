import { stringify } from "yaml";

const service = (name, port) => ({
  apiVersion: "v1",
  kind: "Service",
  metadata: { name, namespace: "shop" },
  spec: { ports: [port] },
});

const gatewayApi = "gateway.networking.k8s.io";

const object = (apiVersion, kind, name, spec) => ({ apiVersion, kind, metadata: { name, namespace: "shop" }, spec });

const native = (kind, name, spec) => object("gateway.envoyproxy.io/v1alpha1", kind, name, spec);

const route = (name, backendRef) =>
  object(`${gatewayApi}/v1`, "HTTPRoute", name, {
    parentRefs: [{ name: "edge", sectionName: "http" }],
    rules: [{ matches: [{ path: { value: `/${name}` } }], backendRefs: [backendRef] }],
  });

const onRoute = (name) => ({ targetRefs: [{ group: gatewayApi, kind: "HTTPRoute", name }] });

const rpc = { backendRefs: [{ name: "rpc", namespace: "shop", port: 9000 }] };
const web = { name: "web", port: 80 };

/** A Gateway with one of everything that holds a native setting. */
export const nativeWorld = [
  {
    apiVersion: `${gatewayApi}/v1`,
    kind: "GatewayClass",
    metadata: { name: "eg" },
    spec: { controllerName: "gateway.envoyproxy.io/gatewayclass-controller" },
  },
  { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop" } },
  native("EnvoyProxy", "telemetry", {
    telemetry: {
      tracing: { provider: { type: "OpenTelemetry", ...rpc } },
      accessLog: {
        settings: [
          { sinks: [{ type: "OpenTelemetry", openTelemetry: rpc }] },
          { sinks: [{ type: "ALS", als: { type: "HTTP", ...rpc } }] },
        ],
      },
    },
  }),
  object(`${gatewayApi}/v1`, "Gateway", "edge", {
    gatewayClassName: "eg",
    infrastructure: { parametersRef: { group: "gateway.envoyproxy.io", kind: "EnvoyProxy", name: "telemetry" } },
    listeners: [
      { name: "http", protocol: "HTTP", port: 80 },
      { name: "https", protocol: "HTTPS", port: 443, tls: { certificateRefs: [{ name: "edge-tls" }] } },
    ],
  }),
  service("web", { name: "http", port: 80 }),
  service("rpc", { name: "grpc", port: 9000, appProtocol: "kubernetes.io/h2c" }),
  native("Backend", "named", { endpoints: [{ fqdn: { hostname: "backend.example.com", port: 80 } }] }),
  route("web", web),
  route("rpc", { name: "rpc", port: 9000 }),
  route("named", { group: "gateway.envoyproxy.io", kind: "Backend", name: "named" }),
  route("grpc-auth", web),
  route("http-auth", web),
  route("proc", web),
  route("jwt", web),
  native("SecurityPolicy", "grpc-auth", { ...onRoute("grpc-auth"), extAuth: { grpc: rpc } }),
  native("SecurityPolicy", "http-auth", { ...onRoute("http-auth"), extAuth: { http: { backendRefs: [web] } } }),
  native("SecurityPolicy", "jwt", {
    ...onRoute("jwt"),
    jwt: { providers: [{ name: "id", remoteJWKS: { uri: "http://id.example.com/keys", backendRefs: [web] } }] },
  }),
  native("EnvoyExtensionPolicy", "proc", { ...onRoute("proc"), extProc: [rpc] }),
];

export const nativeWorldText = nativeWorld.map((item) => stringify(item)).join("---\n");

const add = (type, name, jsonPath?) => (path, value) => ({ type, name, op: "add", jsonPath, path, value });

const managerPath = "$.default_filter_chain.filters[0].typed_config";
const listener = add("Listener", "shop/edge/http");
const manager = add("Listener", "shop/edge/http", managerPath);
const secure = add("Listener", "shop/edge/https");
const tls = add("Listener", "shop/edge/https", "$.filter_chains[0].transport_socket.typed_config.common_tls_context");
const webRoute = add(
  "RouteConfiguration",
  "shop/edge/http",
  "$.virtual_hosts[0].routes[?(@.name =~ '^httproute/shop/web/')].route",
);
const cluster = add("Cluster", "httproute/shop/web/rule/0");
const named = add("Cluster", "httproute/shop/named/rule/0");
const filter = (name) =>
  add("Listener", "shop/edge/http", `${managerPath}.http_filters[?(@.name =~ '${name}')].typed_config`);
const protocolOptions = "/typed_extension_protocol_options/envoy.extensions.upstreams.http.v3.HttpProtocolOptions";
const rpcCluster = (path, value) => add("Cluster", "httproute/shop/rpc/rule/0")(protocolOptions + path, value);
const keepalive = (name) =>
  add("Cluster", name)("/upstream_connection_options/tcp_keepalive", {
    keepalive_probes: 3,
    keepalive_time: 60,
    keepalive_interval: 10,
  });
const check = { timeout: "1s", interval: "5s", unhealthy_threshold: 3, healthy_threshold: 1 };
const balancer = (name, type) =>
  cluster("/load_balancing_policy", {
    policies: [
      {
        typed_extension_config: {
          name: `envoy.load_balancing_policies.${name}`,
          typed_config: {
            "@type": `type.googleapis.com/envoy.extensions.load_balancing_policies.${name}.v3.${type}`,
            locality_lb_config: { locality_weighted_lb_config: {} },
          },
        },
      },
    ],
  });

const under = (prefix, cases) => cases.map(([field, ...operations]) => ({ field: `${prefix}.${field}`, operations }));

const http2Cases = (on, at) => [
  ["http2.maxConcurrentStreams", on(`${at}/max_concurrent_streams`, 50)],
  ["http2.initialStreamWindowSize", on(`${at}/initial_stream_window_size`, 131072)],
  ["http2.initialConnectionWindowSize", on(`${at}/initial_connection_window_size`, 2097152)],
  ["http2.onInvalidMessage", on(`${at}/override_stream_error_on_invalid_http_message`, true)],
  ["http2.connectionKeepalive", on(`${at}/connection_keepalive`, { interval: "30s", timeout: "5s" })],
];

/** For each native field that `migrate` writes, operations on `nativeWorld` of which the last sets it. */
export const nativeCases = [
  ...under("ClientTrafficPolicy spec", [
    ["connection.bufferLimit", listener("/per_connection_buffer_limit_bytes", 65536)],
    ["connection.maxAcceptPerSocketEvent", listener("/max_connections_to_accept_per_socket_event", 8)],
    ["timeout.tcp.connectionInspectionTimeout", secure("/listener_filters_timeout", "5s")],
    ["timeout.tcp.tlsHandshakeTimeout", secure("/filter_chains/0/transport_socket_connect_timeout", "7s")],
    ["tls.minVersion", tls("/tls_params/tls_minimum_protocol_version", "TLSv1_3")],
    ["tls.maxVersion", tls("/tls_params/tls_maximum_protocol_version", "TLSv1_2")],
    ["tls.ciphers", tls("/tls_params/cipher_suites", ["ECDHE-RSA-AES256-GCM-SHA384"])],
    ["tls.ecdhCurves", tls("/tls_params/ecdh_curves", ["X25519"])],
    ["tls.signatureAlgorithms", tls("/tls_params/signature_algorithms", ["rsa_pss_rsae_sha256"])],
    ["tls.alpnProtocols", tls("/alpn_protocols", ["http/1.1"])],
    ["path.escapedSlashesAction", manager("/path_with_escaped_slashes_action", "KEEP_UNCHANGED")],
    ["path.disableMergeSlashes", manager("/merge_slashes", false)],
    ["headers.requestID", manager("/generate_request_id", false)],
    ["headers.requestID", manager("/preserve_external_request_id", true)],
    ["headers.xForwardedClientCert.mode", manager("/forward_client_cert_details", "FORWARD_ONLY")],
    ["headers.host.stripTrailingHostDot", manager("/strip_trailing_host_dot", true)],
    ["scheme", manager("/scheme_header_transformation/match_upstream", true)],
    ["timeout.http.requestReceivedTimeout", manager("/request_timeout", "30s")],
    ["timeout.http.requestHeadersReceivedTimeout", manager("/request_headers_timeout", "2.500s")],
    ["timeout.http.streamIdleTimeout", manager("/stream_idle_timeout", "600s")],
    [
      "headers.withUnderscoresAction",
      manager("/common_http_protocol_options/headers_with_underscores_action", "ALLOW"),
    ],
    ["timeout.http.idleTimeout", manager("/common_http_protocol_options/idle_timeout", "172800s")],
    [
      "connection.connectionLimit.maxConnectionDuration",
      manager("/common_http_protocol_options/max_connection_duration", "900s"),
    ],
    [
      "connection.connectionLimit.maxRequestsPerConnection",
      manager("/common_http_protocol_options/max_requests_per_connection", 1000),
    ],
    [
      "connection.connectionLimit.maxStreamDuration",
      manager("/common_http_protocol_options/max_stream_duration", "120s"),
    ],
    ["http1.enableTrailers", manager("/http_protocol_options/enable_trailers", true)],
    ["http1.http10", manager("/http_protocol_options/accept_http_10", true)],
    [
      "http1.preserveHeaderCase",
      manager("/http_protocol_options/header_key_format/stateful_formatter", {
        name: "preserve_case",
        typed_config: {
          "@type":
            "type.googleapis.com/envoy.extensions.http.header_formatters.preserve_case.v3.PreserveCaseFormatterConfig",
        },
      }),
    ],
    ...http2Cases(manager, "/http2_protocol_options"),
  ]),
  ...under("BackendTrafficPolicy spec", [
    ["timeout.http.requestTimeout", webRoute("/timeout", "90s")],
    ["timeout.http.streamIdleTimeout", webRoute("/idle_timeout", "45s")],
    ["timeout.http.maxStreamDuration", webRoute("/max_stream_duration/max_stream_duration", "300s")],
    ["tcpKeepalive", keepalive("httproute/shop/web/rule/0")],
    ["timeout.tcp.connectTimeout", cluster("/connect_timeout", "0.250s")],
    ["connection.bufferLimit", cluster("/per_connection_buffer_limit_bytes", 1048576)],
    ["connection.preconnect.perEndpointPercent", cluster("/preconnect_policy/per_upstream_preconnect_ratio", 1.15)],
    [
      "connection.preconnect.predictivePercent",
      balancer("random", "Random"),
      cluster("/preconnect_policy/predictive_preconnect_ratio", 2),
    ],
    ["healthCheck.active", cluster("/health_checks", [{ ...check, tcp_health_check: {} }])],
    [
      "healthCheck.active",
      cluster("/health_checks", [{ ...check, http_health_check: { path: "/healthz", host: "web.example.com" } }]),
    ],
    ["healthCheck.passive", cluster("/outlier_detection", { consecutive_5xx: 3, base_ejection_time: "60s" })],
    ["healthCheck.panicThreshold", cluster("/common_lb_config/healthy_panic_threshold", { value: 20 })],
    ["loadBalancer.type", balancer("round_robin", "RoundRobin")],
    ["loadBalancer.type", balancer("random", "Random")],
    ["circuitBreaker.maxConnections", cluster("/circuit_breakers/thresholds/0/max_connections", 4096)],
    ["circuitBreaker.maxPendingRequests", cluster("/circuit_breakers/thresholds/0/max_pending_requests", 10)],
    ["circuitBreaker.maxParallelRequests", cluster("/circuit_breakers/thresholds/0/max_requests", 2048)],
    ["circuitBreaker.maxParallelRetries", cluster("/circuit_breakers/thresholds/0/max_retries", 5)],
    [
      "circuitBreaker.perEndpoint.maxConnections",
      cluster("/circuit_breakers/per_host_thresholds", [{ max_connections: 64 }]),
    ],
    ["dns.dnsRefreshRate", named("/cluster_type/typed_config/dns_refresh_rate", "5s")],
    ["dns.respectDnsTtl", named("/cluster_type/typed_config/respect_dns_ttl", false)],
    ["timeout.http.connectionIdleTimeout", rpcCluster("/common_http_protocol_options/idle_timeout", "50s")],
    ["timeout.http.maxConnectionDuration", rpcCluster("/common_http_protocol_options/max_connection_duration", "600s")],
    [
      "circuitBreaker.maxRequestsPerConnection",
      rpcCluster("/common_http_protocol_options/max_requests_per_connection", 100),
    ],
    ...http2Cases(rpcCluster, "/explicit_http_config/http2_protocol_options"),
  ]),
  ...under("SecurityPolicy spec", [
    ["extAuth.timeout", filter("grpc-auth")("/grpc_service/timeout", "2s")],
    ["extAuth.timeout", filter("http-auth")("/http_service/server_uri/timeout", "3s")],
    ["extAuth.failOpen", filter("grpc-auth")("/failure_mode_allow", true)],
    ["extAuth.bodyToExtAuth", filter("grpc-auth")("/with_request_body", { max_request_bytes: 4096 })],
    ["extAuth.grpc.backendSettings.tcpKeepalive", keepalive("securitypolicy/shop/grpc-auth/extauth/0")],
    ["extAuth.http.backendSettings.tcpKeepalive", keepalive("securitypolicy/shop/http-auth/extauth/0")],
    ["jwt.providers[0].remoteJWKS.backendSettings.tcpKeepalive", keepalive("securitypolicy/shop/jwt/jwt/0")],
  ]),
  ...under("EnvoyExtensionPolicy spec", [
    ["extProc[0].messageTimeout", filter("ext_proc")("/message_timeout", "1s")],
    ["extProc[0].failOpen", filter("ext_proc")("/failure_mode_allow", true)],
    ["extProc[0].backendSettings.tcpKeepalive", keepalive("envoyextensionpolicy/shop/proc/extproc/0")],
  ]),
  ...under("EnvoyProxy spec.telemetry", [
    ["tracing.provider.backendSettings.tcpKeepalive", keepalive("tracing")],
    ["accessLog.settings[0].sinks[0].openTelemetry.backendSettings.tcpKeepalive", keepalive("accesslog_otel_0_0")],
    ["accessLog.settings[1].sinks[0].als.backendSettings.tcpKeepalive", keepalive("accesslog_als_1_0")],
  ]),
];
