import { objectAt } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import { payloadType } from "../../xds/payload.js";
import { unmodelled } from "../compose.js";
import { extensionNamed, extensionOf, extensionType, read, unread, type Reading, type Slot } from "../lookup.js";
import { chosenPolicy } from "./balancers.js";
import { httpOptions, httpOptionsOf } from "./protocols.js";
import { isBlank } from "./tls/certificates.js";

const ignored: Slot = () => unread;
const unvalidated: Reading = { unvalidated: true };
const upstreamSocket = extensionOf("envoy.transport_sockets.upstream");

const unlessSuperseded: Slot = (_options, cluster, context) => (httpOptionsOf(cluster, context) ? unread : read);

/** Envoy looks these up by type where the entry has one, and by name where not. */
const byTypeOrName =
  (category: string): Slot =>
  (entry, owner, context) =>
    (extensionType(entry) ? extensionOf(category) : extensionNamed(category))(entry, owner, context);

/** Chosen in this way, a built-in checker runs with its defaults. */
const customCheck: Slot = (entry, check, context) =>
  extensionType(entry).startsWith("envoy.config.core.v3.HealthCheck.") &&
  context.build.extensions.find("envoy.health_checkers", extensionType(entry))
    ? unread
    : byTypeOrName("envoy.health_checkers")(entry, check, context);

/** The filters that take options on a cluster, by the key that selects them. */
const filterOptions: Readonly<Record<string, string>> = {
  "envoy.filters.network.redis_proxy": "envoy.extensions.filters.network.redis_proxy.v3.RedisProtocolOptions",
  "envoy.filters.network.thrift_proxy": "envoy.extensions.filters.network.thrift_proxy.v3.ThriftProtocolOptions",
};

/** Envoy finds protocol options by their key in the map, and then unpacks them as that extension's type. */
const protocolOptions: Slot = (any, cluster, context) => {
  const key =
    Object.entries(objectAt(cluster, "typed_extension_protocol_options") ?? {}).find(
      ([, value]) => value === any,
    )?.[0] ?? "";
  const extension = context.build.extensions.all.find(
    ({ category, name }) => category === "envoy.upstream_options" && name === key,
  );
  const wanted = Object.hasOwn(filterOptions, key) ? filterOptions[key] : extension?.types[0];
  if (wanted === httpOptions && !("@type" in any))
    context.report("PW216", [], "the HTTP options are empty", 'give them an "@type" and explicit_http_config');
  if (wanted) return wanted === payloadType(any) ? read : { as: wanted };
  if (extension) return read;
  if (context.build.unlisted === "any") {
    unmodelled("options for an extension that the stock image lacks")(any, context);
    return unread;
  }
  const fix =
    "use the full name of the options' type as the key, such as envoy.extensions.upstreams.http.v3.HttpProtocolOptions";
  context.report("PW203", [], `no extension of this build of Envoy takes options under the key ${quoted(key)}`, fix);
  return unread;
};

export const upstreamSlots: Readonly<Record<string, Slot>> = {
  // What Envoy demands of these depends on the owner, so the owner's rule judges them.
  "Cluster.load_assignment": ignored,
  "SdsSecretConfig.sds_config": ignored,
  "CombinedCertificateValidationContext.default_validation_context": ignored,

  "LocalityLbEndpoints.load_balancer_endpoints": ignored,
  "ClusterLoadAssignment.named_endpoints": ignored,
  "Secret.session_ticket_keys": () => ({ after: "a listener takes its ticket keys from this secret" }),
  "Cluster.lrs_server": ignored,
  "Cluster.http_protocol_options": unlessSuperseded,
  "Cluster.http2_protocol_options": unlessSuperseded,
  "Cluster.cluster_type": byTypeOrName("envoy.clusters"),
  "Cluster.typed_extension_protocol_options": protocolOptions,
  "LoadBalancingPolicy.policies": (policy, list, context) => (policy === chosenPolicy(list, context) ? read : unread),
  "HealthCheck.custom_health_check": customCheck,
  "CommonTlsContext.tls_certificates": (certificate) => (isBlank(certificate) ? unread : read),
  "Cluster.transport_socket": upstreamSocket,
  "TransportSocketMatch.transport_socket": upstreamSocket,
  "Cluster.filters": extensionOf("envoy.filters.upstream_network"),
  pending_rq_policy: extensionOf("envoy.queue_policy"),
  // The slot of the policy that holds it has looked it up.
  "Policy.typed_extension_config": () => unvalidated,
  typed_dns_resolver_config: extensionOf("envoy.network.dns_resolver", unvalidated),
  "HttpProtocolOptions.http_filters": extensionOf("envoy.filters.http.upstream"),
  "HealthCheck.event_logger": extensionOf("envoy.health_check.event_sinks"),
  config_validators: extensionOf("envoy.config.validators"),
  local_address_selector: extensionOf("envoy.upstream.local_address_selector"),
  custom_validator_config: extensionNamed("envoy.tls.cert_validator"),
  custom_handshaker: extensionOf("envoy.tls_handshakers"),
  // The rule of the TLS context says that it is not modelled.
  custom_tls_certificate_selector: ignored,
};
