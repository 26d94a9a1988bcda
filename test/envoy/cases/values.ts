import { action, any, extension, header, httpFilter, inline, manager, route } from "../world.js";
import { each, loading, pairs } from "./case.js";

export const regex = (pattern) => route({ match: { safe_regex: { regex: pattern } } });

const log = (fields) => manager({ access_log: [extension("access_loggers.stream.v3.StdoutAccessLog", fields)] });
const logFormat = (text, more = {}) => log({ log_format: { text_format_source: inline(text), ...more } });

const lua = (script) => httpFilter("lua.v3.Lua", { default_source_code: inline(script) });

const cel = (expression) =>
  manager({
    access_log: [
      {
        ...extension("access_loggers.stream.v3.StdoutAccessLog"),
        filter: { extension_filter: extension("access_loggers.filters.cel.v3.ExpressionFilter", { expression }) },
      },
    ],
  });

const template = (path_template) => ({
  path_match_policy: extension("path.match.uri_template.v3.UriTemplateMatchConfig", { path_template }),
});
const rewrite = (path_template_rewrite) => ({
  cluster: "backend",
  path_rewrite_policy: extension("path.rewrite.uri_template.v3.UriTemplateRewriteConfig", { path_template_rewrite }),
});
export const matched = (text) => route({ match: template(text) });
const rewritten = (text) => route({ match: template("/a/{id}/{rest=**}"), route: rewrite(text) });

const cidr = (address_prefix) => manager({ internal_address_config: { cidr_ranges: [{ address_prefix }] } });

const formatter = (type, fields = {}) => ({ formatters: [extension(`formatter.${type}`, fields)] });
const nested = (levels) => (levels === 0 ? 1 : { a: nested(levels - 1) });

