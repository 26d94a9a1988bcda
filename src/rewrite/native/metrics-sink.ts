import type { Finding } from "../../checks/finding.js";
import type { KubeObject } from "../../kube/object.js";
import { durationFromUnits } from "../../xds/duration.js";
import { objectAt, objectsAt, stringAt, valueAt, type Json, type JsonObject } from "../../xds/json.js";
import { compact } from "../entries.js";
import { named } from "../pointer.js";

/** The cluster fields that stand for the commonest `backendSettings`. */
function clusterFields(settings: JsonObject): JsonObject {
  const duration = (...path: string[]): string | undefined => durationFromUnits(stringAt(settings, ...path) ?? "");
  const seconds = (key: string): number | undefined => parseInt(duration("tcpKeepalive", key) ?? "") || undefined;
  const breaker = (key: string): Json | undefined => valueAt(settings, "circuitBreaker", key);
  const keepalive = compact({
    keepalive_probes: valueAt(settings, "tcpKeepalive", "probes"),
    keepalive_time: seconds("idleTime"),
    keepalive_interval: seconds("interval"),
  });
  const thresholds = compact({
    max_connections: breaker("maxConnections"),
    max_pending_requests: breaker("maxPendingRequests"),
    max_requests: breaker("maxParallelRequests"),
    max_retries: breaker("maxParallelRetries"),
  });
  return compact({
    upstream_connection_options: settings.tcpKeepalive && { tcp_keepalive: keepalive },
    connect_timeout: duration("timeout", "tcp", "connectTimeout"),
    circuit_breakers: settings.circuitBreaker && { thresholds: [thresholds] },
  });
}

const sinkCluster = (index: number): string => `otel_metric_sink_${index}`;

function bootstrapFix(settings: JsonObject, index: number): string {
  const jsonPath = `$.static_resources.clusters${named(sinkCluster(index))}`;
  const known = Object.entries(clusterFields(settings));
  const changes: [string, Json][] = known.length > 0 ? known : [["CLUSTER_FIELD", "VALUE"]];
  const jsonPatches = changes.map(([field, value]) => ({ op: "add", jsonPath, path: `/${field}`, value }));
  return `patch its cluster in spec.bootstrap instead: ${JSON.stringify({ type: "JSONPatch", jsonPatches })}`;
}

/** Envoy Gateway's processMetrics (internal/gatewayapi/listener.go) drops them. */
export const discardedSinkSettings = (proxy: KubeObject): Finding[] =>
  objectsAt(proxy, "spec", "telemetry", "metrics", "sinks").flatMap((sink, index): Finding[] => {
    const settings = objectAt(sink, "openTelemetry", "backendSettings");
    // Whoever names the cluster in the bootstrap has taken the advice.
    if (!settings || JSON.stringify(valueAt(proxy, "spec", "bootstrap") ?? "").includes(sinkCluster(index))) return [];
    const place = `spec.telemetry.metrics.sinks[${index}].openTelemetry.backendSettings`;
    const cause = "Envoy Gateway discards backendSettings on a metrics sink";
    return [{ code: "PW741", place, cause, fix: bootstrapFix(settings, index) }];
  });
