import { locationOf, submittedSteps } from "../findings/blame.js";
import type { Finding } from "../findings/finding.js";
import type { Redactor } from "../findings/redactor.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { equal, numberAt, objectAt, objectsAt, stringAt, valueAt, type JsonObject } from "../lib/json.js";
import { counted, listed, quoted } from "../lib/text.js";
import { lackIn } from "../patch/effects.js";
import { isApplied } from "../patch/replay.js";
import type { Simulation } from "../patch/simulation.js";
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

const chainsOf = (listener: JsonObject | undefined): JsonObject[] => {
  const fallback = objectAt(listener, "default_filter_chain");
  return [...objectsAt(listener, "filter_chains"), ...(fallback ? [fallback] : [])];
};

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
  const counts = proxies.flatMap(({ stats }) =>
    stats ? (stats.get(`listener.${prefix.replaceAll(":", "_")}.downstream_cx_active`) ?? 0) : [],
  );
  return counts.length > 0 ? counts.reduce((sum, count) => sum + count) : null;
}

export function drainsOf({ gateway, changes, schema }: Simulation, proxies: readonly LiveListeners[]): Drain[] {
  return changes.flatMap(({ type, name, before, after }) => {
    if (type !== "Listener" || !before || (!after && isReadinessListener(name))) return [];
    if (after && differsOnlyInUnknowns(before, after)) return [];
    const inPlace = after !== undefined && updatesInPlace(before, after, schema);
    const kept = new Set(inPlace ? chainsOf(after) : []);
    const drained = chainsOf(before).filter(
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

const prevention =
  "so that no copy of the listener ever lacks it, store the policy before the Gateway, or require the setting in a PatchGuardrail";

/** Envoy Gateway's default `shutdown.drainTimeout`. */
const drainTime = (proxies: readonly LiveListeners[]): number =>
  Math.max(0, ...proxies.map(({ drainSeconds }) => drainSeconds ?? 60)) || 60;

/** The first thing that the submitted policy sets on a listener and that `copy` of it lacks. */
function gap(
  listener: string,
  copy: JsonObject | undefined,
  simulation: Simulation,
  redactor: Redactor,
): (Pick<Finding, "policy" | "place"> & Record<"setting" | "wanted" | "found", string>) | undefined {
  const final = simulation.after.config.get("Listener", listener);
  for (const step of submittedSteps(simulation).filter(isApplied)) {
    const lack =
      step.outcome.type === "Listener" && step.outcome.name === listener
        ? lackIn(copy, step.outcome, final)
        : undefined;
    if (!lack) continue;
    const spot = { type: "Listener", name: listener, address: lack.address } as const;
    return {
      ...locationOf(step, simulation),
      setting: redactor.setting(spot),
      wanted: redactor.value(lack.wanted, spot, final),
      found: redactor.value(lack.found, spot, copy),
    };
  }
  return undefined;
}

function shortOf({ setting, wanted, found }: Record<"setting" | "wanted" | "found", string>): string {
  if (found === "unset") return `lacks ${setting}${wanted === "present" ? "" : ` (${wanted})`}`;
  return wanted === "unset" ? `still has ${setting}` : `has ${setting} ${found}, not ${wanted}`;
}

export function describeDrain(
  { listener, scope, chains, connections }: Drain,
  proxies: readonly LiveListeners[],
  simulation: Simulation,
  redactor: Redactor,
): Finding {
  const whole = redactor.resource("Listener", listener);
  const named = redactor.seesAll ? ` (${listed(chains.map(quoted), 3)})` : "";
  const what = scope === "listener" ? whole : `${counted(chains.length, "filter chain")}${named} of ${whole}`;
  const open =
    connections === null
      ? "open connections"
      : `${scope === "listener" ? "" : "up to "}${counted(connections, "open connection")}`;
  const lacking = gap(listener, simulation.before.config.get("Listener", listener), simulation, redactor);
  const keeps = lacking ? `, and until then the draining copy ${shortOf(lacking)}` : "";
  return {
    code: "PW501",
    place: (lacking ?? locationOf(undefined, simulation)).place,
    policy: simulation.submitted?.id,
    ...(connections === 0
      ? { cause: `${what} will drain, and has 0 open connections now` }
      : {
          cause: `${what} will drain: ${open} will be closed within ${drainTime(proxies)} s${keeps}`,
          fix: lacking && prevention,
        }),
  };
}

/** Copies that are draining now and lack what the submitted policy sets. */
export function checkDrainingCopies(
  simulation: Simulation,
  redactor: Redactor,
  proxies: readonly LiveListeners[],
): Finding[] {
  const edited = new Set(
    submittedSteps(simulation).flatMap(({ outcome }) =>
      outcome.kind === "applied" && outcome.type === "Listener" ? outcome.name : [],
    ),
  );
  return [...edited].flatMap((listener) => {
    const stale = proxies.flatMap(({ dump }) => {
      const { active, draining } = dump.listeners.get(listener) ?? {};
      const lacking = draining && gap(listener, draining, simulation, redactor);
      return lacking
        ? [{ ...lacking, active: gap(listener, active, simulation, redactor)?.found ?? lacking.wanted }]
        : [];
    });
    if (!stale[0]) return [];
    const { place, policy, setting, active, found } = stale[0];
    const where = proxies.length > 1 ? `on ${stale.length} of ${proxies.length} proxies, ` : "";
    return {
      code: "PW502",
      place,
      policy,
      cause:
        `${where}the active copy of ${redactor.resource("Listener", listener)} has ${setting} ${active}, but the draining copy has ${found}. ` +
        `No patch can reach a draining copy: its open connections keep the old behaviour until they close, and are cut after ${drainTime(proxies)} s`,
      fix: prevention,
    };
  });
}
