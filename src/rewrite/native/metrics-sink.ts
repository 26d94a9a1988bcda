import type { Finding } from "../../findings/finding.js";
import type { KubeObject } from "../../kube/object.js";
import { objectAt, objectsAt, stringAt, valueAt, type Json, type JsonObject } from "../../lib/json.js";
import { durationFromUnits } from "../../xds/duration.js";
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

/**
 * Envoy Gateway first tries a bootstrap patch on a bootstrap with no sinks, and a JSONPath that matches nothing there
 * makes the whole EnvoyProxy invalid (internal/xds/bootstrap/validate.go). So a stand-in is added and removed again.
 */
function bootstrapFix(settings: JsonObject, name: string): string {
  const jsonPath = `$.static_resources.clusters${named(name)}`;
  const known = Object.entries(clusterFields(settings));
  const changes: [string, Json][] = known.length > 0 ? known : [["CLUSTER_FIELD", "VALUE"]];
  const jsonPatches = [
    { op: "add", path: "/static_resources/clusters/-", value: { name } },
    ...changes.map(([field, value]) => ({ op: "add", jsonPath, path: `/${field}`, value })),
    { op: "remove", path: "/static_resources/clusters/-1" },
  ];
  return `patch its cluster in spec.bootstrap instead: ${JSON.stringify({ type: "JSONPatch", jsonPatches })}`;
}

function addressOf(sink: JsonObject, { metadata }: KubeObject): string {
  const [ref] = objectsAt(sink, "backendRefs");
  const parts = ref
    ? [ref.kind ?? "Service", ref.namespace ?? metadata.namespace, ref.name, ref.port]
    : [sink.host, sink.port];
  return JSON.stringify(parts);
}

/** Envoy Gateway's processMetrics (internal/gatewayapi/listener.go) drops them, and makes one cluster for each address. */
export function discardedSinkSettings(proxy: KubeObject): Finding[] {
  const sinks = objectsAt(proxy, "spec", "telemetry", "metrics", "sinks").map((sink) =>
    objectAt(sink, "openTelemetry"),
  );
  const addresses = [...new Set(sinks.flatMap((sink) => (sink ? addressOf(sink, proxy) : [])))];
  const bootstrap = JSON.stringify(valueAt(proxy, "spec", "bootstrap") ?? "");
  return sinks.flatMap((sink, index): Finding[] => {
    const settings = objectAt(sink, "backendSettings");
    if (!sink || !settings) return [];
    const cluster = `otel_metric_sink_${addresses.indexOf(addressOf(sink, proxy))}`;
    // Whoever names the cluster in the bootstrap has taken the advice.
    if (bootstrap.includes(cluster)) return [];
    const place = `spec.telemetry.metrics.sinks[${index}].openTelemetry.backendSettings`;
    const cause = "Envoy Gateway discards backendSettings on a metrics sink";
    return [{ code: "PW741", place, cause, fix: bootstrapFix(settings, cluster) }];
  });
}
