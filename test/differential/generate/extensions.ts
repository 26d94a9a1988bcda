import type { DescField, DescMessage } from "@bufbuild/protobuf";
import { errs, type Context, type Inputs } from "./context.js";

/** Envoy's extension categories, by the last two fields on the way to an Any. The first row that matches decides. */
const categories: [trail: RegExp, category: string][] = [
  [/(HttpProtocolOptions\.http_filters|upstream_http_filters) /, "filters.http.upstream"],
  [/HttpFilter\.|ExecuteFilterAction\./, "filters.http"],
  [/Cluster\.filters /, "filters.upstream_network"],
  [/ Filter\.typed_config/, "filters.network"],
  [/ListenerFilter\./, "filters.listener"],
  [/AccessLog\.typed_config/, "access_loggers"],
  [/ExtensionFilter\./, "access_loggers.extension_filters"],
  [/FilterChain\.transport_socket /, "transport_sockets.downstream"],
  [/TransportSocket\./, "transport_sockets.upstream"],
  [/typed_extension_protocol_options/, "upstream_options"],
  [/Policy\.typed_extension_config /, "load_balancing_policies"],
  [/CustomClusterType\./, "clusters"],
  [/CustomHealthCheck\./, "health_checkers"],
  [/event_logger /, "health_check.event_sinks"],
  [/dns_resolver_config /, "network.dns_resolver"],
  [/\.provider Http\./, "tracers"],
  [/\.sampler /, "tracers.opentelemetry.samplers"],
  [/resource_detectors /, "tracers.opentelemetry.resource_detectors"],
  [/\.compressor_library /, "compression.compressor"],
  [/decompressor_library /, "compression.decompressor"],
  [/ip_detection_extensions /, "http.original_ip_detection"],
  [/early_header_mutation_extensions /, "http.early_header_mutation"],
  [/RequestIDExtension\./, "request_id"],
  [/stateful_formatter /, "http.stateful_header_formatters"],
  [/header_validation_config /, "http.header_validators"],
  [/formatters /, "formatter"],
  [/path_match_policy /, "path.match"],
  [/path_rewrite_policy /, "path.rewrite"],
  [/early_data_policy /, "route.early_data_policy"],
  [/RetryPriority\./, "retry_priorities"],
  [/RetryHostPredicate\./, "retry_host_predicates"],
  [/\.predicates /, "internal_redirect_predicates"],
  [/ClusterSpecifierPlugin\./, "router.cluster_specifier_plugin"],
  [/^Action\.extension /, "rate_limit_descriptors"],
  [/session_state /, "http.stateful_session"],
  [/\.credential /, "http.injected_credentials"],
  [/custom_validator_config /, "tls.cert_validator"],
  [/custom_tls_certificate_selector /, "tls.certificate_selectors"],
  [/local_address_selector /, "upstream.local_address_selector"],
  [/Cluster\.upstream_config /, "upstreams"],
  [/\.input /, "matching.http.input"],
  [/custom_match /, "matching.input_matchers"],
  [/OnMatch\.action /, "matching.action"],
  [/StringMatcher\.custom /, "string_matcher"],
  [/CacheConfig\./, "http.cache"],
];

/** These look for a cloud's metadata service, public resolvers or another peer of their own accord. */
export const reachesOut =
  /aws|gcp|alts|hickory|dynatrace|reverse_(tunnel|connection)|grpc_service\.|google_default|credentials?_(plugin|factory)|call_credentials/i;

/** Half of the HTTP filters are drawn from those that people patch in most. */
const popular =
  /\.(local_ratelimit|ratelimit|ext_authz|ext_proc|jwt_authn|rbac|cors|compressor|fault|header_mutation|lua|buffer)\./;

interface Catalogue {
  readonly byCategory: Map<string, DescMessage[]>;
  readonly perRoute: DescMessage[];
  /** The config of every extension that Envoy Gateway knows, whether or not Envoy is built with it. */
  readonly any: DescMessage[];
}

const catalogues = new WeakMap<object, Catalogue>();

function catalogueOf({ schema, bootstrap }: Inputs): Catalogue {
  if (catalogues.has(bootstrap)) return catalogues.get(bootstrap)!;
  const known = (names: string[]) =>
    [...new Set(names)].sort().flatMap((name) => (reachesOut.test(name) ? [] : (schema.find(name) ?? [])));
  const { extensions } = bootstrap.node;
  const typesIn = (category) =>
    known(extensions.filter((entry) => entry.category === category).flatMap(({ type_urls }) => type_urls ?? []));
  const topLevel = schema.messageNames().filter((name) => /^envoy\.extensions\..*\.v3\w*\.\w+$/.test(name));
  const filters = topLevel.filter((name) => name.includes(".filters.http."));
  const catalogue = {
    byCategory: new Map(categories.map(([, category]) => [category, typesIn(`envoy.${category}`)])),
    perRoute: known(
      filters.filter((name) =>
        /(PerRoute\w*|RouteConfig\w*|Overrides?|CorsPolicy|LocalRateLimit|HTTPFault)$/.test(name),
      ),
    ),
    any: known(topLevel),
  };
  catalogues.set(bootstrap, catalogue);
  return catalogue;
}

/** A type for an Any: one that belongs there, or now and then any other. */
export function extensionType(trail: string, context: Context): DescMessage {
  const { byCategory, perRoute, any } = catalogueOf(context);
  const category = categories.find(([pattern]) => pattern.test(trail))?.[1];
  const fitting = /typed_per_filter_config$/.test(trail) ? perRoute : (byCategory.get(category!) ?? []);
  if (fitting.length === 0 || (errs(context) && context.random.chance(0.3))) return context.random.pick(any);
  const common = fitting.filter(({ typeName }) => popular.test(typeName));
  return context.random.pick(common.length > 0 && context.random.chance(0.5) ? common : fitting);
}

export const usableFields = ({ fields }: DescMessage): DescField[] =>
  fields.filter(({ name }) => !reachesOut.test(name));
