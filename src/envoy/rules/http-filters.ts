import { stringAt, type JsonObject } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import {
  all,
  atLeastOne,
  atMostOne,
  exactlyOne,
  fault,
  has,
  inPackage,
  messages,
  must,
  notBuilt,
  opaque,
  strings,
  unless,
  unmodelled,
  values,
  when,
} from "../compose.js";
import type { Rule, Rules } from "../rule.js";
import { celExpression } from "../values/cel.js";
import { content } from "../values/data-source.js";
import { luaScript } from "../values/lua.js";
import { inEnvoy } from "../versions.js";
import { absoluteUrl } from "./auth.js";
import { endsWithTerminal, upstreamHttpChain } from "./filter-order.js";
import { httpInputs, matcher } from "./matcher.js";

const sendsOnlyHeaders: Rule = must(
  (mode) =>
    !has(mode, "request_body_mode|response_body_mode") &&
    ![mode.request_trailer_mode, mode.response_trailer_mode].includes("SEND"),
  "with http_service, ext_proc can send only headers",
  "use grpc_service, or leave bodies and trailers out",
  "PW215",
);

const duplexSendsTrailers = (side: string): Rule =>
  must(
    (mode) => mode[`${side}_body_mode`] !== "FULL_DUPLEX_STREAMED" || mode[`${side}_trailer_mode`] === "SEND",
    `FULL_DUPLEX_STREAMED needs the ${side}'s trailers`,
    `set ${side}_trailer_mode to SEND`,
    "PW216",
  );

const externalProcessor = all(
  exactlyOne("grpc_service", "http_service"),
  atMostOne("disable_clear_route_cache", "route_cache_action"),
  when("http_service", messages("processing_mode", sendsOnlyHeaders)),
  messages("processing_mode", duplexSendsTrailers("request"), duplexSendsTrailers("response")),
  strings("request_attributes|response_attributes.*", celExpression(false)),
);

const headerToMetadata = all(
  exactlyOne("header", "cookie"),
  atLeastOne("on_header_present", "on_header_missing"),
  atMostOne("cookie", "remove"),
  messages("on_header_present", atMostOne("value", "regex_value_rewrite")),
  messages("on_header_missing", atLeastOne("value")),
);

const valueToMetadata = all(
  atLeastOne("on_present", "on_missing"),
  messages("on_missing|on_error", atLeastOne("value")),
);

const filterStateValue: Rule = (value, { build, report }) => {
  const key = stringAt(value, "factory_key") ?? stringAt(value, "object_key") ?? "";
  if (build.extensions.hasName("filter_state.object", key)) return;
  if (build.unlisted === "any")
    return report(
      "PW832",
      [],
      `the stock image has no filter state factory named ${quoted(key)}`,
      "check the proxy's image",
    );
  report("PW203", [], `Envoy has no filter state factory named ${quoted(key)}`, "set factory_key to envoy.string");
};

const token = "[\\w!#$%&'*+.^`|~-]+";
const cdnId = new RegExp(`^(${token}|\\[[0-9a-fA-F:.]*\\])(:\\d*)?$`);

const skipAction = "envoy.extensions.filters.common.matcher.action.v3.SkipFilter";
const executeAction = "envoy.extensions.filters.http.composite.v3.ExecuteFilterAction";
const filterMatcher = matcher({ inputs: httpInputs, actions: [skipAction, executeAction], stopsAtFirst: true });
const responsePolicies = "envoy.extensions.http.custom_response";

const redirectPolicy = all(
  strings("uri", absoluteUrl),
  messages(
    "redirect_action",
    values(
      "prefix_rewrite|regex_rewrite",
      fault("PW217", "a custom response cannot rewrite the path", "use path_redirect"),
    ),
    strings(
      "path_redirect",
      must((path) => !path.includes("#"), "a custom response cannot redirect to a fragment", "remove it"),
    ),
  ),
);

const cache = all(
  unless("disabled", atLeastOne("typed_config")),
  when(({ disabled }) => disabled === true, values("typed_config", notBuilt)),
);

/** A dictionary's repeat offsets are small numbers of 32 bits, and a variable cannot hold their zero bytes. */
const binaryDictionary = strings(
  "environment_variable",
  fault("PW217", "a variable cannot hold a Zstandard dictionary, and Envoy crashes on anything else", "use a file"),
);

const doesNotPassThrough = (check: JsonObject): boolean => check.pass_through_mode === false;

/** Filters whose loading reads protobuf descriptors or the file system, or is too new to have been studied. */
const notModelled = [
  "ai_protocol_manager.v3.AiProtocolManager",
  "ai_protocol_manager.v3.AiProtocolManagerPerRoute",
  "aws_eventstream_parser.v3.AwsEventstreamParser",
  "file_server.v3.FileServerConfig",
  "file_system_buffer.v3.FileSystemBufferFilterConfig",
  "grpc_field_extraction.v3.GrpcFieldExtractionConfig",
  "grpc_json_reverse_transcoder.v3.GrpcJsonReverseTranscoder",
  "grpc_json_transcoder.v3.GrpcJsonTranscoder",
  "mcp_json_rest_bridge.v3.McpJsonRestBridge",
  "mcp_json_rest_bridge.v3.McpJsonRestBridgePerRoute",
  "mcp_router.v3.McpRouter",
  "proto_api_scrubber.v3.ProtoApiScrubberConfig",
  "proto_message_extraction.v3.ProtoMessageExtractionConfig",
  "tap.v3.Tap",
];

