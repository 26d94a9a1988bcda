import { numberAt, objectAt, objectsAt, type JsonObject } from "../../lib/json.js";
import { managerType } from "../../traffic/walk.js";
import { payloadOf } from "../../xds/payload.js";
import {
  all,
  atLeastOne,
  atMostOne,
  fault,
  has,
  inPackage,
  messages,
  must,
  needs,
  notBuilt,
  unless,
  unmodelled,
  values,
  when,
  within,
} from "../compose.js";
import { once } from "../deferred.js";
import { extensionType, lookUp } from "../lookup.js";
import type { Rule, Rules } from "../rule.js";
import { inEnvoy } from "../versions.js";
import { chainMatches } from "./chain-matches.js";
import { endsWithTerminal, networkChain } from "./filter-order.js";
import { matcher, networkInputs } from "./matcher.js";
import { isUdp } from "./socket-options.js";
import { binds, reusesPort, sockets } from "./sockets.js";

const quicTransportType = "envoy.extensions.transport_sockets.quic.v3.QuicDownstreamTransport";

const eachChain = (...rules: Rule[]): Rule =>
  all(messages("filter_chains.*", ...rules), messages("default_filter_chain", ...rules));

const listenerFilters = (category: string): Rule =>
  messages(
    "listener_filters.*",
    unless("config_discovery", (filter, context) => void lookUp(category, filter, context)),
  );

const codec = (http3: boolean): Rule =>
  messages("filters.*.typed_config", (any, { schema, budget, report }) => {
    const payload = payloadOf(any, schema, budget);
    if (payload?.message.typeName !== managerType || (payload.body?.codec_type === "HTTP3") === http3) return;
    const cause = "a QUIC listener needs the codec_type HTTP3, and no other listener may have it";
    report("PW215", [...payload.path, "codec_type"], cause, "change codec_type");
  });

const hasChains = atLeastOne("filter_chains", "default_filter_chain");

const stream = all(
  hasChains,
  values("udp_listener_config", notBuilt),
  listenerFilters("envoy.filters.listener"),
  (listener, context) => eachChain(codec(has(listener, "udp_listener_config.quic_options")))(listener, context),
);

const lacksClientCa = (tlsContext: JsonObject): boolean =>
  !has(tlsContext, "common_tls_context.validation_context.trusted_ca|custom_validator_config") &&
  !has(tlsContext, "common_tls_context.validation_context_sds_secret_config|combined_validation_context");

/** QuicServerTransportSocketConfigFactory in source/common/quic/quic_server_transport_socket_factory.cc. */
const clientCertificates = messages("transport_socket.typed_config", (config, context) => {
  const tlsContext = objectAt(payloadOf(config, context.schema, context.budget)?.body, "downstream_tls_context");
  if (tlsContext?.require_client_certificate !== true) return;
  const refuse = (cause: string, fix: string): Rule => fault("PW216", cause, fix);
  all(
    inEnvoy(
      { before: "1.40" },
      refuse("HTTP/3 cannot require client certificates", "turn HTTP/3 off, or make them optional"),
    ),
    inEnvoy(
      { since: "1.40" },
      when(lacksClientCa, refuse("HTTP/3 cannot require client certificates without a CA", "give one")),
    ),
  )(tlsContext, within(context, "downstream_tls_context", "require_client_certificate"));
});

const quic = all(
  hasChains,
  listenerFilters("envoy.filters.quic_listener"),
  atMostOne("udp_listener_config.quic_options", "connection_balance_config"),
  eachChain(
    codec(true),
    clientCertificates,
    must(
      (chain) => extensionType(chain.transport_socket) === quicTransportType,
      "a QUIC listener's filter chain needs the QUIC transport socket",
      `use ${quicTransportType}`,
      "PW216",
    ),
    must(
      (chain) => extensionType(objectsAt(chain, "filters").at(-1)) === managerType,
      "a QUIC listener's filter chain must end with the connection manager",
      "put it last",
      "PW205",
    ),
  ),
);

