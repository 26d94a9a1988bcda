import { child, listAt, numberAt, objectAt, objectsAt, stringAt, valueAt } from "../../lib/json.js";
import type { Json, JsonObject } from "../../lib/json.js";
import { overlapOf } from "../request/overlap.js";
import { familyOf } from "./filters.js";
import { trafficPolicyOf } from "./owners.js";
import type { Gap, Protection, ProtectionKind, RunningFilter } from "./types.js";

export const protectionNames: Readonly<Record<ProtectionKind, string>> = {
  tls: "TLS",
  "client-certificate": "client certificate authentication",
  jwt: "JWT authentication",
  oidc: "OIDC authentication",
  "basic-auth": "basic authentication",
  "api-key": "API key authentication",
  "ext-auth": "external authorization",
  rbac: "authorization rules (RBAC)",
  "local-rate-limit": "the local rate limit",
  "global-rate-limit": "the global rate limit",
};

export const gapNames: Readonly<Record<Gap, string>> = {
  optional: "is optional",
  "fails-open": "fails open",
  partial: "covers only some requests",
};

/** The protections that ask a client who it is. */
export const credentialKinds: readonly ProtectionKind[] = ["jwt", "oidc", "basic-auth", "api-key"];

/** Undefined where the config checks nothing. */
type Gaps = readonly Gap[] | undefined;

const when = (holds: unknown, gap: Gap): Gap[] => (holds ? [gap] : []);

const denominators: Readonly<Record<string, number>> = { TEN_THOUSAND: 10_000, MILLION: 1_000_000 };

/** A FractionalPercent, from 0 to 1. */
export const fractionOf = (percent: Json | undefined): number =>
  Math.min(1, (numberAt(percent, "numerator") ?? 0) / (denominators[stringAt(percent, "denominator") ?? ""] ?? 100));

/** The share of requests for which all these runtime fractions hold. One that is not set counts as `unset`. */
const shareOf = (config: JsonObject, unset: number, ...fields: string[]): number =>
  fields.reduce(
    (share, field) => share * (config[field] ? fractionOf(valueAt(config, field, "default_value")) : unset),
    1,
  );

function gapsOfRequirement(requirement: Json | undefined): Gaps {
  if (child(requirement, "allow_missing_or_failed")) return ["optional", "fails-open"];
  if (child(requirement, "allow_missing")) return ["optional"];
  if ((child(requirement, "provider_name") ?? child(requirement, "provider_and_audiences")) !== undefined) return [];
  const any = listAt(requirement, "requires_any", "requirements").map(gapsOfRequirement);
  if (any.length > 0) return any.includes(undefined) ? undefined : [...new Set(any.flatMap((gaps) => gaps ?? []))];
  const all = listAt(requirement, "requires_all", "requirements").map(gapsOfRequirement);
  const checking = all.filter((gaps) => gaps !== undefined);
  return checking[0]?.filter((gap) => checking.every((gaps) => gaps.includes(gap)));
}

/** The first of the filter's rules that matches a request decides. */
function jwtGaps(config: JsonObject, route: JsonObject): Gaps {
  if (!config.rules) return config.filter_state_rules ? ["partial"] : gapsOfRequirement(config.requirement);
  const outcomes: Gaps[] = [];
  const isCovered = objectsAt(config, "rules").some((rule) => {
    const overlap = overlapOf(objectAt(rule, "match") ?? {}, objectAt(route, "match") ?? {});
    if (overlap !== "none") outcomes.push(gapsOfRequirement(rule.requirement));
    return overlap === "all";
  });
  if (outcomes.every((gaps) => gaps === undefined)) return undefined;
  return [...new Set([...outcomes.flatMap((gaps): Gaps & {} => gaps ?? ["partial"]), ...when(!isCovered, "partial")])];
}

function deniesSome(matcher: Json | undefined): boolean {
  const denies = (onMatch: Json | undefined): boolean =>
    child(onMatch, "matcher")
      ? deniesSome(child(onMatch, "matcher"))
      : !child(onMatch, "action") || stringAt(onMatch, "action", "typed_config", "action") === "DENY";
  const tree = objectAt(matcher, "matcher_tree");
  const mapped = Object.values(objectAt(tree?.exact_match_map ?? tree?.prefix_match_map, "map") ?? {});
  const listed = objectsAt(matcher, "matcher_list", "matchers").map((item) => item.on_match);
  // A request that nothing matches is denied.
  return tree?.custom_match !== undefined || [...listed, ...mapped, child(matcher, "on_no_match")].some(denies);
}