export const httpFilterRules: Rules = {
  ...inPackage("envoy.extensions.filters.http", {
    ...Object.fromEntries(notModelled.map((type) => [type, opaque("this filter's config")])),
    "cache.v3.CacheConfig": cache,
    "cache_v2.v3.CacheV2Config": cache,
    "cdn_loop.v3.CdnLoopConfig": strings(
      "cdn_id",
      must((id) => cdnId.test(id), "this is not a CDN identifier", "use a host name or a token"),
    ),
    // The field is in 1.38's API, but source/extensions/filters/http/composite/config.cc reads it only since 1.39.
    "composite.v3.Composite": messages(
      "matcher",
      inEnvoy(
        { before: "1.39" },
        notBuilt,
        fault("PW229", "Envoy ignores Composite.matcher before 1.39", "wrap the filter in an ExtensionWithMatcher"),
      ),
      inEnvoy({ since: "1.39" }, filterMatcher),
    ),
    "composite.v3.CompositePerRoute": messages("matcher", filterMatcher),
    "composite.v3.ExecuteFilterAction": atLeastOne(
      "typed_config",
      "dynamic_config",
      "filter_chain",
      "filter_chain_name",
    ),
    "composite.v3.FilterChainConfiguration": atLeastOne("typed_config"),
    "custom_response.v3.CustomResponse": messages(
      "custom_response_matcher",
      matcher({
        inputs: httpInputs,
        actions: [
          `${responsePolicies}.local_response_policy.v3.LocalResponsePolicy`,
          `${responsePolicies}.redirect_policy.v3.RedirectPolicy`,
        ],
      }),
    ),
    "ext_proc.v3.ExternalProcessor": externalProcessor,
    "geoip.v3.Geoip": atMostOne("xff_config", "custom_header_config"),
    "header_to_metadata.v3.Config.Rule": headerToMetadata,
    "health_check.v3.HealthCheck": when(
      doesNotPassThrough,
      strings("cache_time", fault("PW215", "cache_time goes only with pass_through_mode", "remove it")),
    ),
    "ip_tagging.v3.IPTagging": all(
      exactlyOne("ip_tags", "ip_tags_datasource"),
      messages("ip_tags_datasource", atLeastOne("filename")),
    ),
    "json_to_metadata.v3.JsonToMetadata.Rule": valueToMetadata,
    "lua.v3.Lua": all(
      atMostOne("inline_code", "default_source_code"),
      strings("inline_code", luaScript),
      messages("default_source_code", content(luaScript)),
      messages("source_codes.*", content(luaScript)),
    ),
    "lua.v3.LuaPerRoute": messages("source_code", content(luaScript)),
    "on_demand.v3.OnDemandCds": all(
      atLeastOne("source"),
      strings("resources_locator", unmodelled("a resource locator")),
    ),
    "router.v3.Router": endsWithTerminal("upstream_http_filters", upstreamHttpChain),
    "thrift_to_metadata.v3.ThriftToMetadata": atLeastOne("request_rules", "response_rules"),
    "thrift_to_metadata.v3.Rule": valueToMetadata,
  }),
  ...inPackage("envoy.extensions", {
    "common.matching.v3.ExtensionWithMatcher": messages("matcher|xds_matcher", filterMatcher),
    "common.matching.v3.ExtensionWithMatcherPerRoute": messages("xds_matcher", filterMatcher),
    "filters.common.set_filter_state.v3.FilterStateValue": filterStateValue,
    "http.custom_response.redirect_policy.v3.RedirectPolicy": redirectPolicy,
    // Since 1.40 a check at load stands in for a constraint (api/envoy/extensions/http/injected_credentials/oauth2/v3/oauth2.proto).
    "http.injected_credentials.oauth2.v3.OAuth2.ClientCredentials": inEnvoy(
      { since: "1.40" },
      when((client) => client.auth_type !== "TLS_CLIENT_AUTH", atLeastOne("client_secret")),
    ),
    "compression.zstd.compressor.v3.Zstd": all(
      when("dictionary", unmodelled("a dictionary")),
      messages("dictionary", binaryDictionary),
    ),
    "compression.zstd.decompressor.v3.Zstd": all(
      when("dictionaries", unmodelled("a dictionary")),
      messages("dictionaries.*", binaryDictionary),
    ),
    "geoip_providers.maxmind.v3.MaxMindConfig": fault(
      "PW830",
      "Envoy crashes unless it can open the MaxMind databases",
      "check that the proxy's pod has them",
    ),
  }),
};
