import { memoised } from "../lib/memo.js";
import type { Proxy } from "./proxy.js";
import type { ResourceType } from "./resource.js";

/** Of one xDS subscription since the proxy started. All listeners share one, and so do all clusters. */
export interface Counters {
  readonly updateSuccess?: number;
  readonly updateRejected?: number;
}

type Stats = ReadonlyMap<string, number>;

/** A route table has counters under each connection manager that uses it, which are summed. */
const indexOf = memoised((stats: Stats): ReadonlyMap<string, number> => {
  const index = new Map<string, number>();
  for (const [stat, value] of stats) {
    if (!stat.endsWith(".update_success") && !stat.endsWith(".update_rejected")) continue;
    const key = stat.replace(/^http\..*?\.rds\./, "rds.");
    index.set(key, (index.get(key) ?? 0) + value);
  }
  return index;
});

const scopes: Record<ResourceType, (name: string) => string> = {
  Listener: () => "listener_manager.lds",
  Cluster: () => "cluster_manager.cds",
  RouteConfiguration: (name) => `rds.${name}`,
  ClusterLoadAssignment: (name) => `cluster.${name}`,
  Secret: (name) => `sds.${name}`,
};

export function countersOf({ stats }: Proxy, type: ResourceType, name: string): Counters {
  if (!stats) return {};
  // As Envoy's sanitizeStatsName does.
  const scope = scopes[type](name.replace(/:\/{0,2}/g, "_"));
  const index = indexOf(stats);
  return { updateSuccess: index.get(`${scope}.update_success`), updateRejected: index.get(`${scope}.update_rejected`) };
}

/** A dump names refused listeners only, and only until the next listener update. For the rest, this is the only sign. */
export const hasRejected = (proxy: Proxy, type: ResourceType, name: string): boolean =>
  (countersOf(proxy, type, name).updateRejected ?? 0) > 0;

/** True also where the proxy's stats were read and the counter is filtered away. */
export const mayHaveRejected = (proxy: Proxy, type: ResourceType, name: string): boolean =>
  proxy.stats !== undefined && countersOf(proxy, type, name).updateRejected !== 0;

export const countsDrains = ({ stats }: Pick<Proxy, "stats">): boolean =>
  ["listeners", "filter_chains"].every((what) => stats?.has(`listener_manager.total_${what}_draining`));

/** Old filter chains, and every draining listener but the newest of each name, are counted and never dumped. */
export function hiddenDrains({ stats, dump }: Proxy): number {
  const dumped = [...dump.listeners.values()].filter(({ draining }) => draining).length;
  const listeners = stats?.get("listener_manager.total_listeners_draining") ?? 0;
  return Math.max(0, listeners - dumped) + (stats?.get("listener_manager.total_filter_chains_draining") ?? 0);
}