/** For the HTTP filter and the network filter. Shadow rules and rules that only log stop nothing. */
export function enforcesRbac({ matcher, rules }: JsonObject): boolean {
  if (matcher) return deniesSome(matcher);
  const action = stringAt(rules, "action") ?? "ALLOW";
  return rules !== undefined && (action === "ALLOW" || (action === "DENY" && child(rules, "policies") !== undefined));
}

/** The filter lets a request by that has no route. */
function extAuthGaps(config: JsonObject, route: JsonObject): Gaps {
  const share = shareOf(config, 1, "filter_enabled");
  if (config.shadow_mode === true || !route.match) return undefined;
  if (valueAt(config, "deny_at_disable", "default_value") === true)
    return when(config.failure_mode_allow, "fails-open");
  if (share === 0) return undefined;
  return [
    ...when(config.failure_mode_allow, "fails-open"),
    ...when(share < 1 || config.filter_enabled_metadata, "partial"),
  ];
}

function localLimitGaps(config: JsonObject): Gaps {
  const share = shareOf(config, 0, "filter_enabled", "filter_enforced");
  return config.token_bucket && share > 0 ? when(share < 1, "partial") : undefined;
}

/** The filter asks the service only about the descriptors that it, the route or the virtual host defines. */
function globalLimitGaps(config: JsonObject, route: JsonObject, host: JsonObject): Gaps {
  const stage = numberAt(config, "stage") ?? 0;
  const own = objectsAt(route, "route", "rate_limits");
  const takesHosts =
    config.vh_rate_limits === "INCLUDE" ||
    valueAt(route, "route", "include_vh_rate_limits") === true ||
    (config.vh_rate_limits !== "IGNORE" && own.length === 0);
  const limits = [...own, ...(takesHosts ? objectsAt(host, "rate_limits") : [])];
  const share = shareOf(config, 1, "filter_enabled", "filter_enforced");
  const asks = config.rate_limits ?? limits.some((limit) => (numberAt(limit, "stage") ?? 0) === stage);
  if (!asks || !route.route || share === 0) return undefined;
  return [...when(!config.failure_mode_deny, "fails-open"), ...when(share < 1, "partial")];
}

type Reader = (config: JsonObject, route: JsonObject, host: JsonObject) => Gaps;

const byFamily = new Map<string, readonly [ProtectionKind, Reader]>([
  ["jwt_authn", ["jwt", jwtGaps]],
  [
    "oauth2",
    [
      "oidc",
      ({ config }) =>
        config
          ? when(child(config, "pass_through_matcher") ?? child(config, "allow_failed_matcher"), "partial")
          : undefined,
    ],
  ],
  ["basic_auth", ["basic-auth", (config) => when(config.allow_missing, "optional")]],
  ["api_key_auth", ["api-key", () => []]],
  ["ext_authz", ["ext-auth", extAuthGaps]],
  ["rbac", ["rbac", (config) => (enforcesRbac(config) ? [] : undefined)]],
  ["local_ratelimit", ["local-rate-limit", localLimitGaps]],
  ["ratelimit", ["global-rate-limit", globalLimitGaps]],
]);

/** The protection that a filter provides on the routes where it is set up to. */
export const kindOfFilter = (filter: Pick<RunningFilter, "type" | "name">): ProtectionKind | undefined =>
  byFamily.get(familyOf(filter))?.[0];

export function protectionBy(filter: RunningFilter, route: JsonObject, host: JsonObject): Protection | undefined {
  const [kind, read] = byFamily.get(familyOf(filter)) ?? [];
  const gaps = read?.(filter.config, route, host);
  if (!kind || !gaps) return undefined;
  const owner = filter.owner ?? (kind.endsWith("rate-limit") && filter.override ? trafficPolicyOf(route) : undefined);
  return { kind, gaps: filter.conditional ? [...new Set<Gap>([...gaps, "partial"])] : gaps, filter, owner };
}

/** Of a DownstreamTlsContext. */
export function protectionsOfTls(context: JsonObject): Protection[] {
  const common = objectAt(context, "common_tls_context") ?? {};
  const validation =
    common.validation_context ?? valueAt(common, "combined_validation_context", "default_validation_context");
  const validates = Object.keys(common).some((field) => field.includes("validation_context"));
  const gaps = [
    ...when(context.require_client_certificate !== true, "optional"),
    ...when(stringAt(validation, "trust_chain_verification") === "ACCEPT_UNTRUSTED", "fails-open"),
  ];
  return [{ kind: "tls", gaps: [] }, ...(validates ? [{ kind: "client-certificate", gaps } as const] : [])];
}
