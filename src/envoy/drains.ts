import type { GatewayId } from "../kube/gateway-id.js";
import { equal, numberAt, objectAt, stringAt, valueAt, type JsonObject } from "../lib/json.js";
import type { Simulation } from "../patch/simulation.js";
import { chainsOf } from "../traffic/walk.js";
import type { ListenerStates } from "../xds/dump.js";
import { equivalent } from "../xds/equivalent.js";
import { isReadinessListener } from "../xds/names.js";
import type { Schema } from "../xds/schema.js";

export interface Drain {
  readonly gateway: GatewayId;
  readonly listener: string;
  readonly scope: "listener" | "filter-chains";
  readonly chains: readonly string[];
  /** Open on the whole listener, over all proxies; null without their stats. */
  readonly connections: number | null;
}

/** What a drain needs to know of one running proxy. */
export interface LiveListeners {
  readonly dump: { readonly listeners: ReadonlyMap<string, ListenerStates> };
  readonly stats?: ReadonlyMap<string, number>;
  readonly drainSeconds?: number;
}

const chainNodes = (listener: JsonObject | undefined): JsonObject[] => chainsOf(listener).map(({ node }) => node);

/** ListenerImpl::supportUpdateFilterChain: only the chains may differ, and `filter_chains` must not be empty. */
function updatesInPlace(before: JsonObject, after: JsonObject, schema: Schema): boolean {
  const outside = ({
    filter_chains: _chains,
    default_filter_chain: _fallback,
    filter_chain_matcher: _matcher,
    // Newer than the Envoy that this release deploys, which compares no unknown field.
    stats_matcher: _stats,
    ...rest
  }: JsonObject): JsonObject => rest;
  const proxyProtocol = (listener: JsonObject): boolean =>
    valueAt(listener, "filter_chains", 0, "use_proxy_proto") === true;
  return (
    "filter_chains" in after &&
    proxyProtocol(before) === proxyProtocol(after) &&
    equivalent(outside(before), outside(after), schema.resource("Listener"), schema)
  );
}

/** Envoy then sees no update at all. */
const differsOnlyInUnknowns = (before: JsonObject, after: JsonObject): boolean =>
  before.stats_matcher !== after.stats_matcher &&
  equal({ ...before, stats_matcher: null }, { ...after, stats_matcher: null });

function connectionsOn(listener: JsonObject, proxies: readonly LiveListeners[]): number | null {
  const socket = objectAt(listener, "address", "socket_address");
  const host = stringAt(socket, "address") ?? "";
  const prefix =
    stringAt(listener, "stat_prefix") ?? `${host.includes(":") ? `[${host}]` : host}_${numberAt(socket, "port_value")}`;
  const gauge = `listener.${prefix.replaceAll(":", "_")}.downstream_cx_active`;
  const name = stringAt(listener, "name") ?? "";
  // A proxy that serves the listener and lacks the gauge has had it filtered away.
  const counts = proxies.flatMap(({ stats, dump }) =>
    stats ? [stats.get(gauge) ?? (dump.listeners.get(name)?.active ? NaN : 0)] : [],
  );
  const total = counts.reduce((sum, count) => sum + count, 0);
  return counts.length === 0 || Number.isNaN(total) ? null : total;
}

export function drainsOf(
  { gateway, changes, schema }: Pick<Simulation, "gateway" | "changes" | "schema">,
  proxies: readonly LiveListeners[],
): Drain[] {
  return changes.flatMap(({ type, name, before, after }) => {
    if (type !== "Listener" || !before || (!after && isReadinessListener(name))) return [];
    if (after && differsOnlyInUnknowns(before, after)) return [];
    const inPlace = after !== undefined && updatesInPlace(before, after, schema);
    const kept = new Set(inPlace ? chainNodes(after) : []);
    const drained = chainNodes(before).filter(
      (chain) => !kept.has(chain) && ![...kept].some((other) => other.name === chain.name && equal(chain, other)),
    );
    if (inPlace && drained.length === 0) return [];
    const chains = drained.map((chain) => stringAt(chain, "name") ?? "");
    return [
      {
        gateway,
        listener: name,
        scope: inPlace ? "filter-chains" : "listener",
        chains,
        connections: connectionsOn(before, proxies),
      },
    ];
  });
}
