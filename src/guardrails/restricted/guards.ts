import { child, equal, isList, isObject, listAt, numberAt, objectAt, objectsAt } from "../../lib/json.js";
import { valueAt, without, type Json, type JsonList, type JsonObject } from "../../lib/json.js";
import { workingFilters } from "../../traffic/compare/settings.js";
import { endpointsOf } from "../../traffic/table/backends.js";
import { familyOf } from "../../traffic/table/filters.js";
import { credentialKinds, gapNames, kindOfFilter, protectionNames } from "../../traffic/table/protections.js";
import type { EffectiveRoute, Entry, Protection, ProtectionKind, RunningFilter } from "../../traffic/table/types.js";
import { durationNanos } from "../../xds/duration.js";
import type { Configs } from "./comparison.js";
import { headersWrittenBy } from "./written-headers.js";

/* A guard is a filter that may stand between a request and its backend. This tells whether one still does as much. */

/** They guard nothing, and leave alone what a later filter decides by. Any other filter may do both. */
const bystanders = new Set(
  "buffer compressor cors custom_response fault grpc_stats grpc_web router stateful_session".split(" "),
);

export const guardsOn = (route: EffectiveRoute): RunningFilter[] =>
  [...workingFilters(route).values()].filter((filter) => !bystanders.has(familyOf(filter)));

/** Safe to show, as a filter's own name may have another namespace in it. */
export function nameOfGuard(guard: Pick<RunningFilter, "type" | "name">): string {
  const kind = kindOfFilter(guard);
  return kind ? protectionNames[kind] : `the ${familyOf(guard) || "custom"} filter`;
}

/** The texts anywhere in a value, under the members that `isWanted`. */
function textsIn(value: Json | undefined, isWanted: (member: string) => boolean, member = ""): string[] {
  if (typeof value === "string") return isWanted(member) ? [value] : [];
  if (isList(value)) return value.flatMap((item) => textsIn(item, isWanted, member));
  return isObject(value) ? Object.entries(value).flatMap(([key, inner]) => textsIn(inner, isWanted, key)) : [];
}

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

const mutatedBy = (mutations: Json | undefined): string[] =>
  textsIn(mutations, (member) => member === "key" || member === "remove").map((name) => name.toLowerCase());

/** Whether some mutations may touch a header that `isUsed`. */
const touches = (mutations: Json | undefined, isUsed: (header: string) => boolean): boolean =>
  JSON.stringify(mutations ?? null).includes('"remove_on_match"') || mutatedBy(mutations).some(isUsed);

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

/** Those of a rate limit filter that the route and its virtual host define. */
const descriptorsOf = ({ node, scope }: EffectiveRoute): readonly JsonObject[] => {
  const own = objectsAt(node, "route", "rate_limits");
  const takesHosts = own.length === 0 || valueAt(node, "route", "include_vh_rate_limits") === true;
  return [...own, ...(takesHosts ? objectsAt(scope.host, "rate_limits") : [])];
};

/** A guard on one route. */
export interface Posted {
  readonly filter: RunningFilter;
  readonly route: EffectiveRoute;
}

