import { listAt, numberAt, objectAt, objectsAt, stringAt, valueAt, type JsonObject } from "../../lib/json.js";
import { familyOf } from "../table/filters.js";
import { fractionOf } from "../table/protections.js";
import type { EffectiveRoute, RunningFilter } from "../table/types.js";
import type { Headers } from "./headers.js";
import { matchesHeader, matchesRoute } from "./match.js";
import { every, splitPath, type Maybe } from "./request.js";
import { matchesString } from "./strings.js";

/** What a filter does to a request, apart from protecting the route. Each text completes "the filter …". */
export type Step =
  | { readonly kind: "passes" }
  | { readonly kind: "answers"; readonly status: number; readonly reason: string }
  | { readonly kind: "undecided"; readonly reason: string };

const passes: Step = { kind: "passes" };
const undecided = (reason: string): Step => ({ kind: "undecided", reason });

const answersIf = (holds: Maybe, status: number, reason: string): Step =>
  holds === undefined ? undecided(`may answer ${status} itself`) : holds ? { kind: "answers", status, reason } : passes;

const matchesAll = (config: JsonObject, headers: Headers): Maybe =>
  every(objectsAt(config, "headers"), (matcher) => matchesHeader(matcher, headers));

/** The JWT filter with only the rule that a request meets, since the first that matches decides. */
export function withRuleFor(filter: RunningFilter, headers: Headers): RunningFilter {
  if (familyOf(filter) !== "jwt_authn" || !filter.config.rules) return filter;
  const { rules, ...config } = filter.config;
  const [path] = splitPath(headers.get(":path") ?? "");
  for (const { match, ...rule } of objectsAt(rules)) {
    const matches = matchesRoute(objectAt(match) ?? {}, path, headers);
    if (matches === undefined) return filter;
    if (matches) return { ...filter, config: { ...config, ...rule } };
  }
  return { ...filter, config };
}

const isPreflight = (headers: Headers): boolean =>
  headers.get(":method") === "OPTIONS" && !!headers.get("origin") && !!headers.get("access-control-request-method");

/** Whether the JWT filter lets a request by before it looks for a requirement. */
export const bypassesJwt = (filter: RunningFilter, headers: Headers): boolean =>
  familyOf(filter) === "jwt_authn" && filter.config.bypass_cors_preflight === true && isPreflight(headers);

function jwtStep({ config }: RunningFilter): Step {
  if (config.missing_requirement) return answersIf(true, 403, "lacks the JWT requirement that the route names");
  return objectsAt(config, "providers").some((provider) => provider.clear_route_cache)
    ? undecided("chooses the route again by the token's claims")
    : passes;
}

function corsStep({ override, config }: RunningFilter, headers: Headers, route?: EffectiveRoute): Step {
  const policy = override ? config : (objectAt(route?.node.route, "cors") ?? objectAt(route?.scope.host, "cors"));
  if (!policy || !route?.node.route || !isPreflight(headers)) return passes;
  const share = policy.filter_enabled ? fractionOf(valueAt(policy, "filter_enabled", "default_value")) : 1;
  if (share === 0) return passes;
  const isAllowed = objectsAt(policy, "allow_origin_string_match").some(
    (matcher) => matchesString(matcher, "*") || matchesString(matcher, headers.get("origin") ?? ""),
  );
  const answers = isAllowed || policy.forward_not_matching_preflights === false;
  return answersIf(answers && (share === 1 || undefined), 200, "answers the CORS preflight");
}

function faultStep({ config }: RunningFilter, headers: Headers): Step {
  const share = fractionOf(valueAt(config, "abort", "percentage"));
  const status = numberAt(config, "abort", "http_status");
  if (share === 0 || matchesAll(config, headers) === false) return passes;
  if (status === undefined) return undecided("may abort the request");
  const isSure = share === 1 && !config.upstream_cluster && !config.downstream_nodes && matchesAll(config, headers);
  return answersIf(isSure || undefined, status, "injects a fault");
}

function luaStep({ config: { script } }: RunningFilter): Step {
  const isIdle = !script || stringAt(script, "inline_string")?.includes("envoy_on_request") === false;
  return isIdle ? passes : undecided("runs a script, which may change or answer the request");
}

const runsCode = (): Step => undecided("runs code, which may change or answer the request");

type Stepper = (filter: RunningFilter, headers: Headers, route?: EffectiveRoute) => Step;

const steppers = new Map<string, Stepper>([
  ["jwt_authn", jwtStep],
  ["cors", corsStep],
  ["fault", faultStep],
  ["lua", luaStep],
  ["wasm", runsCode],
  ["golang", runsCode],
  ["dynamic_modules", runsCode],
  ["ext_proc", () => undecided("calls a service, which may change or answer the request")],
  [
    "ext_authz",
    ({ config }) => (config.clear_route_cache ? undecided("chooses the route again by what its service adds") : passes),
  ],
  [
    "health_check",
    ({ config }, headers) =>
      config.pass_through_mode ? passes : answersIf(matchesAll(config, headers), 200, "answers the health check"),
  ],
  [
    "header_mutation",
    ({ config }) =>
      listAt(config, "mutations", "query_parameter_mutations").length > 0 ? undecided("changes the query") : passes,
  ],
  [
    "csrf",
    ({ config }, headers) =>
      fractionOf(valueAt(config, "filter_enabled", "default_value")) > 0 &&
      /^(POST|PUT|DELETE|PATCH)$/.test(headers.get(":method") ?? "")
        ? undecided("answers 403 unless it trusts the request's origin")
        : passes,
  ],
]);

/** Families that leave a request's route, path and backend alone, unless they refuse it as a protection. */
const neutral = new Set(
  `router oauth2 basic_auth api_key_auth rbac local_ratelimit ratelimit buffer compressor decompressor grpc_web
  grpc_stats bandwidth_limit credential_injector custom_response stateful_session header_to_metadata set_metadata
  tap`.split(/\s+/),
);

export function stepOf(filter: RunningFilter, headers: Headers, route: EffectiveRoute | undefined): Step {
  const family = familyOf(filter);
  if (filter.node.config_discovery) return undecided("gets its config from another server");
  if (neutral.has(family) || bypassesJwt(filter, headers)) return passes;
  const step = steppers.get(family)?.(filter, headers, route) ?? undecided("is not one that patchwarden models");
  return step.kind === "answers" && filter.conditional ? answersIf(undefined, step.status, step.reason) : step;
}
