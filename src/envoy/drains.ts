import type { GatewayId } from "../kube/gateway-id.js";
import { equal, numberAt, objectAt, stringAt, valueAt, without, type JsonObject } from "../lib/json.js";
import type { Simulation } from "../patch/simulation.js";
import type { Build } from "../release/build.js";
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

/** An Envoy that lacks this field compares listeners without it. */
const asRead = (listener: JsonObject, { stock }: Build): JsonObject =>
  "stats_matcher" in listener && stock.absentMembers.has("envoy.config.listener.v3.Listener.stats_matcher")
    ? without(listener, "stats_matcher")
    : listener;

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
  { gateway, changes, schema, build }: Pick<Simulation, "gateway" | "changes" | "schema" | "build">,
  proxies: readonly LiveListeners[],
): Drain[] {
  return changes.flatMap(({ type, name, before, after }) => {
    if (type !== "Listener" || !before || (!after && isReadinessListener(name))) return [];
    const [old, now] = [asRead(before, build), after && asRead(after, build)];
    if (equal(old, now)) return [];
    const inPlace = now !== undefined && updatesInPlace(old, now, schema);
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
