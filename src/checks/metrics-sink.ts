import { objectAlone } from "../findings/premises.js";
import type { KubeObject } from "../kube/object.js";
import { isKind, itemsOf, type SpecOf } from "../kube/types.js";
import { defineCodes } from "../lib/code.js";
import { stringAt, type Json, type JsonObject } from "../lib/json.js";
import { compact } from "../rewrite/entries.js";
import { named } from "../rewrite/pointer.js";
import { durationFromUnits } from "../xds/duration.js";
import type { Check, Report } from "./check.js";

const codes = defineCodes({
  PW741: {
    severity: "warning",
    category: "advice",
    title: "metrics sink settings are discarded",
    detail:
      "Envoy Gateway accepts backendSettings on an OpenTelemetry metrics sink and does not use them. The sink's cluster is in the bootstrap, which only the EnvoyProxy's bootstrap field can change.",
  },
});

type Metrics = NonNullable<NonNullable<SpecOf<"EnvoyProxy">["telemetry"]>["metrics"]>;
type Sink = NonNullable<NonNullable<Metrics["sinks"]>[number]["openTelemetry"]>;
type BackendSettings = NonNullable<Sink["backendSettings"]>;

const duration = (text: string | undefined): string | undefined => durationFromUnits(stringAt(text) ?? "");

const seconds = (text: string | undefined): number | undefined => parseInt(duration(text) ?? "") || undefined;

/** The cluster fields that stand for the commonest `backendSettings`. */
function clusterFields({ tcpKeepalive, circuitBreaker, timeout }: BackendSettings): JsonObject {
  const keepalive = compact({
    keepalive_probes: tcpKeepalive?.probes,
    keepalive_time: seconds(tcpKeepalive?.idleTime),
    keepalive_interval: seconds(tcpKeepalive?.interval),
  });
  const thresholds = compact({
    max_connections: circuitBreaker?.maxConnections,
    max_pending_requests: circuitBreaker?.maxPendingRequests,
    max_requests: circuitBreaker?.maxParallelRequests,
    max_retries: circuitBreaker?.maxParallelRetries,
  });
  return compact({
    upstream_connection_options: tcpKeepalive && { tcp_keepalive: keepalive },
    connect_timeout: duration(timeout?.tcp?.connectTimeout),
    circuit_breakers: circuitBreaker && { thresholds: [thresholds] },
  });
}

/**
 * Envoy Gateway first tries a bootstrap patch on a bootstrap with no sinks, and a JSONPath that matches nothing there
 * makes the whole EnvoyProxy invalid (internal/xds/bootstrap/validate.go). So a stand-in is added and removed again.
 */
function bootstrapFix(settings: BackendSettings, name: string): string {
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

function addressOf(sink: Sink, { metadata }: KubeObject): string {
  const [ref] = itemsOf(sink.backendRefs);
  const parts = ref
    ? [ref.kind ?? "Service", ref.namespace ?? metadata.namespace, ref.name, ref.port]
    : [sink.host, sink.port];
  return JSON.stringify(parts);
}

/** Envoy Gateway's processMetrics (internal/gatewayapi/listener.go) drops them, and makes one cluster for each address. */
function discardedSinkSettings(proxy: KubeObject): Report[] {
  if (!isKind(proxy, "EnvoyProxy")) return [];
  const sinks = itemsOf(proxy.spec?.telemetry?.metrics?.sinks).map((sink) => sink.openTelemetry);
  const addresses = [...new Set(sinks.flatMap((sink) => (sink ? addressOf(sink, proxy) : [])))];
  const bootstrap = JSON.stringify(proxy.spec?.bootstrap ?? "");
  return sinks.flatMap((sink, index): Report[] => {
    const settings = sink?.backendSettings;
    if (!sink || !settings) return [];
    const cluster = `otel_metric_sink_${addresses.indexOf(addressOf(sink, proxy))}`;
    // Whoever names the cluster in the bootstrap has taken the advice.
    if (bootstrap.includes(cluster)) return [];
    const place = `spec.telemetry.metrics.sinks[${index}].openTelemetry.backendSettings`;
    const cause = "Envoy Gateway discards backendSettings on a metrics sink";
    return [{ code: codes.PW741, place, cause, fix: bootstrapFix(settings, cluster) }];
  });
}

export const metricsSinkCheck: Check = {
  codes,
  restsOn: objectAlone,
  object: ({ change: { after } }) => (after ? discardedSinkSettings(after) : []),
};