interface Compared extends Configs {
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

function keepsSettings(old: Posted, now: Posted, configs: Compared): boolean {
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

/** A guard may go by these without naming them in its config. */
const impliedHeaders = ["authorization", "cookie", "origin", "x-forwarded-for", "x-forwarded-proto"];

/** What a script or another server reads is not known. */
const isOpaque = ({ filter }: Posted): boolean => [undefined, "ext-auth"].includes(kindOfFilter(filter));

const names = ({ filter, route }: Posted, header: string): boolean =>
  textsIn([filter.config, descriptorsOf(route)], () => true).some((text) => text.toLowerCase().includes(header));

const reads = (guard: Posted, header: string): boolean =>
  isOpaque(guard) || impliedHeaders.includes(header) || names(guard, header);

const goesByHeaders = ({ filter, route }: Posted): boolean =>
  /HeaderMatchInput|"(header|headers|request_headers|header_value_match)":/.test(
    JSON.stringify([filter.config, descriptorsOf(route)]),
  );

/** No header that a filter writes can stand in for a valid credential. */
function isMisledBy(kind: ProtectionKind, { config }: RunningFilter, guard: Posted): boolean {
  if (credentialKinds.some((each) => each === kindOfFilter(guard.filter))) return false;
  const written = headersWrittenBy(kind, config);
  if (written === "any") return isOpaque(guard) || goesByHeaders(guard);
  return written.some((header) => isOpaque(guard) || names(guard, header.toLowerCase()));
}

/** They stop a request, or pass it on as it is. */
const gates = ["csrf", "bandwidth_limit", "health_check"];

function mayMislead(earlier: RunningFilter, guard: Posted): boolean {
  const [family, kind, { config }] = [familyOf(earlier), kindOfFilter(earlier), earlier];
  if (familyOf(guard.filter) === "header_mutation" || gates.includes(family)) return false;
  if (family === "header_mutation")
    return (
      valueAt(config, "mutations", "query_parameter_mutations") !== undefined ||
      touches(valueAt(config, "mutations", "request_mutations"), (header) => reads(guard, header))
    );
  return !kind || JSON.stringify(config).includes('"clear_route_cache":true') || isMisledBy(kind, earlier, guard);
}

function guardsAhead({ filter, route }: Posted): RunningFilter[] {
  const position = route.filters.indexOf(filter);
  return guardsOn(route).filter((other) => route.filters.indexOf(other) < position);
}

function misleader(old: Posted, now: Posted): RunningFilter | undefined {
  const known = guardsAhead(old);
  return guardsAhead(now).find(
    (filter) =>
      !known.some(({ name, config }) => name === filter.name && equal(config, filter.config)) &&
      mayMislead(filter, now),
  );
}

const clientAddressFields = ["xff_num_trusted_hops", "use_remote_address", "original_ip_detection_extensions"];
const pathFields = ["normalize_path", "merge_slashes", "path_with_escaped_slashes_action"];

/** Whether the listener now hands a guard another client address, path or header than it did. */
function isToldOtherwise(old: Posted, now: Posted): boolean {
  const [was, is] = [old.route.scope.entry, now.route.scope.entry];
  if (was === is || familyOf(old.filter) === "header_mutation") return false;
  const differs = (field: string): boolean => !equal(was.manager?.node[field], is.manager?.node[field]);
  const settings = JSON.stringify([now.filter.config, descriptorsOf(now.route)]);
  const goesBy = (words: RegExp): boolean => isOpaque(old) || words.test(settings);
  const early = "early_header_mutation_extensions";
  const movesAddress = clientAddressFields.some(differs) || takesProxyProtocol(is) !== takesProxyProtocol(was);
  return (
    (movesAddress && goesBy(/SourceIPInput|(remote|source)_ip"|remote_address/)) ||
    (pathFields.some(differs) && goesBy(/path"/)) ||
    (differs(early) && [was, is].some(({ manager }) => touches(manager?.node[early], (header) => reads(now, header))))
  );
}

const takesProxyProtocol = ({ settings }: Entry): boolean =>
  objectsAt(settings, "listener_filters").some(({ name }) => name === "envoy.filters.listener.proxy_protocol");

/** A service that cannot be reached lets every request past a guard that fails open. */
export const keepsServices = ({ config }: RunningFilter, { before, after }: Configs): boolean =>
  textsIn(config, (member) => member === "cluster" || member === "cluster_name").every(
    (name) =>
      equal(before.get("Cluster", name), after.get("Cluster", name)) &&
      equal(endpointsOf(name, before), endpointsOf(name, after)),
  );

const protectionOf = ({ filter, route }: Posted): Protection | undefined =>
  route.protections.find((protection) => protection.filter === filter);

/** Completes "requests …" where the protection has a gap that it had not. */
export function newGap(old: Protection | undefined, now: Protection | undefined): string | undefined {
  const gap = now?.gaps.find((each) => !old?.gaps.includes(each));
  return gap && now && `meet ${protectionNames[now.kind]} that now ${gapNames[gap]}`.replace("now is", "is now");
}

function weakeningOf(old: Posted, now: Posted, configs: Compared | undefined): string | undefined {
  const what = nameOfGuard(old.filter);
  const gap = newGap(protectionOf(old), protectionOf(now));
  if (gap ?? !configs) return gap;
  if (!keepsSettings(old, now, configs)) return `meet ${what} with other settings`;
  if (!keepsServices(now.filter, configs)) return `meet ${what} with other settings for its service`;
  if (isToldOtherwise(old, now)) return `can be rewritten by the listener before they meet ${what}`;
  const earlier = misleader(old, now);
  return earlier && `can be rewritten by ${nameOfGuard(earlier)} before they meet ${what}`;
}

/**
 * Completes "requests …" if a guard does less on `route`. Without `configs` its settings are not compared, as Envoy
 * Gateway puts the names of routes in them.
 */
export function lossOf(old: Posted, route: EffectiveRoute, configs?: Compared): string | undefined {
  const losses = guardsOn(route)
    .filter(({ name, type }) => type === old.filter.type && old.filter.name === name)
    .map((filter) => weakeningOf(old, { filter, route }, configs));
  if (losses.length === 0) return `no longer meet ${nameOfGuard(old.filter)}`;
  return losses.includes(undefined) ? undefined : losses[0];
}
