import { any, extension, filter, grpc, header, inline, manager, perRoute, range, router } from "../world.js";
import { each, inEnvoy, loading, over, pairs, refused } from "./case.js";

export const bucket = (fill_interval, max_tokens = 1) => ({ token_bucket: { max_tokens, fill_interval } });
const descriptor = (value, interval = "1s") => ({ entries: [{ key: "a", value }], ...bucket(interval) });
const limit = (more = {}) => ({ rate_limits: [{ actions: [{ remote_address: {} }], ...more }] });
const uri = { uri: "http://backend", cluster: "backend", timeout: "1s" };
const names = { patterns: [{ exact: "a" }] };
const rule = (fields) => ({ request_rules: [{ header: "a", on_header_present: { key: "a" }, ...fields }] });
const jsonRule = (fields) => ({ request_rules: { rules: [{ selectors: [{ key: "a" }], ...fields }] } });
const mutate = (mutation) => ({ mutations: { request_mutations: [mutation] } });
const query = (mutation) => ({ mutations: { query_parameter_mutations: [mutation] } });
const state = (fields) => ({
  on_request_headers: [{ object_key: "a", format_string: { text_format_source: inline("a") }, ...fields }],
});
const codec = extension("filters.http.upstream_codec.v3.UpstreamCodec");
const mutation = extension("filters.http.header_mutation.v3.HeaderMutation");
const policy = (permission, principal: object = { any: true }) => ({
  rules: { policies: { a: { permissions: [permission], principals: [principal] } } },
});

const input = (type, fields = {}) => ({ name: "input", typed_config: any(type, fields) });
const requestHeader = input("envoy.type.matcher.v3.HttpRequestHeaderMatchInput", { header_name: "a" });
const status = input("envoy.type.matcher.v3.HttpResponseStatusCodeMatchInput");
const celInput = input("xds.type.matcher.v3.HttpAttributesCelMatchInput");
const celMatch = (cel_expr_string) => ({
  custom_match: input("xds.type.matcher.v3.CelMatcher", { expr_match: { cel_expr_string } }),
});
const list = (action, read = requestHeader, test: object = { value_match: { exact: "a" } }) => ({
  matcher_list: { matchers: [{ predicate: { single_predicate: { input: read, ...test } }, on_match: { action } }] },
});
const name = (name) => ({ ident_expr: { name } });
const text = (string_value) => ({ const_expr: { string_value } });
const call = (name, ...args) => ({ call_expr: { function: name, args } });
const method = (target, name, ...args) => ({ call_expr: { target, function: name, args } });
const requestPath = { select_expr: { operand: name("request"), field: "path" } };
const loop = {
  iter_var: "a",
  iter_range: name("a"),
  accu_var: "b",
  accu_init: text(""),
  loop_condition: name("b"),
  loop_step: name("b"),
  result: name("b"),
};
const parsed = (expr) => ({
  matcher: list(allow, celInput, {
    custom_match: input("xds.type.matcher.v3.CelMatcher", { expr_match: { cel_expr_parsed: { expr } } }),
  }),
});
const allow = input("envoy.config.rbac.v3.Action", { name: "a" });
const skip = extension("filters.common.matcher.action.v3.SkipFilter");
const execute = (fields) => extension("filters.http.composite.v3.ExecuteFilterAction", fields);
const composite = (xds_matcher, extension_config = extension("filters.http.composite.v3.Composite")) =>
  manager({
    http_filters: [extension("common.matching.v3.ExtensionWithMatcher", { extension_config, xds_matcher }), router],
  });
const buffer = (max_request_bytes) => extension("filters.http.buffer.v3.Buffer", { max_request_bytes });
const respond = (type, fields) => ({
  custom_response_matcher: list(extension(`http.custom_response.${type}`, fields), status),
});
const redirect = (fields) => respond("redirect_policy.v3.RedirectPolicy", fields);

