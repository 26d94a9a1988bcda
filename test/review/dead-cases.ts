import { add, hcm, onCluster, onListener, onRoutes } from "../support/policies.js";

/*
 * Pairs of patches on the shop. The `dead` one loads and changes no answer, and the `live` one differs from it only in
 * what the finding says. test/e2e/dead-patches.test.ts asks a real Envoy.
 */

const any = (type: string, body = {}) => ({
  "@type": `type.googleapis.com/envoy.extensions.filters.http.${type}`,
  ...body,
});
export const filter = (type: string, body = {}, more = {}) =>
  onListener(add(`${hcm}/http_filters/0`, { name: "mine", typed_config: any(type, body), ...more }));
const onEach = (jsonPath: string, type: string, body) =>
  onRoutes({ ...add("/typed_per_filter_config/mine", any(type, body)), jsonPath });
export const everyRoute = (type: string, body) => onEach("$.virtual_hosts[*].routes[*]", type, body);
export const firstRoute = (type: string, body) => onEach("$.virtual_hosts[0].routes[0]", type, body);

export const [lua, luaPerRoute, limit] = ["lua.v3.Lua", "lua.v3.LuaPerRoute", "local_ratelimit.v3.LocalRateLimit"];
const [jwt, jwtPerRoute] = ["jwt_authn.v3.JwtAuthentication", "jwt_authn.v3.PerRouteConfig"];

export const script = (declaration = "function envoy_on_request") => ({
  inline_string: `${declaration}(handle) handle:respond({[":status"] = "418"}, "") end`,
});
export const blank = { source_code: { inline_string: "-- nothing" } };

const onHost = onEach("$.virtual_hosts[0]", luaPerRoute, { source_code: script() });

const always = { runtime_key: "mine", default_value: { numerator: 100 } };
export const bucket = { stat_prefix: "mine", token_bucket: { max_tokens: 1, fill_interval: "600s" } };
export const enforced = { ...bucket, filter_enabled: always, filter_enforced: always };

const keys = JSON.stringify({ keys: [{ kty: "oct", alg: "HS256", k: "bm90LWEtc2VjcmV0" }] });
const providers = { idp: { issuer: "idp", local_jwks: { inline_string: keys } } };
const requires = { provider_name: "idp" };
const named = { providers, requirement_map: { login: requires } };
const ruled = {
  providers,
  requirement_map: { open: { allow_missing: {} } },
  rules: [{ match: { prefix: "/" }, requires }],
};

const service = (stage = 0) =>
  filter("ratelimit.v3.RateLimit", {
    domain: "shop",
    stage,
    failure_mode_deny: true,
    rate_limit_service: {
      transport_api_version: "V3",
      grpc_service: { envoy_grpc: { cluster_name: "httproute/shop/store/rule/1" } },
    },
  });
const descriptors = onRoutes(
  add("/virtual_hosts/0/rate_limits", [{ actions: [{ generic_key: { descriptor_value: "a" } }] }]),
);

const closed = { max_requests: 0, max_pending_requests: 0 };
const mapper = (status_code: number) => ({
  filter: { status_code_filter: { comparison: { op: "EQ", value: { default_value: 404, runtime_key: "mine" } } } },
  status_code,
});
const mappers = (...statuses: number[]) => onListener(add(`${hcm}/local_reply_config/mappers`, statuses.map(mapper)));
const socket = (name: string, type: string) => ({
  name,
  transport_socket: {
    name,
    typed_config: { "@type": `type.googleapis.com/envoy.extensions.transport_sockets.${type}` },
  },
});
const [plain, tls] = [socket("plain", "raw_buffer.v3.RawBuffer"), socket("tls", "tls.v3.UpstreamTlsContext")];
const denyAll = { rules: { action: "ALLOW" } };
const open = { match: { prefix: "/" } };

