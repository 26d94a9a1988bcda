import {
  action,
  any,
  cluster,
  extension,
  filter,
  grpc,
  header,
  host,
  inline,
  listener,
  manager,
  perRoute,
  range,
  route,
  socket,
  table,
} from "../world.js";
import { taken } from "./case.js";

// Settings that people patch in, written as they write them. None may draw a denial or a doubt.

const uri = { uri: "backend:9000", cluster: "backend", timeout: "0.25s" };
const always = { runtime_key: "on", default_value: { numerator: 100, denominator: "HUNDRED" } };
const bucket = { max_tokens: 100, tokens_per_fill: 100, fill_interval: "60s" };
const log = (log_format, more = {}) =>
  manager({
    access_log: [
      { ...extension("access_loggers.file.v3.FileAccessLog", { path: "/dev/stdout", log_format }), ...more },
    ],
  });
const status = (op, default_value) => ({
  status_code_filter: { comparison: { op, value: { default_value, runtime_key: "a" } } },
});
const lua = (script) => filter("lua.v3.Lua")({ default_source_code: inline(script) });
const hosts = (address) => ({
  load_assignment: {
    cluster_name: "added",
    endpoints: [{ lb_endpoints: [{ endpoint: { address: socket(address, 8081) } }] }],
  },
});
const optionsType = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions";
const options = (fields) => ({ typed_extension_protocol_options: { [optionsType]: any(optionsType, fields) } });
const tls = (fields) => ({ transport_socket: extension("transport_sockets.tls.v3.UpstreamTlsContext", fields) });

