import type { JsonObject } from "../../lib/json.js";
import {
  all,
  atLeastOne,
  atMostOne,
  exactlyOne,
  existingCluster,
  fault,
  inPackage,
  messages,
  must,
  notBuilt,
  opaque,
  strings,
  unless,
  unmodelled,
  when,
  type Check,
} from "../compose.js";
import type { Rule, Rules } from "../rule.js";
import { freeOfCel, staticCluster } from "../upstream/sources.js";
import { celExpression } from "../values/cel.js";
import { logFile } from "../values/data-source.js";
import { format, jsonFormats, withFormatters } from "../values/format.js";
import { inEnvoy } from "../versions.js";
import { changeableHeader, currentTransport } from "./common.js";
import { resolvable } from "./sockets.js";

/** An OpenTelemetry AnyValue, whose strings are format strings. */
function telemetryValue(check: Check<string>): Rule {
  const value: Rule = (message, context) => whole(message, context);
  const whole = all(
    must(
      (message: JsonObject) => ["string_value", "kvlist_value", "array_value"].some((kind) => kind in message),
      "Envoy logs only strings, lists and key-value lists",
      "use string_value",
    ),
    strings("string_value", check),
    messages("array_value.values.*", value),
    messages("kvlist_value.values.*", atLeastOne("value"), messages("value", value)),
  );
  return whole;
}

/** Unlike filters, loggers and tracers make their gRPC client as they load. */
const eagerClient = all(
  when(
    "grpc_service.envoy_grpc",
    messages(
      "grpc_service.initial_metadata.*",
      strings("key", changeableHeader, notBuilt),
      strings("value", format, freeOfCel, notBuilt),
    ),
  ),
  when("grpc_service.google_grpc", strings("grpc_service.initial_metadata.*.value", freeOfCel)),
);

const tracerClient = all(
  inEnvoy({ before: "1.40" }, eagerClient),
  // Later versions load a tracer whose metadata is malformed.
  inEnvoy({ since: "1.40" }, strings("grpc_service.initial_metadata.*.value", freeOfCel)),
);

const openTelemetryLog = all(
  eagerClient,
  exactlyOne("grpc_service", "http_service", "common_config.grpc_service"),
  withFormatters((check) =>
    all(
      messages(
        "body",
        when((body) => Object.keys(body).length > 0, telemetryValue(check)),
      ),
      messages("attributes.values.*", atLeastOne("value"), messages("value", telemetryValue(check))),
    ),
  ),
);

const zipkin = unless(
  "collector_service",
  atLeastOne("collector_cluster"),
  atLeastOne("collector_endpoint"),
  strings("collector_cluster", existingCluster),
);

const xray = messages(
  "daemon_endpoint",
  resolvable,
  must((socket) => socket.protocol === "UDP", "the X-Ray daemon is reached over UDP", "set protocol to UDP"),
);

/** Access loggers and tracers. */
export const loggingRules: Rules = {
  "envoy.extensions.tracers.opentelemetry.samplers.v3.CELSamplerConfig": opaque("a sampler's CEL expression"),
  ...inPackage("envoy.extensions.access_loggers", {
    "file.v3.FileAccessLog": all(
      strings("path", logFile),
      strings("format", format),
      jsonFormats("json_format|typed_json_format"),
    ),
    "filters.cel.v3.ExpressionFilter": (filter, context) =>
      all(atLeastOne("expression"), strings("expression", celExpression("cel_config" in filter)))(filter, context),
    "filters.process_ratelimit.v3.ProcessRateLimitFilter": all(
      atLeastOne("dynamic_config"),
      messages("dynamic_config", unmodelled("a token bucket that comes over xDS")),
      messages(
        "dynamic_config.config_source.ads",
        fault(
          "PW255",
          "Envoy Gateway serves no token bucket, and the listener warms until it has one",
          "use another source",
        ),
      ),
    ),
    "fluentd.v3.FluentdAccessLogConfig": all(strings("cluster", staticCluster), jsonFormats("record")),
    "grpc.v3.CommonGrpcAccessLogConfig": all(currentTransport, eagerClient),
    "open_telemetry.v3.OpenTelemetryAccessLogConfig": openTelemetryLog,
    "stats.v3.Config": opaque("the stats logger"),
  }),
  ...inPackage("envoy.config.trace.v3", {
    DatadogConfig: strings("collector_cluster", existingCluster),
    OpenTelemetryConfig: all(
      tracerClient,
      atMostOne("grpc_service", "http_service", "exporter"),
      // OpenTelemetry::Driver in source/extensions/tracers/opentelemetry/opentelemetry_tracer_impl.cc.
      inEnvoy({ since: "1.40" }, atLeastOne("grpc_service", "http_service", "exporter")),
    ),
    SkyWalkingConfig: tracerClient,
    XRayConfig: all(atLeastOne("daemon_endpoint"), xray),
    ZipkinConfig: zipkin,
  }),
};