const jwt = filter("jwt_authn.v3.JwtAuthentication");
const keys = (...given) => JSON.stringify({ keys: given });
const localKeys = (text) => jwt({ providers: { a: { local_jwks: inline(text) } } });
const secretKey = { kty: "oct", k: "c2VjcmV0" };
const requires = (requirement) => ({ rules: [{ match: { prefix: "/" }, ...requirement }] });
const hash = `{SHA}${"a".repeat(27)}=`;
const secret = (name) => ({ name, sds_config: { ads: {} } });
export const signOut = { post_logout_redirect_uri: { uri: "https://a/%2F" } };
export const oauth = {
  token_endpoint: uri,
  authorization_endpoint: "https://id.example/authorize",
  redirect_uri: "https://%REQ(:authority)%/back",
  redirect_path_matcher: { path: { exact: "/back" } },
  signout_path: { path: { exact: "/out" } },
  credentials: { client_id: "a", token_secret: secret("token"), hmac_secret: secret("hmac") },
};
const withoutSecret = { credentials: { ...oauth.credentials, token_secret: undefined } };
const passing = (name) => ({
  forward_id_token: { header: "x-id" },
  pass_through_matcher: [{ name, present_match: true }],
});
const rewritten = { key: "a", regex_value_rewrite: { pattern: { regex: "a" }, substitution: "b" } };
const upstream = (fields) =>
  policy({ matcher: extension("rbac.matchers.upstream_ip_port.v3.UpstreamIpPortMatcher", fields) });
const authenticated = (fields) =>
  policy({ any: true }, { custom: extension("rbac.principals.mtls_authenticated.v3.Config", fields) });
const hashed = (threshold) => ({
  matcher: list(allow, requestHeader, {
    custom_match: extension("matching.input_matchers.consistent_hashing.v3.ConsistentHashing", {
      threshold,
      modulo: 10,
    }),
  }),
});
const maxmind = extension("geoip_providers.maxmind.v3.MaxMindConfig", {
  city_db_path: "/absent.mmdb",
  common_provider_config: { geo_field_keys: { city: "a" } },
});
const tags = { ip_tags: [{ ip_tag_name: "a", ip_list: [range("10.0.0.0")] }] };

