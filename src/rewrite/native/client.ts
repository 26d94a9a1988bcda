import { stringAt } from "../../lib/json.js";
import {
  alike,
  duration,
  exact,
  flag,
  http2Settings,
  oneOf,
  same,
  under,
  type Convert,
  type Setting,
} from "./setting.js";

/* What a ClientTrafficPolicy sets (internal/xds/translator/listener.go). */

export const listenerSettings: readonly Setting[] = [
  exact("per_connection_buffer_limit_bytes", "connection.bufferLimit", same),
  exact("max_connections_to_accept_per_socket_event", "connection.maxAcceptPerSocketEvent", (value) => value ?? 0),
  exact("listener_filters_timeout", "timeout.tcp.connectionInspectionTimeout", duration),
  alike("socket_options", "tcpKeepalive"),
  alike("tcp_keepalive", "tcpKeepalive"),
];

const tlsVersion = oneOf({ TLSv1_0: "1.0", TLSv1_1: "1.1", TLSv1_2: "1.2", TLSv1_3: "1.3" });

export const chainSettings: readonly Setting[] = [
  exact("transport_socket_connect_timeout", "timeout.tcp.tlsHandshakeTimeout", duration),
  alike("transport_socket.typed_config.require_client_certificate", "tls.clientValidation"),
  ...under(
    ["transport_socket", "typed_config", "common_tls_context"],
    [
      exact("tls_params.tls_minimum_protocol_version", "tls.minVersion", tlsVersion),
      exact("tls_params.tls_maximum_protocol_version", "tls.maxVersion", tlsVersion),
      exact("tls_params.cipher_suites", "tls.ciphers", same),
      exact("tls_params.ecdh_curves", "tls.ecdhCurves", same),
      exact("tls_params.signature_algorithms", "tls.signatureAlgorithms", same),
      exact("alpn_protocols", "tls.alpnProtocols", same),
    ],
  ),
];

const requestId: Convert = (_value, manager) => {
  const generates = manager.generate_request_id !== false;
  if (manager.preserve_external_request_id) return generates ? "PreserveOrGenerate" : "Preserve";
  return generates ? "Generate" : "Disable";
};

const escapedSlashes = oneOf({
  KEEP_UNCHANGED: "KeepUnchanged",
  REJECT_REQUEST: "RejectRequest",
  UNESCAPE_AND_FORWARD: "UnescapeAndForward",
  UNESCAPE_AND_REDIRECT: "UnescapeAndRedirect",
});

const clientCertificate = oneOf(
  {
    FORWARD_ONLY: "ForwardOnly",
    APPEND_FORWARD: "AppendForward",
    SANITIZE_SET: "SanitizeSet",
    ALWAYS_FORWARD_ONLY: "AlwaysForwardOnly",
  },
  "Sanitize",
);

const preservesCase: Convert = (value) =>
  stringAt(value, "stateful_formatter", "typed_config", "@type")?.endsWith(".PreserveCaseFormatterConfig") || undefined;

const upstreamToo = { besides: "sets it on the clusters of the listener's routes" };

export const managerSettings: readonly Setting[] = [
  exact("path_with_escaped_slashes_action", "path.escapedSlashesAction", escapedSlashes),
  exact("merge_slashes", "path.disableMergeSlashes", (value) => value !== true),
  exact("generate_request_id", "headers.requestID", requestId),
  exact("preserve_external_request_id", "headers.requestID", requestId),
  exact("forward_client_cert_details", "headers.xForwardedClientCert.mode", clientCertificate),
  exact("strip_trailing_host_dot", "headers.host.stripTrailingHostDot", flag),
  exact("scheme_header_transformation.match_upstream", "scheme", oneOf({ true: "MatchBackend" })),
  exact("request_timeout", "timeout.http.requestReceivedTimeout", duration),
  exact("request_headers_timeout", "timeout.http.requestHeadersReceivedTimeout", duration),
  exact("stream_idle_timeout", "timeout.http.streamIdleTimeout", duration),
  ...under(
    ["common_http_protocol_options"],
    [
      exact(
        "headers_with_underscores_action",
        "headers.withUnderscoresAction",
        oneOf({ REJECT_REQUEST: "RejectRequest", DROP_HEADER: "DropHeader" }, "Allow"),
      ),
      exact("idle_timeout", "timeout.http.idleTimeout", duration),
      exact("max_connection_duration", "connection.connectionLimit.maxConnectionDuration", duration, {
        also: { http1: { disableSafeMaxConnectionDuration: true } },
      }),
      exact("max_requests_per_connection", "connection.connectionLimit.maxRequestsPerConnection", same),
      exact("max_stream_duration", "connection.connectionLimit.maxStreamDuration", duration),
    ],
  ),
  exact("http_protocol_options.enable_trailers", "http1.enableTrailers", flag, upstreamToo),
  exact("http_protocol_options.accept_http_10", "http1.http10", oneOf({ true: {} }), upstreamToo),
  exact("http_protocol_options.header_key_format", "http1.preserveHeaderCase", preservesCase, upstreamToo),
  ...under(["http2_protocol_options"], http2Settings),
  alike("max_request_headers_kb", "headers.maxRequestHeaderLimit"),
  alike("xff_num_trusted_hops", "clientIPDetection.xForwardedFor.numTrustedHops"),
  alike("original_ip_detection_extensions", "clientIPDetection"),
  alike("skip_xff_append", "clientIPDetection.xForwardedFor.disableXForwardedForAppend"),
  alike("early_header_mutation_extensions", "headers.earlyRequestHeaders"),
  alike("access_log", "telemetry.accessLog", "EnvoyProxy"),
  alike("tracing", "telemetry.tracing", "EnvoyProxy"),
  alike("local_reply_config.mappers", "responseOverride", "BackendTrafficPolicy"),
];
