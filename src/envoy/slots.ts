import type { DescField } from "@bufbuild/protobuf";
import { fieldOf } from "../xds/schema.js";
import { anyType } from "../xds/well-known.js";
import { all, unmodelled } from "./compose.js";
import { extensionOf, extensionTypedByName, perRouteConfig, plainAny, read, unread, type Slot } from "./lookup.js";
import { perRouteRules } from "./rules/per-route.js";
import { discoveredFilter } from "./stalls.js";
import { upstreamSlots } from "./upstream/slots.js";

const ignored: Slot = () => unread;

/** The rule of the owner, or of a message further out, does the look-up, as the category depends on it. */
const lookedUpByRule: Slot = () => read;

const notModelled: Slot = (value, _owner, context) => {
  unmodelled("this extension")(value, context);
  return unread;
};

const discovered: Slot = (source, _owner, context) => {
  all(discoveredFilter, unmodelled("this extension"))(source, context);
  return read;
};

const onRequest: Slot = () => ({ after: "a request needs it" });

const httpFilter = extensionOf("envoy.filters.http");
const upstreamHttpFilter = extensionOf("envoy.filters.http.upstream");
const perRoute = perRouteConfig(perRouteRules);

/** Keys end a field's full name, and are just long enough to be unambiguous. A test holds them to the schema. */
export const slots: Readonly<Record<string, Slot>> = {
  "Listener.listener_filters": lookedUpByRule,
  "Listener.api_listener": ignored,
  "Listener.fcds_config": ignored,
  config_discovery: discovered,
  "ExtensionConfigSource.default_config": () => read,
  "ConnectionBalanceConfig.extend_balance": extensionOf("envoy.network.connection_balance"),
  "listener.v3.FilterChain.filters": extensionOf("envoy.filters.network"),
  "FilterChain.transport_socket": extensionOf("envoy.transport_sockets.downstream"),
  "UdpListenerConfig.udp_packet_packet_writer_config": extensionOf("envoy.udp_packet_writer"),
  crypto_stream_config: extensionOf("envoy.quic.server.crypto_stream"),
  proof_source_config: extensionOf("envoy.quic.proof_source"),
  connection_id_generator_config: extensionOf("envoy.quic.connection_id_generator"),
  server_preferred_address_config: extensionOf("envoy.quic.server_preferred_address"),
  connection_debug_visitor_config: extensionOf("envoy.quic.connection_debug_visitor"),
  client_packet_writer: ignored,

  "HttpConnectionManager.http_filters": httpFilter,
  "HttpConnectionManager.UpgradeConfig.filters": httpFilter,
  "HttpConnectionManager.typed_header_validation_config": ignored,
  original_ip_detection_extensions: extensionOf("envoy.http.original_ip_detection"),
  early_header_mutation_extensions: extensionOf("envoy.http.early_header_mutation"),
  "RequestIDExtension.typed_config": extensionOf("envoy.request_id"),
  stateful_formatter: extensionOf("envoy.http.stateful_header_formatters"),
  "HttpConnectionManager.Tracing.provider": extensionOf("envoy.tracers"),
  resource_detectors: extensionOf("envoy.tracers.opentelemetry.resource_detectors"),
  "OpenTelemetryConfig.sampler": extensionOf("envoy.tracers.opentelemetry.samplers"),
  "OpenTelemetryConfig.exporter": extensionOf("envoy.tracers.opentelemetry.exporters"),
  wrapped_sampler: extensionOf("envoy.tracers.opentelemetry.samplers"),
  "AccessLog.typed_config": lookedUpByRule,
  extension_filter: extensionOf("envoy.access_loggers.extension_filters"),
  formatters: extensionOf("envoy.formatter"),
  "StringMatcher.custom": extensionOf("envoy.string_matcher"),

  typed_per_filter_config: perRoute,
  "route.v3.FilterConfig.config": perRoute,
  "ClusterSpecifierPlugin.extension": extensionOf("envoy.router.cluster_specifier_plugin"),
  route_specifiers: extensionOf("envoy.router.route_specifiers"),
  "InternalRedirectPolicy.predicates": extensionOf("envoy.internal_redirect_predicates", { unvalidated: true }),
  "RateLimit.Action.extension": lookedUpByRule,
  "core.v3.RetryPolicy.retry_back_off": onRequest,
  "core.v3.RetryPolicy.retry_priority": notModelled,
  "core.v3.RetryPolicy.retry_host_predicate": notModelled,
  retry_host_predicate: extensionOf("envoy.retry_host_predicates", { unvalidated: true }),
  retry_priority: extensionOf("envoy.retry_priorities", { unvalidated: true }),
  retry_options_predicates: extensionOf("envoy.retry_options_predicates"),
  early_data_policy: extensionOf("envoy.route.early_data_policy"),
  path_match_policy: extensionOf("envoy.path.match"),
  path_rewrite_policy: extensionOf("envoy.path.rewrite"),

  "SinglePredicate.input": lookedUpByRule,
  "SinglePredicate.custom_match": extensionOf("envoy.matching.input_matchers"),
  "MatcherTree.input": lookedUpByRule,
  "MatcherTree.custom_match": extensionOf("envoy.matching.http.custom_matchers"),
  "OnMatch.action": lookedUpByRule,

  upstream_http_filters: upstreamHttpFilter,
  "ExtensionWithMatcher.extension_config": httpFilter,
  "ExecuteFilterAction.typed_config": httpFilter,
  "FilterChainConfiguration.typed_config": httpFilter,
  "filter_chain.v3.FilterChain.filters": httpFilter,
  "CheckSettings.http_service": onRequest,
  "CheckSettings.grpc_service": onRequest,
  "CacheConfig.typed_config": extensionOf("envoy.http.cache"),
  "CacheV2Config.typed_config": extensionOf("envoy.http.cache_v2"),
  compressor_library: plainAny(extensionOf("envoy.compression.compressor")),
  decompressor_library: plainAny(extensionOf("envoy.compression.decompressor")),
  "CredentialInjector.credential": extensionOf("envoy.http.injected_credentials"),
  modify_request_headers_action: extensionOf(
    "envoy.http.custom_response.redirect_policy.modify_request_headers_action",
  ),
  processing_request_modifier: extensionOf("envoy.http.ext_proc.processing_request_modifiers"),
  on_processing_response: extensionOf("envoy.http.ext_proc.response_processors"),
  "Geoip.provider": extensionOf("envoy.geoip_providers"),
  content_parser: extensionOf("envoy.content_parsers"),
  session_state: extensionTypedByName("envoy.http.stateful_session"),
  "Permission.matcher": extensionOf("envoy.rbac.matchers"),
  "Permission.uri_template": extensionOf("envoy.path.match"),
  "Principal.custom": extensionOf("envoy.rbac.principals"),
  session_filters: extensionOf("envoy.filters.udp.session"),
  "KeyValueStoreConfig.config": extensionOf("envoy.common.key_value"),
  typed_dns_resolver_config: extensionOf("envoy.network.dns_resolver"),
  // These are header options that Envoy's usual header parser does not see.
  "HttpService.request_headers_to_add": ignored,

  ...upstreamSlots,
};

/** An entry such as a filter or a transport socket, whose own slot says what becomes of its typed_config. */
const isEntry = ({ name, parent }: DescField): boolean =>
  name === "typed_config" && fieldOf(parent, "name") !== undefined;

const holdsPayload = (field: DescField): boolean =>
  (field.message?.typeName === anyType && !isEntry(field)) || field.message?.name === "TypedExtensionConfig";

function find(field: DescField): Slot | undefined {
  const parts = `${field.parent.typeName}.${field.name}`.split(".");
  const key = parts.map((_, start) => parts.slice(start).join(".")).find((end) => Object.hasOwn(slots, end));
  return key ? slots[key] : holdsPayload(field) ? ignored : undefined;
}

const found = new WeakMap<DescField, Slot | undefined>();

/** A payload in a field that the table leaves out is one that Envoy does not unpack at load. */
export function slotOf(field: DescField): Slot | undefined {
  if (!found.has(field)) found.set(field, find(field));
  return found.get(field);
}

/** Whether a field holds a payload that Envoy never unpacks, so that names in it stand for nothing. */
export const isInert = (field: DescField | undefined): boolean =>
  field !== undefined && holdsPayload(field) && slotOf(field) === ignored;
