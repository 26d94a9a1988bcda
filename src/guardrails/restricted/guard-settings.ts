import type { ObjectStore } from "../../kube/store.js";
import {
  child,
  equal,
  listAt,
  numberAt,
  objectAt,
  objectsAt,
  valueAt,
  without,
  type Json,
  type JsonList,
  type JsonObject,
} from "../../lib/json.js";
import { familyOf } from "../../traffic/table/filters.js";
import type { RunningFilter } from "../../traffic/table/types.js";
import { durationNanos } from "../../xds/duration.js";
import type { Configs } from "./comparison.js";
import { descriptorsOf, mutatedBy, touches, type Posted } from "./guards.js";

/* Whether a guard's own settings do as much as they did. */

const includesAll = (all: readonly Json[], some: readonly Json[]): boolean =>
  some.every((item) => all.some((other) => equal(item, other)));

function isAsTight(old: Json | undefined, now: Json | undefined): boolean {
  const atMost = (field: string): boolean => (numberAt(now, field) ?? 1) <= (numberAt(old, field) ?? 1);
  const interval = (bucket: Json | undefined): bigint => durationNanos(child(bucket, "fill_interval")) ?? 0n;
  return atMost("max_tokens") && atMost("tokens_per_fill") && interval(now) >= interval(old);
}

/** What Envoy Gateway gives the default bucket when every rule has a selector. */
const unlimitedTokens = 2 ** 32 - 1;

/** A request that matches a further descriptor may no longer count against the default bucket. */
function limitsAsMuch(old: JsonObject, now: JsonObject): boolean {
  const lists = ["descriptors", "rate_limits"];
  const mayGrow =
    now.always_consume_default_token_bucket !== false ||
    numberAt(old, "token_bucket", "max_tokens") === unlimitedTokens;
  return (
    equal(without(old, "token_bucket", ...lists), without(now, "token_bucket", ...lists)) &&
    isAsTight(old.token_bucket, now.token_bucket) &&
    lists.every((list) => (mayGrow ? includesAll(listAt(now, list), listAt(old, list)) : equal(old[list], now[list])))
  );
}

/** Without `with_request_body` the service is sent no body anyway. */
function asksAsMuch(old: JsonObject, now: JsonObject): boolean {
  const settings = (config: JsonObject): JsonObject =>
    without(objectAt(config, "check_settings") ?? {}, config.with_request_body ? "" : "disable_request_body_buffering");
  return equal(without(old, "check_settings"), without(now, "check_settings")) && equal(settings(old), settings(now));
}

/** The first rule that matches decides, so further rules can only deny more if the old ones let the rest through. */
function deniesAsMuch(old: JsonObject, now: JsonObject): boolean {
  const allows = (onMatch: Json | undefined): boolean =>
    valueAt(onMatch, "action", "typed_config") !== undefined &&
    (valueAt(onMatch, "action", "typed_config", "action") ?? "ALLOW") === "ALLOW";
  const denies = (onMatch: Json | undefined): boolean =>
    valueAt(onMatch, "action", "typed_config", "action") === "DENY";
  const [was = [], is = []] = [old, now].map((config) => objectsAt(config, "matcher", "matcher_list", "matchers"));
  const [fallback, newFallback] = [old, now].map((config) => valueAt(config, "matcher", "on_no_match"));
  const keeps = ({ predicate, on_match }: JsonObject, at: number): boolean =>
    equal(predicate, is[at]?.predicate) && (allows(on_match) || denies(is[at]?.on_match));
  const rest = [...is.slice(was.length).map(({ on_match }) => on_match), newFallback];
  return (
    [old, now].every((config) => config.matcher !== undefined && !valueAt(config, "matcher", "matcher_tree")) &&
    was.every(keeps) &&
    (allows(fallback) || rest.every(denies))
  );
}

const mutationsOf = ({ config }: RunningFilter): JsonObject[] =>
  Object.entries(objectAt(config, "mutations") ?? {}).flatMap(([list, items]) =>
    listAt(items).map((item) => ({ [list]: item })),
  );

/** Every mutation is still there, and no further one touches their headers. */
function mutatesAsMuch(old: RunningFilter, now: RunningFilter): boolean {
  const [was, is] = [mutationsOf(old), mutationsOf(now)];
  const further = is.filter((mutation) => !includesAll(was, [mutation]));
  const kept = mutatedBy(was);
  return includesAll(is, was) && !touches(further, (header) => kept.includes(header));
}

export interface Compared extends Configs {
  readonly objects: ObjectStore;
  /** Envoy Gateway made both sides, and numbers a global limit's rules anew when it merges two policies. */
  readonly renumbers: boolean;
}

const unnumbered = (limits: readonly Json[]): JsonList =>
  JSON.parse(JSON.stringify(limits).replaceAll(/"rule-\d+-/g, '"rule-')) as JsonList;

function keepsGlobalLimit(old: Posted, now: Posted, { renumbers }: Compared): boolean {
  const [was = [], is = []] = [old, now].map(({ filter, route }) => {
    // Those in the filter's config take the place of the route's.
    const limits = filter.config.rate_limits ? listAt(filter.config, "rate_limits") : descriptorsOf(route);
    return renumbers ? unnumbered(limits) : limits;
  });
  const settings = ({ filter }: Posted): JsonObject => without(filter.config, "rate_limits");
  return equal(settings(old), settings(now)) && includesAll(is, was);
}

export function keepsSettings(old: Posted, now: Posted, configs: Compared): boolean {
  const [was, is] = [old.filter.config, now.filter.config];
  switch (familyOf(old.filter)) {
    case "ratelimit":
      return keepsGlobalLimit(old, now, configs);
    case "local_ratelimit":
      return limitsAsMuch(was, is) && includesAll(descriptorsOf(now.route), descriptorsOf(old.route));
    case "ext_authz":
      return asksAsMuch(was, is);
    case "rbac":
      return equal(was, is) || deniesAsMuch(was, is);
    case "header_mutation":
      return mutatesAsMuch(old.filter, now.filter);
    default:
      return equal(was, is);
  }
}