const datagram = all(
  listenerFilters("envoy.filters.udp_listener"),
  messages(
    "listener_filters.*.config_discovery",
    fault("PW217", "a UDP filter cannot be discovered", "use typed_config"),
  ),
  when(
    "filter_chains|default_filter_chain",
    fault("PW215", "a UDP listener without QUIC takes no filter chain", "use listener_filters"),
  ),
);

/** ListenerImpl in source/common/listener_manager/listener_impl.cc. */
const unboundUdp = all(
  inEnvoy(
    { before: "1.40" },
    fault("PW862", "Envoy may crash on a UDP listener that does not bind", "remove bind_to_port"),
  ),
  inEnvoy({ since: "1.40" }, fault("PW215", "a UDP listener must bind to its port", "remove bind_to_port")),
);

/** Earlier versions pass over fcds_config (source/common/listener_manager/listener_impl.cc). */
const discoveredChains = inEnvoy(
  { since: "1.40" },
  needs("fcds_config", "filter_chain_matcher"),
  when("filter_chain_matcher", values("fcds_config", unmodelled("FCDS, which Envoy Gateway does not serve,"))),
);

const udp: Rule = (listener, context) => {
  (has(listener, "udp_listener_config.quic_options") ? quic : datagram)(listener, context);
  if (listener.enable_mptcp)
    context.report("PW215", ["enable_mptcp"], "enable_mptcp is for TCP listeners", "remove it");
  if (!binds(listener)) unboundUdp(listener, context);
  if (reusesPort(listener)) return;
  const cause = "Envoy refuses a UDP listener without port reuse unless it has only one worker";
  context.report("PW831", ["enable_reuse_port"], cause, "remove enable_reuse_port");
};

const registryType = "envoy.extensions.bootstrap.internal_listener.v3.InternalListener";

const tcpOnly = (listener: JsonObject): boolean =>
  has(listener, "enable_mptcp|socket_options|tcp_backlog_size|tcp_fast_open_queue_length") ||
  has(listener, "connection_balance_config.exact_balance") ||
  [listener.enable_reuse_port, listener.freebind, listener.transparent].includes(true);

const internal = all(
  atMostOne("internal_listener", "address", "api_listener"),
  when(tcpOnly, fault("PW215", "an internal listener has no socket to take TCP settings", "remove them")),
  (_listener, { bootstrap, report }) => {
    if (objectsAt(bootstrap, "bootstrap_extensions").some((entry) => extensionType(entry) === registryType)) return;
    const cause = "Envoy takes an internal listener only if its bootstrap has the extension for it";
    report(
      bootstrap ? "PW216" : "PW831",
      ["internal_listener"],
      cause,
      `add ${registryType} to the EnvoyProxy's bootstrap`,
    );
  },
);

const listenerRule: Rule = (listener, context) => {
  if (listener.internal_listener) internal(listener, context);
  else all(atLeastOne("address"), sockets)(listener, context);
  (isUdp(objectAt(listener, "address")) ? udp : stream)(listener, context);
  chainMatches(listener, context);
};

const neverRemoved = fault(
  "PW213",
  "Envoy makes up a name for a nameless listener, so no update replaces or removes it, and each finds its address taken",
  "keep its name",
);

/** Any number of listeners may bind port 0. */
const nameless: Rule = (listener, context) =>
  (numberAt(listener, "address", "socket_address", "port_value")
    ? neverRemoved
    : once("the listener is sent again", neverRemoved))(listener, context);

export const listenerRules: Rules = inPackage("envoy.config.listener.v3", {
  Listener: all(
    listenerRule,
    discoveredChains,
    messages(
      "api_listener",
      fault(
        "PW217",
        "Envoy creates an API listener only from its bootstrap, and drops this one",
        "remove api_listener",
      ),
    ),
    values("default_filter_chain.filter_chain_match", notBuilt),
    unless("name", nameless),
    messages(
      "filter_chain_matcher",
      matcher({
        inputs: networkInputs,
        actions: ["google.protobuf.StringValue", "envoy.config.core.v3.SubstitutionFormatString"],
      }),
    ),
  ),
  FilterChain: endsWithTerminal("filters", networkChain),
});