// prettier-ignore
export const valueCases = [
  ...each("regex", regex, "PW206", [
    "(?!a)", "(?<=a)b", "(a)\\1", "(a", "a)", "[a", "[z-a]", "*a", "a**", "a{1001}", "(a{100}){100}", "a\\", "\\Z",
    "\\h", "a++", "(?>a)", "\\p{Nope}", "\\p{Emoji}", "[[:nope:]]", "(?#note)", "(?x)a b", "\\u0041",
  ]),
  ...each("regex", regex, undefined, [
    "^/api/v[0-9]+/.*$", "(?i)a|b", "(?P<id>\\d+)", "(?<id>a)(?<id>b)", "a{1000}", "a{,3}", "\\Qa(\\E", "[]a]", "\\C",
    "\\pL\\p{Greek}", "[[:alpha:]]+?", "/é/", "\\/a\\-b", "\\Aa\\z", "/{id}",
  ]),

  ...each("format", logFormat, "PW207", [
    "100%", "%NOPE%", "%duration%", "%REQ%", "%REQ(a?b?c)%", "%REQ(a b)%", "%DURATION(a)%", "%DURATION:3%", "%REQ(a)",
    "%START_TIME(%n)%", "%FILTER_STATE(a:NOPE)%", "%FILTER_STATE(a:FIELD)%", "%GRPC_STATUS(NOPE)%", "%PATH(X)%",
    "%METADATA(NOPE:a)%", "%COMMON_DURATION(DS_RX_BEG)%", "%REQ_WITHOUT_QUERY(:path)%", "%COALESCE(a)%", "a%20b",
    "%ENVIRONMENT%", "%UPSTREAM_METADATA%", "%DYNAMIC_METADATA%", "%RESPONSE_HEADERS(a)%",
  ]),
  ...each("format", logFormat, undefined, [
    "100%%", "%REQ(X-ENVOY-ORIGINAL-PATH?:PATH):20%", "%START_TIME(%Y-%m-%dT%T.%3fZ)%", "%FILTER_STATE(a:FIELD:b)%",
    "%METADATA(ROUTE:a:b)%", "%COMMON_DURATION(DS_RX_BEG:US_TX_END:us)%", "%PATH(NQ:ORIG)%", "%ENVIRONMENT(NOT_SET)%",
    "%CEL(request.headers['a'])%", '%COALESCE({"operators":["DURATION",{"command":"REQ","param":"a"}]})%',
    "%DYNAMIC_METADATA(envoy.lb:a)%", "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%", "%UPSTREAM_METADATA(a:b)%",
  ]),
  ...pairs(
    (more) => logFormat("%REQ_WITHOUT_QUERY(:path)%", more),
    ["command whose formatter is not listed", "PW207", formatter("metadata.v3.Metadata"), formatter("req_without_query.v3.ReqWithoutQuery")],
  ),
  ...pairs(
    (text) => log({ log_format: { json_format: { outer: { list: [text] } } } }),
    ["command deep in a JSON format", "PW207", "%NOPE%", "%DURATION%"],
  ),
  ...pairs(
    (value) => route({ response_headers_to_add: [header("a", value)] }),
    ["percent sign in a header", "PW207", "50%", "50%%"],
    ["old command in a header", "PW207", "%PER_REQUEST_STATE%", "%PER_REQUEST_STATE(a)%"],
  ),

  ...each("script", lua, "PW220", [
    "function envoy_on_request(h)", "if a != b then end", "x = 1 // 2", "x = 1 & 2", "local a <const> = 1", "x += 1",
    "// note", "function f() continue end", "x = 'a", "goto nowhere", "break", "function f() return ... end",
    "request_handle:logInfo('a')", "error('a')", "x = nope.field", "x = 'a' .. nope", "x = '\\q'",
    `x = ${"(".repeat(50_000)}1${")".repeat(50_000)}`,
  ]),
  ...each("script", lua, undefined, [
    "function envoy_on_request(h) h:headers():add('a', 'b') end", "local M = {} function M.f() end", "x = 1ULL + 0",
    "function f() for i = 1, 2 do goto next; ::next:: end end", "local ffi = require('ffi')", "x = 1;;", "-- nothing",
    "function f() local json = require('absent') end", "local key = os.getenv('A') or 'b'", "x = '\\u{41}\\z \\x41'",
    "local set = {}\nfor _, name in ipairs({'a', 'b'}) do set[name] = true end", "local n = math.floor(1.5)",
    "math.randomseed(os.time())", "local ok, json = pcall(require, 'absent')", "local s = table.concat({'a'}, ',')",
    "cache = cache or {}", "function string.trim(s) end", "local url = 'http://' .. (os.getenv('A') or 'a')", "local n = tonumber(os.getenv('A') or '1')", "local t = {1} local a = t[1]",
  ]),
  ...each("script", lua, "PW830", ["local json = require('cjson')"]),
  ...each("script", lua, "PW833", ["local function f() error('a') end f()", "assert(io.open('/absent'))", "x = 'a' .. os.getenv('ABSENT')", "x = math.floor({})", "for _, a in ipairs({'a'}) do error(a) end"]),
  ...loading("script that runs a loop", "PW833", lua("for i = 1, 3 do x = i end")),

  ...each("CEL expression", cel, "PW221", [
    "response.code >", "a = 1", "(a", "'a", "a and b", "nope(a)", "a.lowerAscii() == 'a'", "[1].exists(x, x == 1)",
    "has(a)", "99999999999999999999 > 1",
  ]),
  ...each("CEL expression", cel, "PW206", ["request.path.matches('(?!a)')"]),
  ...each("CEL expression", cel, undefined, [
    "response.code >= 400 && !request.path.startsWith('/health')", "request.headers['a'] in ['b', \"c\"]",
    "has(request.id) ? size(request.id) > 1u : -1.5e3 < 0", "request.duration > duration('1s')", "nope",
    "request.path.matches('^/a.*')", "trueish", "response.code > 0 // note",
  ]),

  ...each("path template", matched, "PW219", [
    "a", "/a//b", "/{a", "/{1a}", "/{a}/{a}", "/**/{a}", "/{a=**}/*", "/{a}/{b}/{c}/{d}/{e}/{f}", "/a b", "/{a}{b}",
    "/{abcdefghijklmnopq}", "/a?b", "/{a=}", "/{a-b}",
  ]),
  ...each("path template", matched, undefined, ["/", "/a/{id}/", "/{a=b/*}/**", "/**.m3u8", "/{a=**}.ts"]),
  ...each("rewrite template", rewritten, "PW219", ["b", "/{other}", "/{id", "/a//b", "/{id=*}", "/a?b={id}"]),
  ...each("rewrite template", rewritten, undefined, ["/", "/{rest}/x-{id}"]),

  ...each("address", cidr, "PW210", ["10.0.0.0/8", "localhost", "10.1", "256.0.0.1", "010.0.0.1", "[::1]", ":::", " 10.0.0.1"]),
  ...each("address", cidr, undefined, ["10.0.0.1", "::", "2001:DB8::1", "::ffff:10.0.0.1"]),

  ...pairs(
    (timeout) => action({ timeout }),
    ["negative duration", "PW209", "-0.5s", "0s"],
    ["endless duration", "PW209", "9223372036s", "9223372035s"],
  ),
  ...pairs(
    (levels) => route({ metadata: { filter_metadata: { a: nested(levels) } } }),
    ["deep metadata", "PW227", 33, 31],
  ),
  ...pairs(
    (source) => httpFilter("lua.v3.Lua", { default_source_code: source }),
    ["missing file", "PW830", { filename: "/absent.lua" }, { inline_bytes: btoa("x = 1") }],
    ["missing variable", "PW831", { environment_variable: "ABSENT" }, inline("x = 1")],
  ),
  ...pairs(
    (max_program_size) => route({ match: { safe_regex: { regex: "(a|b)+c{40}", google_re2: { max_program_size } } } }),
    ["regex above its own size limit", "PW206", 10, 10_000],
  ),
  ...pairs(
    (fields) => manager({ http_filters: [{ name: "router", typed_config: any("xds.type.v3.TypedStruct", { type_url: "type.googleapis.com/envoy.extensions.filters.http.router.v3.Router", value: fields }) }] }),
    ["TypedStruct of the wrong shape", "PW202", { suppress_envoy_headers: [1] }, { suppress_envoy_headers: true }],
    ["TypedStruct that breaks a constraint", "PW201", { strict_check_headers: ["a"] }, { strict_check_headers: ["x-envoy-retry-on"] }],
  ),
  ...pairs(
    (text) => logFormat(text, formatter("generic_secret.v3.GenericSecret", { secret_configs: { a: { name: "a", sds_config: { ads: {} } } } })),
    ["secret that the formatter lacks", "PW225", "%SECRET(b)%", "%SECRET(a)%"],
  ),
];
