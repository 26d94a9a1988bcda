import { any, extension, grpc, manager, socket } from "../world.js";
import { each, inEnvoy, loading, over, pairs } from "./case.js";

const logger = (type) => (fields) => manager({ access_log: [extension(`access_loggers.${type}`, fields)] });
const tracer = (type) => (fields) =>
  manager({ tracing: { provider: { name: "tracer", typed_config: any(`envoy.config.trace.v3.${type}`, fields) } } });
const text = (string_value) => ({ string_value });
const httpService = { http_uri: { uri: "http://backend/v1/logs", cluster: "backend", timeout: "1s" } };
const metadata = (value) => ({ grpc_service: { ...grpc, initial_metadata: [{ key: "a", value }] } });
const sampler = (type, fields = {}) => ({ sampler: extension(`tracers.opentelemetry.samplers.v3.${type}`, fields) });
const filtered = (type, fields) =>
  manager({
    access_log: [
      {
        ...extension("access_loggers.stream.v3.StdoutAccessLog"),
        filter: { extension_filter: extension(`access_loggers.filters.${type}`, fields) },
      },
    ],
  });

// prettier-ignore
export const telemetryCases = [
  ...pairs(
    (entry) => manager({ access_log: [entry] }),
    ["logger by name only", "PW203", { name: "envoy.access_loggers.stdout" }, extension("access_loggers.stream.v3.StdoutAccessLog")],
  ),
  ...pairs(
    over(logger("file.v3.FileAccessLog"), { path: "/dev/stdout" }),
    ["log that is a folder", "PW217", { path: "/tmp" }, { path: "/dev/null" }],
    ["log whose path ends in a slash", "PW217", { path: "/var/log/envoy/" }, { path: "/dev/null" }],
    ["log in a missing folder", "PW830", { path: "/absent/log" }, { path: "/dev/null" }],
    ["command in the old text format", "PW207", { format: "%A%" }, { format: "%DURATION%" }],
    ["command in the old JSON format", "PW207", { typed_json_format: { a: "%A%" } }, { typed_json_format: { a: "%DURATION%" } }],
  ),
  ...pairs(
    over(logger("open_telemetry.v3.OpenTelemetryAccessLogConfig"), { grpc_service: grpc }),
    ["OpenTelemetry log without a service", "PW216", { grpc_service: undefined }, { grpc_service: undefined, common_config: { log_name: "a", grpc_service: grpc } }],
    ["OpenTelemetry log with two services", "PW215", { http_service: httpService }, { grpc_service: undefined, http_service: httpService }],
    ["CEL in a log's gRPC metadata", "PW207", metadata("%CEL(request.path)%"), metadata("%REQ(a)%")],
    ["percent sign in a log's gRPC metadata", "PW207", metadata("a%20b"), metadata("a%%20b")],
    ["command in a log's body", "PW207", { body: text("%A%") }, { body: text("%DURATION%") }],
    ["number as a log's attribute", "PW217", { attributes: { values: [{ key: "a", value: { int_value: 1 } }] } }, { resource_attributes: { values: [{ key: "a", value: { int_value: 1 } }] } }],
  ),
  ...pairs(
    over(logger("fluentd.v3.FluentdAccessLogConfig"), { cluster: "xds_cluster", tag: "a", stat_prefix: "a", record: { a: "b" } }),
    ["Fluentd's dynamic cluster", "PW255", { cluster: "backend" }, {}],
    ["command in a Fluentd record", "PW207", { record: { a: "%A%" } }, { record: { a: "%DURATION%" } }],
  ),
  ...pairs(
    over(tracer("ZipkinConfig"), { collector_cluster: "backend", collector_endpoint: "/spans", collector_endpoint_version: "HTTP_JSON" }),
    ["Zipkin's unknown cluster", "PW222", { collector_cluster: "absent" }, {}],
    ["Zipkin without an endpoint", "PW216", { collector_endpoint: undefined }, { collector_endpoint: undefined, collector_service: httpService }],
    ["Zipkin without a version", "PW224", { collector_endpoint_version: undefined }, { collector_endpoint_version: "HTTP_PROTO" }],
  ),
  ...pairs(
    over(tracer("DatadogConfig"), { service_name: "a" }),
    ["Datadog's unknown cluster", "PW222", { collector_cluster: "absent" }, { collector_cluster: "backend" }],
  ),
  ...pairs(
    over(tracer("XRayConfig"), { segment_name: "a" }),
    ["X-Ray over TCP", "PW217", { daemon_endpoint: socket("127.0.0.1").socket_address }, { daemon_endpoint: socket("127.0.0.1", 2000, { protocol: "UDP" }).socket_address }],
  ),
  ...pairs(
    (common) => logger("grpc.v3.HttpGrpcAccessLogConfig")({ common_config: { log_name: "a", ...common } }),
    ["CEL in a gRPC log's metadata", "PW207", metadata("%TYPED_CEL(request.path)%"), metadata("%REQ(a)%")],
  ),
  ...pairs((value) => tracer("SkyWalkingConfig")(metadata(value)), ["CEL in SkyWalking's gRPC metadata", "PW207", "%CEL(request.path)%", "a"]),
  ...inEnvoy({ since: "1.40" }, loading("percent sign in a tracer's gRPC metadata", "PW862", tracer("OpenTelemetryConfig")(metadata("a%20b")))),
  ...pairs(
    over(tracer("OpenTelemetryConfig"), { grpc_service: grpc }),
    ["sampler of another category", "PW203", { sampler: extension("filters.http.cors.v3.Cors") }, sampler("AlwaysOnSamplerConfig")],
  ),
  ...pairs(
    (tag) => manager({ tracing: { custom_tags: [{ tag: "a", ...tag }] } }),
    ["command in a tag", "PW207", { value: "%A%" }, { literal: { value: "%A%" } }],
  ),
  ...pairs(
    over(logger("open_telemetry.v3.OpenTelemetryAccessLogConfig"), { grpc_service: grpc }),
    ["attribute without a value", "PW216", { attributes: { values: [{ key: "a" }] } }, { attributes: { values: [{ key: "a", value: text("") }] } }],
    ["key in a log's body without a value", "PW216", { body: { kvlist_value: { values: [{ key: "a" }] } } }, { body: { kvlist_value: { values: [{ key: "a", value: text("a") }] } } }],
  ),
  ...pairs(
    (fields) => filtered("cel.v3.ExpressionFilter", fields),
    ["log filter without an expression", "PW216", {}, { expression: "true" }],
  ),
  ...each("log rate limit", (fields) => filtered("process_ratelimit.v3.ProcessRateLimitFilter", fields), "PW216", [{}]),
  ...pairs(
    over(tracer("ZipkinConfig"), { collector_endpoint: "/spans", collector_endpoint_version: "HTTP_JSON" }),
    ["Zipkin without a cluster", "PW216", {}, { collector_cluster: "backend" }],
  ),
  ...pairs(
    over(tracer("XRayConfig"), { segment_name: "a" }),
    ["X-Ray without a daemon", "PW216", {}, { daemon_endpoint: socket("127.0.0.1", 2000, { protocol: "UDP" }).socket_address }],
  ),
];
