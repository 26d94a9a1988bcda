import type { DescField } from "@bufbuild/protobuf";
import { child, equal, objectAt, valueAt, type Json, type JsonList } from "../lib/json.js";
import { shadowsIn } from "../traffic/shadowing.js";
import { payloadType } from "../xds/payload.js";

/** A list of which Envoy reads only the first item that fits. Its items must be in normal form. */
export interface FirstMatch {
  readonly noun: string;
  /** Completes "Envoy reads only the first <noun> …". */
  readonly which: string;
  /** The position of an earlier item that Envoy takes wherever the one at `later` would fit. */
  readonly hiderOf: (items: JsonList, later: number) => number | undefined;
}

const byPair =
  (hides: (earlier: Json, later: Json) => boolean): FirstMatch["hiderOf"] =>
  (items, later) => {
    const found = items.findIndex((item, index) => index < later && hides(item, items[later] ?? null));
    return found < 0 ? undefined : found;
  };

const same = (field: string, a: Json, b: Json): boolean => equal(child(a, field), child(b, field));

const byRouteMatch: FirstMatch["hiderOf"] = (items, later) =>
  shadowsIn(items).find((shadow) => shadow.later === later)?.earlier;

export const thresholds: FirstMatch = {
  noun: "threshold",
  which: "of each priority",
  hiderOf: byPair((a, b) => same("priority", a, b)),
};

export const balancerType = (policy: Json | undefined): string =>
  payloadType(valueAt(policy, "typed_extension_config", "typed_config"));

export const balancers: FirstMatch = {
  noun: "load balancing policy",
  which: "that it supports",
  hiderOf: byPair((earlier) =>
    /\.(RoundRobin|LeastRequest|Random|RingHash|Maglev|ClientSideWeightedRoundRobin|OverrideHost)$/.test(
      balancerType(earlier),
    ),
  ),
};

export const routes: FirstMatch = { noun: "route", which: "that matches a request", hiderOf: byRouteMatch };

const matchers: FirstMatch = {
  noun: "matcher",
  which: "whose predicate holds",
  hiderOf: byPair(
    (a, b) => same("predicate", a, b) && !!valueAt(a, "on_match", "action") && !valueAt(a, "on_match", "keep_matching"),
  ),
};

/** The comments in Envoy's protos state each of these. */
const lists: Readonly<Record<string, FirstMatch>> = {
  "envoy.config.cluster.v3.CircuitBreakers.thresholds": thresholds,
  "envoy.config.cluster.v3.CircuitBreakers.per_host_thresholds": thresholds,
  "envoy.config.cluster.v3.LoadBalancingPolicy.policies": balancers,
  "envoy.config.route.v3.VirtualHost.routes": routes,
  "envoy.extensions.filters.http.jwt_authn.v3.JwtAuthentication.rules": { ...routes, noun: "rule" },
  "envoy.extensions.filters.network.http_connection_manager.v3.LocalReplyConfig.mappers": {
    noun: "mapper",
    which: "whose filter matches a reply",
    // A runtime filter samples, and so leaves some replies to the next mapper.
    hiderOf: byPair(
      (a, b) => same("filter", a, b) && !JSON.stringify(child(a, "filter") ?? "").includes("runtime_filter"),
    ),
  },
  "envoy.config.cluster.v3.Cluster.transport_socket_matches": {
    noun: "transport socket",
    which: "whose match fits an endpoint",
    hiderOf: byPair((a, b) =>
      Object.entries(objectAt(a, "match") ?? {}).every(([key, value]) => equal(value, valueAt(b, "match", key))),
    ),
  },
  "xds.type.matcher.v3.Matcher.MatcherList.matchers": matchers,
  "envoy.config.common.matcher.v3.Matcher.MatcherList.matchers": matchers,
};

export function firstMatchOf({ parent, name }: DescField, holder: Json | undefined): FirstMatch | undefined {
  // A matcher picks among the transport sockets by name.
  if (name === "transport_socket_matches" && child(holder, "transport_socket_matcher")) return undefined;
  return lists[`${parent.typeName}.${name}`];
}
