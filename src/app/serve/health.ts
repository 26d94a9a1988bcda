import type { Cluster } from "../../adapters/cluster/index.js";
import type { Twin } from "../../adapters/twin/index.js";
import type { Certificates } from "../../server/certificates/source.js";
import type { PathTokens } from "../../server/path-tokens.js";
import type { Readings } from "../../server/readings.js";
import type { EnvoyPod } from "./envoy-pod.js";
import type { TwinSkew } from "./twin-skew.js";

export interface Parts {
  readonly certificates: Certificates;
  readonly cluster?: Cluster;
  readonly twin?: Twin;
  readonly skew?: TwinSkew;
  readonly envoy?: EnvoyPod;
  readonly tokens?: PathTokens;
}

const seconds = (ms: number | undefined): number | undefined => ms && ms / 1000;

function exposeCluster(readings: Readings, cluster: Cluster): void {
  readings.gauge("cache_age_seconds", "Since the API server last confirmed every kind.", () => cluster.ageSeconds());
}

function exposeTwin(readings: Readings, twin: Twin): void {
  const read = (figure: keyof ReturnType<Twin["health"]>) => () => Number(twin.health()[figure] ?? 0);
  readings.gauge("twin_ready", "1 while the twin translates.", read("ready"));
  readings.gauge("twin_queued", "Questions that wait for the twin.", read("queued"));
  readings.gauge("twin_stale_bases", "Gateways whose base is being translated again.", read("staleBases"));
  readings.gauge("twin_last_translation_seconds", "What the last translation took.", read("lastTranslationSeconds"));
  readings.counter("twin_restarts_total", "Restarts of the twin.", read("restarts"));
  readings.counter("twin_rounds_total", "Rounds of translation.", read("rounds"));
  readings.counter("twin_failed_rounds_total", "Rounds that gave no answer.", read("failedRounds"));
  readings.counter("twin_shared_rounds_total", "Rounds that answered several reviews.", read("sharedRounds"));
}

function exposeEnvoy(readings: Readings, envoy: EnvoyPod): void {
  readings.gauge("envoy_ready", "1 while the Envoy pod answers.", () => envoy.isReady());
  readings.gauge("envoy_version_skew", "1 while the Envoy pod is not most proxies' version.", () => envoy.isSkewed());
}

/** A part that is not running has no series, so that no alert about it fires. */
export function exposeHealth(readings: Readings, { certificates, cluster, twin, skew, envoy, tokens }: Parts): void {
  const expiry = () => seconds(certificates.current().expires);
  readings.gauge("certificate_expiry_timestamp_seconds", "When the serving certificate expires.", expiry);
  if (tokens) readings.gauge("webhooks_registered", "1 while both configurations exist.", () => tokens.registered);
  if (cluster) exposeCluster(readings, cluster);
  if (twin) exposeTwin(readings, twin);
  if (envoy) exposeEnvoy(readings, envoy);
  if (skew)
    readings.gauge("twin_version_skew", "1 while the twin is not the controller's release.", () => !!skew.warning());
}
