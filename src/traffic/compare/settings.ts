import { isObject, objectAt, objectsAt, valueAt, without, type Json, type JsonObject } from "../../lib/json.js";
import { changedLeaves, leafText, valueOf, type Leaf } from "../../lib/leaves.js";
import { memoised, PairMemo } from "../../lib/memo.js";
import { clip, shown } from "../../lib/text.js";
import { parseFilterName } from "../../xds/names.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { weightedClustersOf } from "../table/actions.js";
import { endpointsOf } from "../table/backends.js";
import { familyOf } from "../table/filters.js";
import { fractionOf, kindOfFilter } from "../table/protections.js";
import type { EffectiveRoute, Entry, RunningFilter, Scope } from "../table/types.js";

/* A route's settings, layer by layer, without the names and the positions that mean nothing to a request. */

const labels = ["name", "metadata", "stat_prefix"];

/** Envoy takes these from the virtual host only for a route that has none. */
export const hostDefaults = ["retry_policy", "hedge_policy", "request_mirror_policies"];

/** With no settings, it only reads the hello that a TLS client sends first anyway. */
const isPlainInspector = ({ name, typed_config, filter_disabled }: JsonObject): boolean =>
  name === "envoy.filters.listener.tls_inspector" &&
  !filter_disabled &&
  Object.keys(objectAt(typed_config) ?? {}).length < 2;

export const connectionSettings = memoised(({ settings, chain, manager, proxy, tls }: Entry): JsonObject => {
  const others = objectsAt(chain?.node, "filters").slice(0, -1);
  const listener = without(settings, ...labels, "address", "listener_filters");
  const early = objectsAt(settings, "listener_filters").filter((filter) => !tls || !isPlainInspector(filter));
  return {
    ...listener,
    ...(chain && early.length > 0 && { listener_filters: early }),
    ...without(chain?.node ?? {}, ...labels, "filters", "filter_chain_match"),
    ...(others.length > 0 && { filters: others }),
    ...without(manager?.node ?? {}, ...labels, "http_filters", "route_config", "rds"),
    ...without(proxy ?? {}, ...labels, "cluster", "weighted_clusters", "matcher"),
  };
});

/** The size of bodies limits the config, and no request. */
export const tableSettings = memoised(({ table }: Scope) =>
  without(table, ...labels, "typed_per_filter_config", "max_direct_response_body_size_bytes"),
);

export const hostSettings = memoised(({ host }: Scope) =>
  without(host, ...labels, ...hostDefaults, "domains", "typed_per_filter_config"),
);

export function routeSettings({ node, scope: { host } }: EffectiveRoute): JsonObject {
  const inherited = Object.entries(node.route ? host : {}).filter(([field]) => hostDefaults.includes(field));
  const weighted = weightedClustersOf(node.route).map((each) =>
    without(each, "name", "weight", "typed_per_filter_config"),
  );
  return {
    ...without(node, ...labels, "match", "route", "typed_per_filter_config"),
    ...Object.fromEntries(inherited),
    ...without(node.route ?? {}, "cluster", "weighted_clusters", "cluster_not_found_response_code"),
    ...(weighted.some((each) => Object.keys(each).length > 0) && { weighted_clusters: weighted }),
  };
}

export const clusterSettings = memoised((cluster: JsonObject) =>
  without(cluster, "name", "metadata", "eds_cluster_config", "load_assignment"),
);

export const addressesOf = (cluster: string, config: Snapshot): Json[] =>
  objectsAt(endpointsOf(cluster, config), "endpoints").flatMap((locality) =>
    objectsAt(locality, "lb_endpoints").map((each) => valueAt(each, "endpoint", "address") ?? null),
  );

/** Envoy Gateway adds such a filter to a whole listener for the sake of one route, and it does nothing on the others. */
function isIdle(filter: RunningFilter, { node, scope, protections }: EffectiveRoute): boolean {
  const { config, override } = filter;
  if (kindOfFilter(filter)) return !protections.some((protection) => protection.filter === filter);
  switch (familyOf(filter)) {
    case "cors":
      return !override && !objectAt(node.route, "cors") && !scope.host.cors;
    case "csrf":
      return fractionOf(valueAt(config, "filter_enabled", "default_value")) === 0;
    case "fault":
      return !config.abort && !config.delay && !config.response_rate_limit;
    case "lua":
      return !config.script;
    case "bandwidth_limit":
      return !config.enable_mode;
    case "stateful_session":
      return !config.session_state && !config.stateful_session;
    default:
      return false;
  }
}

/** The filters that do something on a route. Envoy Gateway's go by their family, as their names follow its policies. */
export function workingFilters(route: EffectiveRoute): Map<string, RunningFilter> {
  const byKey = new Map<string, RunningFilter>();
  for (const filter of route.filters.filter((each) => !isIdle(each, route))) {
    const stem = parseFilterName(filter.name).family || filter.name;
    let key = stem;
    for (let count = 2; byKey.has(key); count++) key = `${stem} ${count}`;
    byKey.set(key, filter);
  }
  return byKey;
}

const enumFields = /(action|policy|mode|type|code|family|transformation|strategy|status|version|verification|tls)$/;
const textFields = /(rewrite|redirect|rewrite_literal|^substitution|^issuer|^retry_on)$/;
/** Their keys are the user's own, so a key says nothing of its value. */
const freeForms = /^(context_extensions|filter_context|configuration|environment_variables|\w*metadata)$/;

/** Other text could be a credential. */
function isShowable(value: Json, leaf: Leaf): boolean {
  const fields = leaf.filter((step) => typeof step === "string");
  const field = fields.at(-1) ?? "";
  if (fields.some((each) => freeForms.test(each))) return false;
  return (
    typeof value !== "string" ||
    /^\d+(\.\d+)?s$/.test(value) ||
    textFields.test(field) ||
    (enumFields.test(field) && /^[A-Z][A-Za-z\d_]*$/.test(value))
  );
}

function leafChange(before: JsonObject, after: JsonObject, leaf: Leaf): string {
  const [was, now] = [before, after].map((root) => {
    const value = valueOf(root, leaf);
    return isObject(value) ? "set" : value === undefined || isShowable(value, leaf) ? shown(value) : undefined;
  });
  const name = clip(leafText(leaf));
  if (typeof leaf.at(-1) === "object") return `${name} ${was === "unset" ? "gains" : "loses"} an item`;
  if (was && now) return `${name} from ${was} to ${now}`;
  return `${name} ${was === "unset" ? "is set" : now === "unset" ? "is unset" : "gets another value"}`;
}

const changes = new PairMemo<JsonObject, JsonObject, readonly string[]>();

/** Such as `timeout from 15s to 30s`. */
export const settingChanges = (before: JsonObject, after: JsonObject): readonly string[] =>
  changes.get(before, after) ??
  changes.set(before, after, [...new Set(changedLeaves(before, after).map((leaf) => leafChange(before, after, leaf)))]);
