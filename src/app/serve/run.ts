import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { destination, pino, stdTimeFunctions, type Logger } from "pino";
import { collectDefaultMetrics, Registry } from "prom-client";
import { accessReviewer } from "../../adapters/cluster/access.js";
import type { Cluster } from "../../adapters/cluster/index.js";
import { twinLogReader } from "../../adapters/cluster/twin-pod.js";
import { startAudit } from "../../features/audit/index.js";
import { admit } from "../../features/upkeep/admit.js";
import { subjectOf, type KubeObject } from "../../kube/object.js";
import { mutate } from "../../review/mutate.js";
import type { World } from "../../review/ports.js";
import { review } from "../../review/review.js";
import { createApp } from "../../server/app.js";
import { defaultLimits } from "../../server/limits.js";
import { listen } from "../../server/listen.js";
import { Readings } from "../../server/readings.js";
import { Scheduler } from "../../server/scheduler.js";
import { inTurns } from "../../server/turns.js";
import { openSources, type Sources } from "../sources.js";
import { watchEnvoyPod } from "./envoy-pod.js";
import { GiveWay, hasTwin, peersBehind } from "./give-way.js";
import { exposeHealth } from "./health.js";
import { answerPatchReview } from "./patch-review.js";
import type { ServeFlags } from "./settings.js";
import { openCertificates, openPathTokens, readClientCa } from "./tls.js";
import { watchTwinSkew, type TwinSkew } from "./twin-skew.js";

/** A replica waits this long for its twin's first answer. After that, unverified answers are better than none. */
const twinTimeoutMs = 60_000;

/** As the chart names the replicas' Service and their account. */
const serviceName = "patchwarden";

/** Lines are written in batches. A log that nobody reads must not stall reviews, so they are dropped once 16 MiB are waiting. */
const loggerAt = (level: string): Logger =>
  pino(
    { level, timestamp: stdTimeFunctions.isoTime, formatters: { level: (label) => ({ level: label }) } },
    destination({ sync: false, minLength: 8192, periodicFlush: 50, maxLength: 16 * 1024 * 1024 }),
  );

const defaultHost = (): string | undefined => (process.env.KUBERNETES_SERVICE_HOST ? undefined : "127.0.0.1");

/** A second signal finds no listener, and ends the process at once. */
async function stopSignal(): Promise<void> {
  const heard = new AbortController();
  await Promise.race(["SIGTERM", "SIGINT"].map((name) => once(process, name, { signal: heard.signal })));
  heard.abort();
}

/** A new pod starts with the chart's twin, which may have to change to the controller's release first. */
function twinStarting({ twin }: Sources, skew: TwinSkew | undefined): () => boolean {
  const givesUpAt = Date.now() + twinTimeoutMs;
  let starting = twin !== undefined;
  return () => (starting &&= (!twin?.health().ready || !!skew?.following()) && Date.now() < givesUpAt);
}

const isUnreferencedConfigMap = (object: KubeObject, cluster: Cluster): boolean =>
  object.kind === "ConfigMap" && !cluster.isReferenced(object);

/** Serves until SIGTERM or SIGINT. */
export async function serve(flags: ServeFlags): Promise<void> {
  const log = loggerAt(flags.logLevel);
  const clientCa = await readClientCa(flags);
  const opened: { close(): unknown }[] = [];
  try {
    const historyNamespace = flags.audit ? flags.namespace : undefined;
    const twinLog = ({ api }: Cluster) =>
      flags.twinPod ? twinLogReader(api, flags.namespace, flags.twinPod) : undefined;
    const sources = await openSources(flags, { log, serving: true, historyNamespace, twinLog });
    opened.push(sources);
    const envoy = flags.envoyPod === undefined ? undefined : watchEnvoyPod(flags.envoyPod, sources, flags, log);
    if (envoy) opened.push(envoy);
    const { cluster, twin } = sources;
    const certificates = await openCertificates(flags, cluster, log);
    opened.push(certificates);
    const tokens = openPathTokens(flags, cluster, log);
    if (tokens) opened.push(tokens);
    const skew = cluster && twin && watchTwinSkew(cluster, twin, flags, log);
    if (skew) opened.push(skew);

    const [registry, scheduler, starting] = [new Registry(), new Scheduler(defaultLimits), twinStarting(sources, skew)];
    const twinReady = (): boolean => twin?.health().ready ?? false;
    const peers = cluster && twin && peersBehind(cluster.api, flags.namespace, serviceName);
    const giveWay = peers && new GiveWay({ twinReady, peers, hasTwin, log });
    if (giveWay) opened.push(giveWay);
    let stopping = false;
    const notReady = (): string | undefined => {
      if (stopping) return "shutting down";
      if (starting()) return "the twin is starting";
      return giveWay?.active ? "the twin is down, and another replica has one" : undefined;
    };
    const writing = {
      ownAccount: `system:serviceaccount:${flags.namespace}:${serviceName}`,
      supply: flags.supply && cluster !== undefined,
      followRenames: flags.followRenames && cluster !== undefined,
      suspend: flags.suspend && !flags.warnOnly && cluster !== undefined,
    };
    const mayDo = cluster && accessReviewer(cluster.api);
    const world = (...args: Parameters<Sources["world"]>): World => {
      const known = sources.world(...args);
      return { ...known, mayDo, envoy: envoy?.envoy, options: { ...known.options, ...writing } };
    };
    const app = createApp({
      validate(request, signal, waitUntil) {
        const known = inTurns(world(waitUntil), request, scheduler);
        return cluster ? admit(request, known, cluster.api, signal) : review(request, known, signal);
      },
      mutate: (request, signal) => mutate(request, inTurns(world(), request, scheduler), signal),
      answerReview:
        mayDo &&
        ((request, signal) =>
          answerPatchReview(request, {
            world: inTurns(world(), request, scheduler),
            release: sources.release(),
            mayDo,
            signal,
          })),
      admitted: (change) => sources.admitted(change),
      notReady,
      twinReady,
      isStale: () => cluster?.staleness() !== undefined,
      notice: () => skew?.warning(),
      twinStuck: () => twin?.health().stuck ?? false,
      warnOnly: flags.warnOnly,
      clientNames: clientCa === undefined ? undefined : (flags.clientName ?? []),
      tokens,
      isUnrelated: (change) => cluster !== undefined && isUnreferencedConfigMap(subjectOf(change), cluster),
      scheduler,
      registry,
      log,
    });
    const listener = await listen(app, {
      host: flags.host ?? defaultHost(),
      port: flags.port,
      certificates,
      clientCa,
      log,
    });
    opened.push(listener);
    const stop = stopSignal();
    collectDefaultMetrics({ register: registry });
    const readings = new Readings(registry);
    exposeHealth(readings, { certificates, cluster, twin, skew, envoy, tokens });
    if (flags.audit) {
      const { namespace, auditInterval: intervalSeconds, historyKeep } = flags;
      const abstains = (): boolean => giveWay?.active ?? false;
      opened.push(
        startAudit({
          sources: { ...sources, world },
          log,
          readings,
          namespace,
          intervalSeconds,
          historyKeep,
          abstains,
        }),
      );
    }
    log.info({ address: listener.address.address, port: listener.address.port, warnOnly: flags.warnOnly }, "serving");

    await stop;
    log.info("shutting down");
    stopping = true;
    listener.drain();
    await sleep(flags.shutdownDelay * 1000);
  } finally {
    for (const part of opened.reverse()) await part.close();
  }
}
