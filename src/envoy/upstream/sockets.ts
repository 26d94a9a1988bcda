import { objectAt, objectsAt, stringAt, type Json, type JsonObject } from "../../lib/json.js";
import { payloadOf } from "../../xds/payload.js";
import {
  all,
  atLeastOne,
  exactlyOne,
  fault,
  inPackage,
  messages,
  must,
  notBuilt,
  unmodelled,
  within,
} from "../compose.js";
import { extensionType, lookUp } from "../lookup.js";
import type { Rule, RuleContext, Rules } from "../rule.js";
import { literalAddress } from "./endpoints.js";
import { inEnvoy } from "../versions.js";

export const quicName = "envoy.transport_sockets.quic";

function unwrap(socket: Json | undefined, { schema, budget }: RuleContext): ReturnType<typeof payloadOf> {
  const any = objectAt(socket, "typed_config");
  return any && payloadOf(any, schema, budget);
}

/** The type of the socket that does the work, inside any that only wrap it. */
export function innermostType(socket: Json | undefined, context: RuleContext): string {
  const inner = objectAt(unwrap(socket, context)?.body, "transport_socket");
  return inner ? innermostType(inner, context) : extensionType(socket);
}

/** validateTransportSocketSupportsQuic in source/common/upstream/upstream_impl.cc goes by names, not by types. */
export function isNamedQuic(socket: Json | undefined, context: RuleContext): boolean {
  const isProxied = stringAt(socket, "name") === "envoy.transport_sockets.http_11_proxy";
  return stringAt(isProxied ? unwrap(socket, context)?.body?.transport_socket : socket, "name") === quicName;
}

export const socketsOf = (cluster: JsonObject): (Json | undefined)[] =>
  [cluster, ...objectsAt(cluster, "transport_socket_matches")].map((holder) => holder.transport_socket);

/** Tap and TCP stats wrap sockets of either direction, so what they may hold depends on who holds them. */
function wrappedSockets(direction: "upstream" | "downstream"): Rule {
  const rule: Rule = messages("transport_socket", (socket, outer) => {
    const payload = unwrap(socket, outer);
    const inner = objectAt(payload?.body, "transport_socket");
    if (!payload?.body || !inner) return;
    const context = within(outer, "typed_config", ...payload.path);
    const category = `envoy.transport_sockets.${direction}`;
    if (lookUp(category, inner, within(context, "transport_socket"))) rule(payload.body, context);
  });
  return rule;
}

export const clusterSockets: Rule = all(
  wrappedSockets("upstream"),
  messages("transport_socket_matches.*", atLeastOne("transport_socket"), wrappedSockets("upstream")),
  messages("transport_socket_matcher", notBuilt, unmodelled("a transport socket matcher")),
);

const staticTap: Rule = all(
  messages(
    "output_config.sinks.*.streaming_admin|buffered_admin",
    fault("PW215", "a static tap cannot write to the admin interface", "use admin_config, or another sink"),
  ),
  unmodelled("a static tap"),
);

export const socketRules: Rules = {
  "envoy.config.listener.v3.FilterChain": wrappedSockets("downstream"),
  ...inPackage("envoy.extensions.transport_sockets", {
    "http_11_proxy.v3.Http11ProxyUpstreamTransport": messages("default_proxy_address", literalAddress),
    "internal_upstream.v3.InternalUpstreamTransport": messages(
      "passthrough_metadata.*.kind",
      must(
        (kind) => "host" in kind || "cluster" in kind,
        "this kind of metadata cannot be passed",
        "use host or cluster",
      ),
    ),
    "proxy_protocol.v3.ProxyProtocolUpstreamTransport": all(
      inEnvoy({ before: "1.40" }, messages("config.added_tlvs.*.format_string", notBuilt)),
      inEnvoy({ since: "1.40" }, messages("config.added_tlvs.*", exactlyOne("value", "format_string"))),
    ),
    "tap.v3.Tap": messages("common_config.static_config", notBuilt, staticTap),
  }),
};
