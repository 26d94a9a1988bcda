import { listAt, numberAt, objectAt, stringAt, type JsonObject } from "../../lib/json.js";
import { all, distinct, fault, messages, must, strings, unless, unmodelled, values, when } from "../compose.js";
import { extensionType } from "../lookup.js";
import type { Rule, Rules } from "../rule.js";
import { headersToRemove } from "../rules/common.js";
import { logFile } from "../values/data-source.js";
import { milliseconds, millisecondsAt } from "../values/duration.js";
import { inEnvoy } from "../versions.js";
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
  must(
    (check) => !(check.use_alpn_protocol === true && check.codec_client_type === "HTTP3"),
    "Envoy does not take use_alpn_protocol with the codec HTTP3",
    "remove one of them",
    "PW215",
  ),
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

const fitsCluster =
  (cluster: JsonObject): Rule =>
  (check, context) => {
    const refuse = (cause: string, fix: string): void => context.report("PW254", [], cause, fix);
    const http = objectAt(check, "http_health_check");
    if (http?.codec_client_type === "HTTP3" && !isQuic(cluster.transport_socket, context))
      refuse("an HTTP/3 health check crashes Envoy unless the transport socket is QUIC", "change codec_client_type");
    if (extensionType(check.custom_health_check).startsWith("envoy.config.core.v3.HealthCheck."))
      unmodelled("a built-in checker chosen as a custom one")(check, context);
    if (check.grpc_health_check && !speaksHttp2(cluster, context))
      refuse(
        "a gRPC health check needs HTTP/2, which the cluster does not speak",
        "set explicit_http_config.http2_protocol_options in the cluster's HttpProtocolOptions",
      );
  };

/** ClusterFactoryImplBase::create in source/common/upstream/cluster_factory_impl.cc. */
const severalChecks: Rule = all(
  inEnvoy(
    { before: "1.40" },
    values("health_checks", fault("PW217", "a cluster has more than one health check", "keep one")),
  ),
  inEnvoy(
    { since: "1.40" },
    messages(
      "health_checks.*",
      unless("name", fault("PW216", "each of several health checks needs a name", "give it one")),
    ),
    distinct("health_checks.*.name"),
  ),
);

export const clusterHealth: Rule = (cluster, context) => {
  if (listAt(cluster, "health_checks").length > 1) severalChecks(cluster, context);
  messages("health_checks.*", fitsCluster(cluster))(cluster, context);
};

const outliers: Rule = must(
  (detection) =>
    (millisecondsAt(detection, "max_ejection_time") ?? Infinity) >=
    (millisecondsAt(detection, "base_ejection_time") ?? 30_000),
  "max_ejection_time is below base_ejection_time, which is 30s by default",
  "raise the one or lower the other",
);

/** As long as Envoy waits for a resource by default. */
const briefTimeout = must(
  (timeout: string) => milliseconds(timeout) <= 15_000,
  "the cluster stays warming until each host has answered its first check, or this timeout has passed",
  "check that every host answers, or use 15s or less",
  "PW831",
);

const briefJitter = must(
  (jitter: string) => milliseconds(jitter) <= 15_000,
  "the cluster stays warming until each host's first check, which may be put off this long",
  "use 15s or less",
  "PW831",
);

export const healthRules: Rules = {
  "envoy.config.core.v3.HealthCheck": all(
    strings("event_log_path", logFile),
    strings("timeout", briefTimeout),
    strings("initial_jitter", briefJitter),
  ),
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
