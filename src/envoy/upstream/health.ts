import { listAt, numberAt, objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import { all, fault, messages, must, strings, unmodelled, when, within } from "../compose.js";
import { extensionType } from "../lookup.js";
import type { Rule, Rules } from "../rule.js";
import { headersToRemove } from "../rules/common.js";
import { millisecondsAt } from "../values/duration.js";
import { isQuic, speaksHttp2 } from "./protocols.js";

const hexPayload: Rule = strings(
  "text",
  must(
    (text) => /^([\da-f]{2})+$/i.test(text),
    "the payload is not in hex",
    'write its bytes in hex, as "50494e47" for PING',
  ),
);

function isStatusRange(range: JsonObject): boolean {
  const [start, end] = [numberAt(range, "start") ?? 0, numberAt(range, "end") ?? 0];
  return start >= 100 && start < end && end <= 600;
}

const httpCheck: Rule = all(
  headersToRemove,
  messages(
    "expected_statuses|retriable_statuses.*",
    must(isStatusRange, "the range of statuses is empty or not within 100 to 600", "note that end is exclusive"),
  ),
  when(
    "send",
    must(
      (check) => ["POST", "PUT", "PATCH", "OPTIONS"].includes(stringAt(check, "method") ?? ""),
      "the check sends a body with a method that takes none",
      "use POST, PUT, PATCH or OPTIONS, or remove send",
      "PW215",
    ),
  ),
);

const logFile = fault(
  "PW830",
  "Envoy refuses this unless it can write the event log",
  "check that the proxy's pod can write there",
);

export const clusterHealth: Rule = (cluster, context) => {
  if (listAt(cluster, "health_checks").length > 1)
    context.report("PW217", ["health_checks"], "a cluster has more than one health check", "keep one");
  const [check] = objectsAt(cluster, "health_checks");
  if (
    stringAt(check, "http_health_check", "codec_client_type") === "HTTP3" &&
    !isQuic(cluster.transport_socket, context)
  ) {
    const cause = "an HTTP/3 health check crashes Envoy unless the transport socket is QUIC";
    context.report("PW254", ["health_checks", 0], cause, "change codec_client_type");
  }
  if (extensionType(check?.custom_health_check).startsWith("envoy.config.core.v3.HealthCheck."))
    unmodelled("a built-in checker chosen as a custom one")(check, within(context, "health_checks", 0));
  if (check?.grpc_health_check && !speaksHttp2(cluster, context)) {
    const fix = "set explicit_http_config.http2_protocol_options in the cluster's HttpProtocolOptions";
    context.report(
      "PW254",
      ["health_checks", 0],
      "a gRPC health check needs HTTP/2, which the cluster does not speak",
      fix,
    );
  }
};

const outliers: Rule = must(
  (detection) =>
    (millisecondsAt(detection, "max_ejection_time") ?? Infinity) >=
    (millisecondsAt(detection, "base_ejection_time") ?? 30_000),
  "max_ejection_time is below base_ejection_time, which is 30s by default",
  "raise the one or lower the other",
);

export const healthRules: Rules = {
  "envoy.config.core.v3.HealthCheck": strings("event_log_path", logFile),
  "envoy.config.core.v3.HealthCheck.Payload": hexPayload,
  "envoy.config.core.v3.HealthCheck.HttpHealthCheck": httpCheck,
  "envoy.extensions.health_checkers.thrift.v3.Thrift": all(
    must(
      ({ transport, protocol }) => transport !== undefined && protocol !== undefined && protocol !== "TWITTER",
      "a Thrift health check needs a fixed transport, and a fixed protocol other than TWITTER",
      "set transport and protocol",
    ),
    when(
      ({ transport, protocol }) => transport === "HEADER" && protocol === "LAX_BINARY",
      fault("PW862", "once a check is sent, the HEADER transport refuses LAX_BINARY", "use BINARY or COMPACT"),
    ),
  ),
  "envoy.extensions.health_checkers.redis.v3.Redis": fault(
    "PW862",
    "a Redis health check has been seen to crash Envoy, on a cluster whose hosts are not Redis servers",
    "try the patch on a test proxy first",
  ),
  "envoy.config.cluster.v3.OutlierDetection": outliers,
  "envoy.extensions.health_check.event_sinks.file.v3.HealthCheckEventFileSink": strings("event_log_path", logFile),
};
