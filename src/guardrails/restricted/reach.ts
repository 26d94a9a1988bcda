import { nameOfField, type Difference } from "../difference.js";
import { notOpen, type Decision } from "./violations.js";

/*
 * Every setting of a tenant's own routes and clusters is open to it, since what they come to is judged on the final
 * config. These are the ways out of that judgement: config that reaches past the route or cluster that holds it.
 */

/** Messages that name a socket, a server or a store of the proxy, wherever they stand. */
const outwardMessages = new Set([
  "Address",
  "AlternateProtocolsCacheOptions",
  "ApiConfigSource",
  "BindConfig",
  "EventServiceConfig",
  "GrpcService",
  "HttpUri",
  "SelfConfigSource",
  "SocketOption",
]);

/** The table of effective routes cannot follow the first three. The others are another port or server. */
const outwardFields = new Set([
  "VirtualHost.matcher",
  "RouteAction.cluster_specifier_plugin",
  "Route.non_forwarding_action",
  "HealthCheck.alt_port",
  "Cluster.lrs_server",
]);

/** The kinds of extension that act on one route's requests or one cluster's connections alone. */
const containedPackages = [
  "clusters.dns",
  "compression",
  "early_data",
  "http.header_formatters",
  "http.stateful_session",
  "internal_redirect",
  "load_balancing_policies",
  "path",
  "retry",
  "transport_sockets.proxy_protocol",
  "transport_sockets.raw_buffer",
  "transport_sockets.tls.v3",
  "upstreams.http.v3",
].map((name) => `envoy.extensions.${name}.`);

const filterWrapper = "envoy.config.route.v3.FilterConfig";

/** Per-route config does nothing but through a filter that the listener has. */
function usesContainedExtensions({ extensions, trail }: Difference): boolean {
  const types = extensions.filter((type) => type !== filterWrapper);
  const isPerRoute = trail.some(({ name }) => name === "typed_per_filter_config");
  if (isPerRoute && types[0]?.startsWith("envoy.extensions.filters.http.")) return true;
  return types.every((type) => containedPackages.some((name) => type.startsWith(name)));
}

/** Envoy's filters read the namespaces that start with `envoy`. `envoy.lb` only picks among a cluster's own endpoints. */
function isReadByFilters({ address, trail }: Difference): boolean {
  const field = trail.find(({ name }) => name === "filter_metadata" || name === "typed_filter_metadata");
  const key = field && address[address.indexOf(field.name) + 1];
  return typeof key === "string" && key.startsWith("envoy") && key !== "envoy.lb" && key !== "envoy-gateway";
}

export function judgeReach(difference: Difference): Decision {
  const { holders, trail, after } = difference;
  const reachesOut =
    holders.some(({ message }) => outwardMessages.has(message.name)) ||
    trail.some((field) => outwardFields.has(nameOfField(field))) ||
    !usesContainedExtensions(difference);
  return isReadByFilters(difference) || (reachesOut && after !== undefined) ? notOpen(difference) : undefined;
}