export const deadCases = [
  {
    name: "a second threshold of one priority",
    says: /PW310.*thresholds\/1.*first threshold of each priority/,
    dead: [onCluster(add("/circuit_breakers/thresholds/-", closed))],
    live: [onCluster(add("/circuit_breakers/thresholds/0", closed))],
  },
  {
    name: "a second mapper with one filter",
    says: /PW310.*first mapper/,
    dead: [mappers(404, 418)],
    live: [mappers(418)],
    asksUnknownHost: true,
  },
  {
    name: "a transport socket after one that fits every endpoint",
    says: /PW310.*first transport socket/,
    dead: [onCluster(add("/transport_socket_matches", [plain, tls]))],
    live: [onCluster(add("/transport_socket_matches", [{ ...plain, match: { plain: true } }, tls]))],
  },
  {
    name: "a JWT rule after a wider one",
    says: /PW310.*first rule that matches/,
    dead: [filter(jwt, { providers, rules: [open, { match: { prefix: "/api" }, requires }] })],
    live: [filter(jwt, { providers, rules: [{ match: { prefix: "/api" }, requires }, open] })],
  },
  {
    name: "a route's rate limit that is not enabled",
    says: /PW311.*unset filter_enabled or filter_enforced/,
    dead: [filter(limit, { stat_prefix: "mine" }), firstRoute(limit, bucket)],
    live: [filter(limit, { stat_prefix: "mine" }), firstRoute(limit, enforced)],
  },
  {
    name: "a route's rate limit that leaves enabling to the filter",
    says: /PW311.*unset filter_enabled/,
    dead: [filter(limit, { ...enforced, token_bucket: undefined }), firstRoute(limit, bucket)],
    live: [filter(limit, { stat_prefix: "mine" }), everyRoute(limit, enforced)],
  },
  {
    name: "a listener's rate limit that is not enforced",
    says: /PW311.*unset filter_enforced/,
    dead: [filter(limit, { ...bucket, filter_enabled: always })],
    live: [filter(limit, enforced)],
  },
  {
    name: "a rate limit that is enabled for 0%",
    says: /PW311.*filter_enabled is 0%/,
    dead: [filter(limit, { ...enforced, filter_enabled: { runtime_key: "mine", default_value: {} } })],
    live: [filter(limit, bucket), onListener(add(`${hcm}/http_filters/0/typed_config`, any(limit, enforced)))],
  },
  {
    name: "a rate limit with no bucket",
    says: /PW311.*token_bucket/,
    dead: [filter(limit, { ...enforced, token_bucket: undefined })],
    live: [filter(limit, enforced)],
  },
  {
    name: "a rate limit service that is asked about nothing",
    says: /PW311.*rate_limits of its stage/,
    dead: [service(1), descriptors],
    live: [service(), descriptors],
  },
  {
    name: "descriptors that no filter reads",
    says: /PW311.*no rate limit filter of stage 0/,
    dead: [descriptors],
    live: [descriptors, service()],
  },
  {
    name: "a filter that no route enables",
    says: /PW312.*disabled on every route/,
    dead: [filter(lua, { default_source_code: script() }, { disabled: true })],
    live: [filter(lua, {}, { disabled: true }), firstRoute(luaPerRoute, { source_code: script() })],
  },
  {
    name: "a default script that every route replaces",
    says: /PW312.*default script/,
    dead: [filter(lua, { default_source_code: script() }), everyRoute(luaPerRoute, blank)],
    live: [filter(lua, { default_source_code: script() }), firstRoute(luaPerRoute, blank)],
  },
  {
    name: "a virtual host's script that every route replaces",
    says: /PW312.*every route below/,
    dead: [filter(lua), onHost, everyRoute(luaPerRoute, blank)],
    live: [filter(lua), onHost, firstRoute(luaPerRoute, blank)],
  },
  {
    name: "a script that no route names",
    says: /PW312.*no route names this script/,
    dead: [filter(lua, { source_codes: { teapot: script() } })],
    live: [filter(lua, { source_codes: { teapot: script() } }), firstRoute(luaPerRoute, { name: "teapot" })],
  },
  {
    name: "a JWT requirement that no route names",
    says: /PW312.*no route uses this JWT requirement/,
    dead: [filter(jwt, named)],
    live: [filter(jwt, named), firstRoute(jwtPerRoute, { requirement_name: "login" })],
  },
  {
    name: "a JWT provider that nothing requires",
    says: /PW312.*JWT provider/,
    dead: [filter(jwt, { providers })],
    live: [filter(jwt, { ...named, rules: [{ ...open, requirement_name: "login" }] })],
  },
  {
    name: "JWT rules that every route passes over",
    says: /PW312.*none reads its rules/,
    dead: [filter(jwt, ruled), everyRoute(jwtPerRoute, { requirement_name: "open" })],
    live: [filter(jwt, ruled), firstRoute(jwtPerRoute, { requirement_name: "open" })],
  },
  {
    name: "RBAC rules that every route replaces",
    says: /PW312.*config of its own/,
    dead: [filter("rbac.v3.RBAC", denyAll), everyRoute("rbac.v3.RBACPerRoute", {})],
    live: [filter("rbac.v3.RBAC", denyAll), firstRoute("rbac.v3.RBACPerRoute", {})],
  },
  {
    name: "per-route config for a filter that is absent",
    says: /PW303/,
    dead: [firstRoute(limit, enforced)],
    live: [firstRoute(limit, enforced), filter(limit, { stat_prefix: "mine" })],
  },
  {
    name: "a misspelt handler",
    says: /PW313/,
    dead: [filter(lua, { default_source_code: script("function envoy_on_requests") })],
    live: [filter(lua, { default_source_code: script('_G["envoy_on_" .. "request"] = function') })],
  },
  {
    name: "a local handler on a route",
    says: /PW313.*without local/,
    dead: [filter(lua), firstRoute(luaPerRoute, { source_code: script("local function envoy_on_request") })],
    live: [filter(lua), firstRoute(luaPerRoute, { source_code: script("envoy_on_request = function") })],
  },
];
