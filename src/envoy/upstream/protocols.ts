import { objectAt, type Json, type JsonObject } from "../../lib/json.js";
import { payloadOf } from "../../xds/payload.js";
import { all, atMostOne, fault, has, messages, needs, unmodelled, when, within } from "../compose.js";
import { once } from "../deferred.js";
import type { Rule, RuleContext, Rules } from "../rule.js";
import { endsWithTerminal, upstreamHttpChain } from "../rules/filter-order.js";
import { innermostType, isNamedQuic, quicName, socketsOf } from "./sockets.js";

export const httpOptions = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions";
const optionsPath = ["typed_extension_protocol_options", httpOptions];

/** The options that replace the cluster's own, deprecated, HTTP fields. */
export function httpOptionsOf(cluster: JsonObject, { schema, budget }: RuleContext): JsonObject | undefined {
  const any =
    objectAt(cluster, ...optionsPath) ??
    objectAt(cluster, "typed_extension_protocol_options", "envoy.upstreams.http.http_protocol_options");
  return any && (payloadOf(any, schema, budget)?.body ?? {});
}

const uses = (options: JsonObject, version: 2 | 3): boolean =>
  has(options, `explicit_http_config|use_downstream_protocol_config|auto_config.http${version}_protocol_options`);

export function speaksHttp2(cluster: JsonObject, context: RuleContext): boolean {
  const options = httpOptionsOf(cluster, context);
  return options ? uses(options, 2) || has(options, "auto_config") : has(cluster, "http2_protocol_options");
}

export const isQuic = (socket: Json | undefined, context: RuleContext): boolean =>
  innermostType(socket, context).endsWith(".QuicUpstreamTransport");

const supportsAlpn = (socket: Json | undefined, context: RuleContext): boolean =>
  isQuic(socket, context) || innermostType(socket, context).endsWith(".UpstreamTlsContext");

const carriesHttp3: Rule = ({ transport_socket: socket }, context) => {
  const [named, typed] = [isNamedQuic(socket, context), isQuic(socket, context)];
  if (typed && !named) {
    const fix = `name it ${quicName}, and wrap it in nothing but a socket named envoy.transport_sockets.http_11_proxy`;
    context.report("PW254", ["transport_socket"], "HTTP/3 is on, and Envoy knows a QUIC socket only by its name", fix);
  } else if (!typed) {
    const fix = `set transport_socket to a QuicUpstreamTransport named ${quicName}`;
    const refuse = fault("PW254", "HTTP/3 is on, and the transport socket is not QUIC", fix);
    (named ? once("a request is sent", refuse) : refuse)(socket, within(context, ...optionsPath));
  }
};

const transport: Rule = (cluster, context) => {
  const options = httpOptionsOf(cluster, context) ?? {};
  for (const socket of options.auto_config ? socketsOf(cluster) : []) {
    if (supportsAlpn(socket, context)) continue;
    const cause = "auto_config negotiates by ALPN, and a transport socket of the cluster is not TLS";
    context.report("PW254", optionsPath, cause, "add a TLS transport_socket, or use explicit_http_config");
  }
  if (uses(options, 3)) carriesHttp3(cluster, context);
};

const legacyOptions: Rule = (cluster, context) => {
  const options = httpOptionsOf(cluster, context);
  if (!options && !cluster.protocol_selection)
    atMostOne("http_protocol_options", "http2_protocol_options")(cluster, context);
  if (
    has(cluster, "max_requests_per_connection") &&
    has(options ?? cluster, "common_http_protocol_options.max_requests_per_connection")
  ) {
    const cause = "max_requests_per_connection is set both on the cluster and in its HTTP options";
    context.report("PW215", ["max_requests_per_connection"], cause, "keep the one in the HTTP options");
  }
};

export const clusterProtocols: Rule = all(transport, legacyOptions);

export const protocolRules: Rules = {
  [httpOptions]: all(
    endsWithTerminal("http_filters", upstreamHttpChain),
    messages(
      "auto_config",
      needs("http3_protocol_options", "alternate_protocols_cache_options"),
      when(
        "http3_protocol_options",
        messages("alternate_protocols_cache_options.key_value_store_config", unmodelled("a key-value store")),
      ),
    ),
    messages(
      "header_validation_config",
      fault("PW217", "the stock build of Envoy has no header validators", "remove header_validation_config"),
    ),
  ),
};