// prettier-ignore
export const httpFilterCases = [
  ...pairs(
    over(filter("local_ratelimit.v3.LocalRateLimit"), { stat_prefix: "a", ...bucket("1s") }),
    ["bucket that fills too often", "PW217", bucket("0.049s"), bucket("0.05s")],
    ["descriptor's bucket that fills too often", "PW217", { descriptors: [descriptor("a", "0.01s")] }, { descriptors: [descriptor("a", "1.5s")] }],
    ["descriptor listed twice", "PW218", { descriptors: [descriptor("a"), descriptor("a")] }, { descriptors: [descriptor("a"), descriptor("b")] }],
    ["stage in a filter's own limits", "PW217", limit({ stage: 1 }), limit()],
    ["addend of two commands", "PW207", limit({ hits_addend: { format: "%REQ(a)%%REQ(b)%" } }), limit({ hits_addend: { format: "%REQ(a)%" } })],
    ["empty addend", "PW216", limit({ hits_addend: {} }), limit({ hits_addend: { number: 2 } })],
    ["shared limit for each connection", "PW215", { local_cluster_rate_limit: {}, local_rate_limit_per_downstream_connection: true }, { local_rate_limit_per_downstream_connection: true }],
    ["Host added by a rate limit", "PW208", { response_headers_to_add: [header("host")] }, { response_headers_to_add: [header("a")] }],
  ),
  ...pairs(
    over(filter("ratelimit.v3.RateLimit"), { domain: "a", rate_limit_service: { grpc_service: grpc } }),
    ["rate limit service on the V2 transport", "PW224", { rate_limit_service: { grpc_service: grpc, transport_api_version: "V2" } }, { rate_limit_service: { grpc_service: grpc, transport_api_version: "V3" } }],
  ),
  ...each("descriptor", (descriptor_value) => filter("local_ratelimit.v3.LocalRateLimit")({ stat_prefix: "a", ...limit({ actions: [{ generic_key: { descriptor_value } }] }) }), undefined, ["100%"]),
  ...pairs(
    filter("ext_authz.v3.ExtAuthz"),
    ["allowed headers in two places", "PW215", { allowed_headers: names, http_service: { server_uri: uri, authorization_request: { allowed_headers: names } } }, { allowed_headers: names, http_service: { server_uri: uri } }],
    ["prefix beside a fixed path", "PW215", { http_service: { server_uri: uri, path_prefix: "/a", path_override: "/b" } }, { http_service: { server_uri: uri, path_override: "/b" } }],
    ["prefix without its slash", "PW217", { http_service: { server_uri: uri, path_prefix: "a" } }, { http_service: { server_uri: uri, path_prefix: "/a" } }],
    ["command in a header for ext auth", "PW207", { http_service: { server_uri: uri, authorization_request: { headers_to_add: [{ key: "a", value: "%" }] } } }, { http_service: { server_uri: uri, authorization_request: { headers_to_add: [{ key: "a", value: "%%" }] } } }],
    ["Host for ext auth", "PW208", { http_service: { server_uri: uri, authorization_request: { headers_to_add: [{ key: "host", value: "a" }] } } }, { http_service: { server_uri: uri } }],
    ["ext auth on the V2 transport", "PW224", { grpc_service: grpc, transport_api_version: "V2" }, { http_service: { server_uri: uri }, transport_api_version: "V2" }],
  ),
  ...pairs(
    over(filter("ext_proc.v3.ExternalProcessor"), { grpc_service: grpc }),
    ["processor without a service", "PW216", { grpc_service: undefined }, {}],
    ["body over HTTP", "PW215", { grpc_service: undefined, http_service: { http_service: { http_uri: uri } }, processing_mode: { request_body_mode: "BUFFERED" } }, { grpc_service: undefined, http_service: { http_service: { http_uri: uri } } }],
    ["duplex body without trailers", "PW216", { processing_mode: { response_body_mode: "FULL_DUPLEX_STREAMED" } }, { processing_mode: { response_body_mode: "FULL_DUPLEX_STREAMED", response_trailer_mode: "SEND" } }],
    ["two route cache settings", "PW215", { disable_clear_route_cache: true, route_cache_action: "CLEAR" }, { route_cache_action: "CLEAR" }],
    ["attribute that is no expression", "PW221", { request_attributes: ["request."] }, { request_attributes: ["request.path"] }],
  ),
  ...pairs(
    over(jwt, { providers: { a: { remote_jwks: { http_uri: uri } } } }),
    ["unknown provider in a list", "PW225", requires({ requires: { requires_any: { requirements: [{ provider_name: "b" }, { allow_missing: {} }] } } }), requires({ requires: { requires_any: { requirements: [{ provider_name: "a" }, { allow_missing: {} }] } } })],
    ["unknown requirement", "PW225", requires({ requirement_name: "b" }), { ...requires({ requirement_name: "b" }), requirement_map: { b: { provider_name: "a" } } }],
    ["key set's URL without a scheme", "PW217", { providers: { a: { remote_jwks: { http_uri: { ...uri, uri: "id.example/keys" } } } } }, { providers: { a: { remote_jwks: { http_uri: { ...uri, uri: "ftp://backend/keys" } } } } }],
  ),
  ...each("key set", localKeys, "PW217", ["a", keys(), JSON.stringify(secretKey), keys({ kty: "RSA", n: "AQAB" }), keys({ kty: "EC", crv: "P-256", x: "AQ", y: "AQ" }), "-----BEGIN PUBLIC KEY-----"]),
  ...each("key set", localKeys, undefined, [keys(secretKey), keys({ kty: "nope" }, secretKey), keys({ kty: "RSA", n: "_".repeat(340), e: "AQAB" })]),
  ...pairs(
    (users) => filter("basic_auth.v3.BasicAuth")({ users: inline(users) }),
    ["bcrypt password", "PW217", "a:$2y$05$abc", `# note\na:${hash}\n`],
    ["user listed twice", "PW217", `a:${hash}\na:${hash}`, `a:${hash}\nb:${hash}`],
    ["users with Windows line ends", "PW217", `a:${hash}\r\n`, `# note\r\na:${hash}`],
  ),
  ...pairs(
    over(filter("api_key_auth.v3.ApiKeyAuth"), { key_sources: [{ header: "a" }] }),
    ["API key listed twice", "PW218", { credentials: [{ key: "a", client: "a" }, { key: "a", client: "b" }] }, { credentials: [{ key: "a", client: "a" }, { key: "b", client: "a" }] }],
    ["empty key source", "PW216", { key_sources: [{}] }, { key_sources: [{ cookie: "a" }] }],
  ),
  ...pairs(
    over((config) => filter("oauth2.v3.OAuth2")({ config }), oauth),
    ["relative authorisation endpoint", "PW217", { authorization_endpoint: "/authorize" }, {}],
    ["token both forwarded and preserved", "PW215", { forward_bearer_token: true, preserve_authorization_header: true }, { forward_bearer_token: true }],
    ["end of session without OpenID", "PW216", { end_session_endpoint: "https://a" }, { end_session_endpoint: "https://a", auth_scopes: ["openid"] }],
  ),
  ...pairs(
    filter("rbac.v3.RBAC"),
    ["range with its length in the address", "PW210", policy({ any: true }, { remote_ip: range("10.0.0.0/8") }), policy({ any: true }, { remote_ip: range("10.0.0.0", 64) })],
    ["empty port range", "PW217", policy({ destination_port_range: { start: 80, end: 80 } }), policy({ destination_port_range: { start: 80, end: 81 } })],
    ["regex in a permission", "PW206", policy({ url_path: { path: { safe_regex: { regex: "(" } } } }), policy({ url_path: { path: { prefix: "(" } } })],
    ["parsed CEL with an unknown function", "PW221", parsed(call("!_", call("string", requestPath))), parsed(call("!_", call("size", requestPath)))],
    ["parsed CEL with an unknown method", "PW221", parsed(method(requestPath, "lowerAscii")), parsed(method(name("re"), "capture", requestPath, text("(a)")))],
    ["parsed CEL with a macro", "PW221", parsed({ comprehension_expr: loop }), parsed(call("@in", requestPath, { list_expr: { elements: [text("/")] } }))],
    ["parsed CEL with a bad regex", "PW206", parsed(method(requestPath, "matches", text("("))), parsed(method(requestPath, "matches", text("^/a")))],
    ["parsed CEL with a hole", "PW832", parsed(call("_==_", requestPath, {})), parsed(call("_[_]", { struct_expr: { entries: [{ map_key: text("/"), value: text("a") }] } }, requestPath))],
    ["RBAC that reads the status", "PW203", { matcher: list(allow, status) }, { matcher: list(allow) }],
    ["RBAC with another action", "PW203", { matcher: list(skip) }, { shadow_matcher: list(allow) }],
    ["CEL input with a text match", "PW215", { matcher: list(allow, celInput) }, { matcher: list(allow) }],
  ),
  ...pairs(
    composite,
    ["executed filter that breaks a constraint", "PW201", list(execute({ typed_config: buffer(0) })), list(execute({ typed_config: buffer(1) }))],
    ["empty chain to execute", "PW216", list(execute({ filter_chain: {} })), list(execute({ filter_chain: { typed_config: [buffer(1)] } }))],
    ["action that executes nothing", "PW216", list(execute({})), list(skip)],
    ["CEL match given as text", "PW832", list(skip, celInput, celMatch("true")), list(skip)],
    ["filter's matcher that keeps matching", "PW217", { on_no_match: { action: skip, keep_matching: true } }, { on_no_match: { action: skip } }],
  ),
  ...pairs(
    filter("custom_response.v3.CustomResponse"),
    ["response policy of another kind", "PW203", { custom_response_matcher: list(skip, status) }, respond("local_response_policy.v3.LocalResponsePolicy", { body: inline("100%") })],
    ["redirect to a relative URI", "PW217", redirect({ uri: "/error" }), redirect({ uri: "https://a.example/error" })],
    ["redirect that rewrites a prefix", "PW217", redirect({ redirect_action: { prefix_rewrite: "/a" } }), redirect({ redirect_action: { path_redirect: "/a" } })],
    ["redirect that rewrites by regex", "PW217", redirect({ redirect_action: { regex_rewrite: { pattern: { regex: "a" } } } }), redirect({ redirect_action: { host_redirect: "a" } })],
  ),
  ...pairs(
    filter("header_mutation.v3.HeaderMutation"),
    ["command in a mutation", "PW207", mutate({ append: header("a", "%A%") }), mutate({ append: header("a", "%REQ(a)%") })],
    ["path set by a mutation", "PW208", mutate({ append: header(":path") }), mutate({ remove: ":path" })],
    ["empty query mutation", "PW216", query({}), query({ remove: "a" })],
    ["number for a query parameter", "PW217", query({ append: { record: { key: "a", value: 1 } } }), query({ append: { record: { key: "a", value: "1" } } })],
  ),
  ...pairs(
    filter("header_to_metadata.v3.Config"),
    ["header beside a cookie", "PW215", rule({ cookie: "a" }), rule({ header: undefined, cookie: "a" })],
    ["rule that does nothing", "PW216", rule({ on_header_present: undefined }), rule({ remove: true })],
    ["missing header without a value", "PW216", rule({ on_header_missing: { key: "a" } }), rule({ on_header_missing: { key: "a", value: "a" } })],
  ),
  ...pairs(
    filter("json_to_metadata.v3.JsonToMetadata"),
    ["missing JSON without a value", "PW216", jsonRule({ on_missing: { key: "a" } }), jsonRule({ on_missing: { key: "a", value: 1 } })],
  ),
  ...pairs(
    filter("compressor.v3.Compressor"),
    ["decompressor for a compressor", "PW203", { compressor_library: extension("compression.gzip.decompressor.v3.Gzip") }, { compressor_library: extension("compression.brotli.compressor.v3.Brotli") }],
    ["gzip window out of range", "PW201", { compressor_library: extension("compression.gzip.compressor.v3.Gzip", { window_bits: 16 }) }, { compressor_library: extension("compression.gzip.compressor.v3.Gzip", { window_bits: 15 }) }],
  ),
  ...pairs(
    filter("fault.v3.HTTPFault"),
    ["abort with a status below 200", "PW201", { abort: { http_status: 100 } }, { abort: { http_status: 503, percentage: { numerator: 200 } } }],
  ),
  ...pairs(
    filter("lua.v3.Lua"),
    ["script in two places", "PW215", { inline_code: "x = 1", default_source_code: inline("x = 1") }, { inline_code: "x = 1", source_codes: { a: inline("x = 1") } }],
    ["named script", "PW220", { source_codes: { a: inline("x =") } }, {}],
  ),
  ...pairs(
    filter("set_filter_state.v3.Config"),
    ["filter state without a factory", "PW203", state({}), state({ factory_key: "envoy.string" })],
  ),
  ...pairs(filter("cdn_loop.v3.CdnLoopConfig"), ["CDN name with a space", "PW217", { cdn_id: "a b" }, { cdn_id: "a.example:80" }]),
  ...pairs(filter("cache.v3.CacheConfig"), ["cache without a store", "PW216", {}, { typed_config: any("envoy.extensions.http.cache.simple_http_cache.v3.SimpleHttpCacheConfig") }]),
  ...pairs(filter("health_check.v3.HealthCheck"), ["cached answer of its own", "PW215", { pass_through_mode: false, cache_time: "1s" }, { pass_through_mode: true, cache_time: "1s" }]),
  ...pairs(filter("ip_tagging.v3.IPTagging"), ["tagging without tags", "PW216", {}, { ip_tags: [{ ip_tag_name: "a", ip_list: [range("10.0.0.0")] }] }]),
  ...pairs(
    over(filter("admission_control.v3.AdmissionControl"), { success_criteria: {} }),
    ["success below status 100", "PW217", { success_criteria: { http_criteria: { http_success_status: [{ start: 0, end: 400 }] } } }, { success_criteria: { http_criteria: { http_success_status: [{ start: 100, end: 400 }] } } }],
    ["success rate as a fraction", "PW217", { sr_threshold: { default_value: { value: 0.95 }, runtime_key: "a" } }, { sr_threshold: { default_value: { value: 95 }, runtime_key: "a" } }],
  ),
  ...pairs(
    ({ cookie = { name: "a" }, kind = "cookie" }) => filter("stateful_session.v3.StatefulSession")({ session_state: extension("http.stateful_session.cookie.v3.CookieBasedSessionState", { cookie }, `envoy.http.stateful_session.${kind}`) }),
    ["session cookie without a name", "PW201", { cookie: {} }, {}],
    ["session state under a made-up name", "PW203", { kind: "mine" }, {}],
    ["session state under another's name", "PW204", { kind: "header" }, {}],
  ),
  ...pairs(
    (upstream_http_filters) => manager({ http_filters: [extension("filters.http.router.v3.Router", { upstream_http_filters })] }),
    ["upstream filters without the codec", "PW205", [mutation], [mutation, codec]],
    ["downstream filter upstream", "PW203", [extension("filters.http.cors.v3.Cors"), codec], [codec]],
  ),
  ...loading("percent sign in a filter's gRPC metadata", "PW862", filter("ext_authz.v3.ExtAuthz")({ grpc_service: { ...grpc, initial_metadata: [{ key: "a", value: "a%20b" }] } })),
  ...each("module", filter("dynamic_modules.v3.DynamicModuleFilter"), "PW831", [{ dynamic_module_config: { name: "absent" } }]),
  ...pairs(filter("basic_auth.v3.BasicAuth"), ["basic auth without users", "PW216", {}, { users: inline(`a:${hash}`) }], ["empty list of users", "PW216", { users: inline("") }, { users: inline("#") }]),
  ...pairs(
    over(jwt, { providers: { a: { remote_jwks: { http_uri: uri } } } }),
    ["audiences of no provider", "PW216", requires({ requires: { provider_and_audiences: { audiences: ["a"] } } }), requires({ requires: { provider_and_audiences: { provider_name: "a" } } })],
  ),
  ...inEnvoy(
    { since: "1.40" },
    pairs(
      (claim) => jwt({ providers: { a: { remote_jwks: { http_uri: uri }, claim_to_headers: [{ header_name: "a", ...claim }] } } }),
      ["header of no claim", "PW216", {}, { claim_name: "a" }],
      ["claim by both name and path", "PW215", { claim_name: "a", claim_path: [{ key: "a" }] }, { claim_path: [{ key: "a" }] }],
    ),
  ),
  ...pairs(
    over((config) => filter("oauth2.v3.OAuth2")({ config }), oauth),
    ["OAuth client without a secret", "PW216", withoutSecret, { ...withoutSecret, auth_type: "TLS_CLIENT_AUTH" }],
  ),
  ...pairs(
    over(filter("ext_proc.v3.ExternalProcessor"), { grpc_service: grpc }),
    ["processor with two services", "PW215", { http_service: { http_service: { http_uri: uri } } }, {}],
    ["duplex request without trailers", "PW216", { processing_mode: { request_body_mode: "FULL_DUPLEX_STREAMED" } }, { processing_mode: { request_body_mode: "FULL_DUPLEX_STREAMED", request_trailer_mode: "SEND" } }],
  ),
  ...pairs(
    filter("header_to_metadata.v3.Config"),
    ["rule that reads nothing", "PW216", rule({ header: undefined }), rule({})],
    ["cookie to remove", "PW215", rule({ header: undefined, cookie: "a", remove: true }), rule({ remove: true })],
    ["fixed value beside a rewrite", "PW215", rule({ on_header_present: { ...rewritten, value: "a" } }), rule({ on_header_present: rewritten })],
  ),
  ...pairs(filter("json_to_metadata.v3.JsonToMetadata"), ["JSON rule that does nothing", "PW216", jsonRule({}), jsonRule({ on_present: { key: "a" } })]),
  ...pairs(filter("thrift_to_metadata.v3.ThriftToMetadata"), ["Thrift filter without rules", "PW216", {}, { request_rules: [{ on_present: { key: "a" } }] }]),
  ...pairs(filter("custom_response.v3.CustomResponse"), ["redirect to a fragment", "PW217", redirect({ redirect_action: { path_redirect: "/a#b" } }), redirect({ redirect_action: { path_redirect: "/a?b" } })]),
  ...pairs(
    filter("header_mutation.v3.HeaderMutation"),
    ["query parameter both added and removed", "PW215", query({ append: { record: { key: "a", value: "1" } }, remove: "a" }), query({ remove: "a" })],
    ["query mutation that adds nothing", "PW216", query({ append: {} }), query({ append: { record: { key: "a", value: "" } } })],
  ),
  ...pairs(filter("transform.v3.TransformConfig"), ["transform that clears both caches", "PW215", { clear_cluster_cache: true, clear_route_cache: true }, { clear_route_cache: true }]),
  ...pairs(
    over(filter("local_ratelimit.v3.LocalRateLimit"), { stat_prefix: "a", ...bucket("1s") }),
    ["addend of a number and a format", "PW215", limit({ hits_addend: { number: 2, format: "%REQ(a)%" } }), limit({ hits_addend: { number: 0 } })],
  ),
  ...pairs(
    (code) => filter("admission_control.v3.AdmissionControl")({ success_criteria: { grpc_criteria: { grpc_success_status: [code] } } }),
    ["success by an unknown gRPC code", "PW217", 17, 16],
  ),
  ...pairs(
    (min_rtt_calc_params) => filter("adaptive_concurrency.v3.AdaptiveConcurrency")({ gradient_controller_config: { concurrency_limit_params: { concurrency_update_interval: "1s" }, min_rtt_calc_params } }),
    ["round trip that is neither measured nor fixed", "PW216", {}, { fixed_value: "1s" }],
  ),
  ...pairs(
    filter("rbac.v3.RBAC"),
    ["port range past the last port", "PW217", policy({ destination_port_range: { start: 80, end: 65537 } }), policy({ destination_port_range: { start: 0, end: 65536 } })],
    ["match on nothing upstream", "PW216", upstream({}), upstream({ upstream_port_range: { start: 80, end: 81 } })],
    ["client certificate of no kind", "PW216", authenticated({}), authenticated({ any_validated_client_certificate: true })],
    ["hash threshold above its modulo", "PW217", hashed(11), hashed(10)],
  ),
  ...each("Lambda route", (fields) => perRoute("aws_lambda.v3.PerRouteConfig", fields), "PW216", [{}]),
  ...refused("two sources of the address to locate", ["PW215", "PW830"], filter("geoip.v3.Geoip")({ provider: maxmind, xff_config: {}, custom_header_config: { header_name: "a" } })),
  ...inEnvoy(
    { since: "1.39" },
    pairs(over((config) => filter("oauth2.v3.OAuth2")({ config }), oauth), ["pass-through on the ID token's header", "PW215", passing("X-Id"), passing("x-other")]),
    pairs(filter("ip_tagging.v3.IPTagging"), ["tags that are not in a file", "PW216", { ip_tags_datasource: inline("ip_tags: []") }, tags]),
    refused("tags both listed and in a file", ["PW215", "PW830"], filter("ip_tagging.v3.IPTagging")({ ...tags, ip_tags_datasource: { filename: "/absent.yaml" } })),
    pairs(filter("bandwidth_share.v3.BandwidthShare"), ["prefix for trailers that are off", "PW216", { response_trailer_prefix: "a" }, { response_trailer_prefix: "a", enable_response_trailers: true }]),
  ),
  ...each("module", filter("dynamic_modules.v3.DynamicModuleFilter"), "PW216", [{ dynamic_module_config: {} }]),
];