// prettier-ignore
const settings = {
  "a custom 404": manager({ local_reply_config: { mappers: [{ filter: status("EQ", 404), status_code: 406, body: inline("not here"), headers_to_add: [header("a")], body_format_override: { text_format_source: inline("<h1>%LOCAL_REPLY_BODY% %REQ(:path)%</h1>"), content_type: "text/html" } }], body_format: { json_format: { status: "%RESPONSE_CODE%", id: "%REQ(X-REQUEST-ID)%", retry: true, n: 1 } } } }),
  "edge hardening": manager({ server_header_transformation: "PASS_THROUGH", normalize_path: true, merge_slashes: true, path_with_escaped_slashes_action: "KEEP_UNCHANGED", stream_idle_timeout: "0s", request_timeout: "300s", use_remote_address: true, xff_num_trusted_hops: 2, preserve_external_request_id: true, always_set_request_id_in_response: true, strip_any_host_port: true, strip_trailing_host_dot: true, max_request_headers_kb: 96, common_http_protocol_options: { idle_timeout: "3600s", headers_with_underscores_action: "ALLOW", max_headers_count: 200 }, scheme_header_transformation: { scheme_to_overwrite: "https" } }),
  "HTTP/1.0 and header case": manager({ http_protocol_options: { accept_http_10: true, default_host_for_http_10: "a", header_key_format: { stateful_formatter: extension("http.header_formatters.preserve_case.v3.PreserveCaseFormatterConfig", {}, "preserve_case") } } }),
  "client certificate details": manager({ forward_client_cert_details: "SANITIZE_SET", set_current_client_cert_details: { subject: true, cert: true, uri: true, dns: true } }),
  "a client address from a header": manager({ use_remote_address: false, original_ip_detection_extensions: [extension("http.original_ip_detection.custom_header.v3.CustomHeaderConfig", { header_name: "cf-connecting-ip", allow_extension_to_set_address_as_trusted: true })] }),
  "an early header mutation": manager({ early_header_mutation_extensions: [extension("http.early_header_mutation.header_mutation.v3.HeaderMutation", { mutations: [{ remove: "x-user" }, { append: { ...header("x-start", "t=%START_TIME(%s.%3f)%"), append_action: "OVERWRITE_IF_EXISTS_OR_ADD" } }] })] }),
  "Envoy's default log format": log({ text_format_source: inline('[%START_TIME%] "%REQ(:METHOD)% %REQ(X-ENVOY-ORIGINAL-PATH?:PATH)% %PROTOCOL%" %RESPONSE_CODE% %RESPONSE_FLAGS% %RESPONSE_CODE_DETAILS% %CONNECTION_TERMINATION_DETAILS% "%UPSTREAM_TRANSPORT_FAILURE_REASON%" %BYTES_RECEIVED% %BYTES_SENT% %DURATION% %RESP(X-ENVOY-UPSTREAM-SERVICE-TIME)% "%REQ(X-FORWARDED-FOR)%" "%UPSTREAM_HOST%" %UPSTREAM_CLUSTER_RAW% %REQUESTED_SERVER_NAME% %ROUTE_NAME%\n') }),
  "a log of metadata": log({ json_format: { user: "%DYNAMIC_METADATA(envoy.filters.http.jwt_authn:payload:sub)%", route: "%METADATA(ROUTE:envoy-gateway:resources)%", old: '%UPSTREAM_METADATA(["a", "b"])%', grpc: "%GRPC_STATUS%", code: "%GRPC_STATUS(NUMBER)%", tlv: "%FILTER_STATE(envoy.network.proxy_protocol:FIELD:234)%", name: "%CEL(xds.route_metadata.filter_metadata['envoy-gateway'].resources[0].name)%", has: "%CEL('a' in request.headers ? request.headers['a'] : 'none')%" } }, { filter: { or_filter: { filters: [status("GE", 400), { response_flag_filter: { flags: ["UH", "NR"] } }] } } }),
  "header formats": route({ request_headers_to_add: [header("x-real-ip", "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"), header("x-host", "%REQ(:authority)%"), header("x-cert", "%DOWNSTREAM_PEER_CERT%"), header("x-meta", '%DYNAMIC_METADATA(["a", "b"])%')], response_headers_to_add: [header("strict-transport-security", "max-age=31536000; includeSubDomains"), header("content-security-policy", "default-src 'self'"), header("x-empty", "")], response_headers_to_remove: ["server", "x-powered-by"] }),
  "a local rate limit": perRoute("local_ratelimit.v3.LocalRateLimit", { stat_prefix: "a", token_bucket: bucket, filter_enabled: always, filter_enforced: always, response_headers_to_add: [{ ...header("x-limited", "true"), append_action: "OVERWRITE_IF_EXISTS_OR_ADD" }], descriptors: [{ entries: [{ key: "remote_address" }], token_bucket: { ...bucket, fill_interval: "7s" } }], rate_limits: [{ actions: [{ remote_address: {} }] }] }),
  "a global rate limit": filter("ratelimit.v3.RateLimit")({ domain: "a", failure_mode_deny: true, timeout: "1s", enable_x_ratelimit_headers: "DRAFT_VERSION_03", rate_limit_service: { grpc_service: grpc, transport_api_version: "V3" } }),
  "rate limit actions": host({ rate_limits: [{ actions: [{ request_headers: { header_name: ":path", descriptor_key: "path" } }, { masked_remote_address: { v4_prefix_mask_len: 24 } }, { metadata: { descriptor_key: "a", metadata_key: { key: "a", path: [{ key: "b" }] }, default_value: "a" } }] }] }),
  "HTTP ext auth": filter("ext_authz.v3.ExtAuthz")({ transport_api_version: "V3", with_request_body: { max_request_bytes: 8192, allow_partial_message: true }, http_service: { server_uri: uri, path_prefix: "/auth?rd=", authorization_request: { allowed_headers: { patterns: [{ exact: "cookie", ignore_case: true }] }, headers_to_add: [{ key: "x-url", value: "https://%REQ(:authority)%%REQ(:path)%" }] }, authorization_response: { allowed_upstream_headers: { patterns: [{ prefix: "x-auth-" }] } } } }),
  "ext auth switched off": perRoute("ext_authz.v3.ExtAuthzPerRoute", { disabled: true }),
  "ext proc": filter("ext_proc.v3.ExternalProcessor")({ grpc_service: { ...grpc, timeout: "10s" }, message_timeout: "1s", allow_mode_override: true, request_attributes: ["xds.route_name", "source.address"], processing_mode: { request_header_mode: "SEND", request_body_mode: "BUFFERED", response_body_mode: "STREAMED" }, mutation_rules: { allow_all_routing: true } }),
  "JWT": filter("jwt_authn.v3.JwtAuthentication")({ bypass_cors_preflight: true, providers: { a: { issuer: "a", forward: true, payload_in_metadata: "a", from_cookies: ["a"], claim_to_headers: [{ header_name: "x-sub", claim_name: "sub" }], remote_jwks: { http_uri: { ...uri, uri: "https://backend/.well-known/jwks.json" }, cache_duration: "300s" } } }, rules: [{ match: { prefix: "/health" } }, { match: { prefix: "/" }, requires: { requires_any: { requirements: [{ provider_name: "a" }, { allow_missing: {} }] } } }] }),
  "an address allow-list": filter("rbac.v3.RBAC")({ rules: { action: "DENY", policies: { a: { permissions: [{ and_rules: { rules: [{ url_path: { path: { prefix: "/admin", ignore_case: true } } }, { header: { name: ":method", exact_match: "POST" } }] } }], principals: [{ not_id: { remote_ip: range("10.0.0.1", 8) } }, { source_ip: range("0.0.0.0", 0) }] } } } }),
  "CORS": perRoute("cors.v3.CorsPolicy", { allow_origin_string_match: [{ safe_regex: { google_re2: {}, regex: "https://([a-z0-9-]+\\.)*example\\.com(:\\d{1,5})?" } }, { prefix: "*" }], allow_methods: "GET, POST", allow_credentials: true, max_age: "86400" }),
  "compression": filter("compressor.v3.Compressor")({ response_direction_config: { common_config: { min_content_length: 100, content_type: ["text/html"] }, disable_on_etag_header: true }, compressor_library: extension("compression.gzip.compressor.v3.Gzip", { memory_level: 3, window_bits: 10, compression_level: "BEST_COMPRESSION" }) }),
  "CSRF protection": filter("csrf.v3.CsrfPolicy")({ filter_enabled: always, additional_origins: [{ suffix: ".example" }] }),
  "fault injection": perRoute("fault.v3.HTTPFault", { delay: { fixed_delay: "2s", percentage: { numerator: 10 } }, abort: { header_abort: {} } }),
  "a health endpoint": filter("health_check.v3.HealthCheck")({ pass_through_mode: false, headers: [{ name: ":path", string_match: { exact: "/healthz" } }] }),
  "gRPC statistics": filter("grpc_stats.v3.FilterConfig")({ stats_for_all_methods: true, enable_upstream_stats: true }),
  "a header as metadata": filter("header_to_metadata.v3.Config")({ request_rules: [{ header: ":path", on_header_present: { metadata_namespace: "envoy.lb", key: "a", regex_value_rewrite: { pattern: { regex: "^/([^/]+).*$" }, substitution: "\\1" } } }] }),
  "a Lua filter with helpers": lua(`local ALLOWED = { ["a.example"] = true }\nlocal b = 'ABC' .. "def"\nlocal function starts(text, start) return text:sub(1, #start) == start end\n--[[ block\ncomment ]]\nfunction envoy_on_request(h)\n  local path = h:headers():get(":path") or ""\n  for k, v in string.gmatch(path, "([^&=?]+)=([^&]*)") do h:logInfo(("%s é"):format(k)) end\n  if not starts(path, "/api") then h:respond({[":status"] = "403"}, [[{"no": 1}]]) return end\nend`),
  "a maintenance page": route({ direct_response: { status: 503, body: inline("<body style='width:100%'>back soon</body>") } }),
  "a redirect": route({ redirect: { https_redirect: true, host_redirect: "a.example", regex_rewrite: { pattern: { regex: "^/old/(.*)$" }, substitution: "/new/\\1" }, response_code: "PERMANENT_REDIRECT" } }),
  "retries and affinity": action({ timeout: "0s", idle_timeout: "3600s", auto_host_rewrite: true, max_stream_duration: { grpc_timeout_header_max: "0s" }, hash_policy: [{ cookie: { name: "a", ttl: "0s", path: "/" } }], upgrade_configs: [{ upgrade_type: "spdy/3.1" }], retry_policy: { retry_on: "5xx,reset", num_retries: 3, per_try_timeout: "2s", retry_back_off: { base_interval: "0.025s" }, retry_priority: extension("retry.priority.previous_priorities.v3.PreviousPrioritiesConfig", { update_frequency: 2 }) }, internal_redirect_policy: { max_internal_redirects: 3, redirect_response_codes: [302, 307] } }),
  "table settings": table({ ignore_port_in_host_matching: true, most_specific_header_mutations_wins: true, max_direct_response_body_size_bytes: 65536, internal_only_headers: ["x-a"] }),
  "socket settings": listener({ per_connection_buffer_limit_bytes: 1048576, tcp_backlog_size: 4096, connection_balance_config: { exact_balance: {} }, listener_filters_timeout: "5s", continue_on_listener_filters_timeout: true, listener_filters: [extension("filters.listener.proxy_protocol.v3.ProxyProtocol", { rules: [{ tlv_type: 234, on_tlv_present: { key: "vpce" } }] }), extension("filters.listener.tls_inspector.v3.TlsInspector", { enable_ja3_fingerprinting: true })] }),
  "a gRPC service's cluster": cluster({ type: "STRICT_DNS", lb_policy: "ROUND_ROBIN", http2_protocol_options: {}, dns_lookup_family: "V4_ONLY", respect_dns_ttl: true, ...hosts("localhost") }),
  "a cluster over TLS": cluster({ type: "LOGICAL_DNS", ...hosts("localhost"), ...options({ auto_config: { http2_protocol_options: {} }, upstream_http_protocol_options: { auto_sni: true, auto_san_validation: true } }), ...tls({ sni: "localhost", allow_renegotiation: true, common_tls_context: { tls_params: { tls_minimum_protocol_version: "TLSv1_2", tls_maximum_protocol_version: "TLSv1_3" }, validation_context: { trust_chain_verification: "ACCEPT_UNTRUSTED" } } }) }),
  "cluster limits": cluster({ ...hosts("127.0.0.1"), ignore_health_on_host_removal: true, upstream_connection_options: { tcp_keepalive: { keepalive_time: 300 } }, circuit_breakers: { thresholds: [{ max_connections: 10000, retry_budget: { budget_percent: { value: 25 } }, track_remaining: true }] }, outlier_detection: { consecutive_5xx: 5, base_ejection_time: "30s", max_ejection_percent: 100 }, preconnect_policy: { per_upstream_preconnect_ratio: 1.5 }, ...options({ use_downstream_protocol_config: { http_protocol_options: {}, http2_protocol_options: { connection_keepalive: { interval: "30s", timeout: "5s" } } } }) }),
};

export const everydayCases = Object.entries(settings).flatMap(([title, resource]) => taken(title, resource));
