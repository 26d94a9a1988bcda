import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import type { Logger } from "pino";
import type { Cluster } from "../../adapters/cluster/index.js";
import { defaultLeaseTiming, Election } from "../../adapters/cluster/lease.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { subjectOf, type Change } from "../../kube/object.js";
import { altersTranslation } from "../../kube/reach.js";
import type { WatchedStore } from "../../kube/store.js";
import { sleep } from "../../lib/deadline.js";
import { policyKind } from "../../patch/policy.js";
import type { World } from "../../review/ports.js";
import { proxiesMayLag } from "../../review/recent-changes.js";
import type { Proxies } from "../../xds/proxy.js";
import type { History } from "../history/index.js";
import { Auditor } from "./auditor.js";
import { registerMetrics, type Progress, type Readings } from "./metrics.js";

export interface AuditSources {
  world(): World;
  gateways(): GatewayId[];
  freshProxies(gateway: GatewayId, signal: AbortSignal): Promise<Proxies>;
  readonly objects: WatchedStore;
  /** Without one there is no Lease to win, and nowhere to write reports. */
  readonly cluster?: Pick<Cluster, "api" | "objects">;
  readonly history?: History;
}

export interface AuditOptions {
  readonly sources: AuditSources;
  readonly log: Pick<Logger, "info" | "warn">;
  readonly readings: Readings;
  /** Where the Lease is. */
  readonly namespace: string;
  readonly intervalSeconds: number;
  readonly historyKeep: number;
  /** True while another replica would audit better. */
  readonly abstains?: () => boolean;
}

export interface Audit {
  /** Ends the pass that is under way, and frees the Lease. */
  close(): Promise<void>;
}

/** The shortest pause between passes, in which a burst of changes gathers. */
const gatherMilliseconds = 1000;

/** A policy's status counts too: it says that Envoy Gateway has sent the patch. */
const matters = (change: Change): boolean => subjectOf(change).kind === policyKind || altersTranslation(change);

async function lead(options: AuditOptions, progress: Progress, signal: AbortSignal): Promise<void> {
  const { sources, log, historyKeep } = options;
  const interval = options.intervalSeconds * 1000;
  // The sources' own store also holds what was admitted and may never be stored.
  const objects = sources.cluster?.objects ?? sources.objects;
  let changed = new AbortController();
  const auditor = new Auditor(
    {
      world: () => ({ ...sources.world(), objects }),
      gateways: () => sources.gateways(),
      freshProxies: (gateway, signal) => sources.freshProxies(gateway, signal),
      api: sources.cluster?.api,
      writer: sources.cluster?.api,
      wake: () => changed.abort(),
      history: sources.history,
      historyKeep,
      log,
    },
    signal,
  );
  const unsubscribe = objects.subscribe((change) => {
    auditor.observe(change);
    if (matters(change)) changed.abort();
  });
  signal.addEventListener("abort", () => changed.abort());
  progress.leading = true;
  while (!signal.aborted) {
    changed = new AbortController();
    const began = performance.now();
    const world = sources.world();
    const early = sources.gateways().some((gateway) => proxiesMayLag(gateway, world));
    const { tallies, errors } = await auditor.pass();
    if (signal.aborted) break;
    Object.assign(progress, {
      tallies,
      passes: progress.passes + 1,
      errors: progress.errors + errors,
      passedAt: Date.now(),
    });
    // In a cluster that never stops changing, reviews still get most of the process.
    const pause = Math.min(interval, Math.max(gatherMilliseconds, 3 * (performance.now() - began)));
    await sleep(pause, signal);
    if (!early) await sleep(interval - pause, changed.signal);
  }
  unsubscribe();
  Object.assign(progress, { leading: false, tallies: new Map() });
}

/** Judges the stored objects in the background, on the one replica that holds the Lease. */
export function startAudit(options: AuditOptions): Audit {
  const { sources, namespace, log } = options;
  const progress: Progress = { leading: false, passes: 0, errors: 0, tallies: new Map() };
  registerMetrics(options.readings, progress);
  if (sources.cluster) {
    return new Election({
      api: sources.cluster.api,
      namespace,
      name: "patchwarden-audit",
      identity: `${hostname()}_${randomUUID()}`,
      timing: defaultLeaseTiming,
      log,
      abstains: options.abstains,
      lead: (signal) => lead(options, progress, signal),
    });
  }
  const stop = new AbortController();
  const work = lead(options, progress, stop.signal);
  return {
    close() {
      stop.abort();
      return work;
    },
  };
}
