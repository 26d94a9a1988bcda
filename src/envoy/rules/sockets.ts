import { numberAt, objectAt, stringAt, valueAt, type JsonObject } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import {
  all,
  fault,
  has,
  messages,
  must,
  selectMessages,
  strings,
  values,
  when,
  within,
  type Check,
  type Found,
} from "../compose.js";
import type { Rule } from "../rule.js";
import { ipAddress, parseIp, type Ip } from "../values/address.js";
import { proxyFile } from "../values/data-source.js";
import { isUdp, needsHost, socketOption } from "./socket-options.js";

export const addressesOf = (listener: JsonObject): Found<JsonObject>[] => [
  ...selectMessages(listener, "address"),
  ...selectMessages(listener, "additional_addresses.*.address"),
];

export const binds = (listener: JsonObject): boolean =>
  listener.bind_to_port !== false && valueAt(listener, "deprecated_v1", "bind_to_port") !== false;

export const reusesPort = (listener: JsonObject): boolean => listener.enable_reuse_port !== false;

/** A SocketAddress that Envoy turns into an IP address and a port. */
export const resolvable: Rule = (socket, context) => {
  const resolver = stringAt(socket, "resolver_name") ?? "envoy.ip";
  if (!context.build.extensions.hasName("envoy.resolvers", resolver))
    return context.report("PW203", ["resolver_name"], `Envoy has no resolver named ${quoted(resolver)}`, "remove it");
  if (resolver !== "envoy.ip") return needsHost("that resolver takes the address")(socket, context);
  strings("address", ipAddress)(socket, context);
  strings("named_port", fault("PW210", "Envoy does not resolve named ports", "use port_value"))(socket, context);
};

function checkBinding(ip: Ip, socket: JsonObject, listener: JsonObject): Check<unknown> | undefined {
  const port = numberAt(socket, "port_value") ?? 0;
  const everywhere = ip.range() === "loopback" || ip.toByteArray().every((byte) => byte === 0);
  if (!everywhere && listener.freebind !== true) return needsHost("its pod has this address");
  return port > 0 && port < 1024 ? needsHost("its pod may bind a port below 1024") : undefined;
}

const socketAddress =
  (listener: JsonObject): Rule =>
  (socket, context) => {
    resolvable(socket, context);
    strings("network_namespace_filepath", proxyFile)(socket, context);
    const ip = parseIp(stringAt(socket, "address") ?? "");
    if (!ip) return;
    if (socket.ipv4_compat === true && (ip.kind() === "ipv4" || !["unspecified", "ipv4Mapped"].includes(ip.range())))
      context.report("PW210", ["ipv4_compat"], "ipv4_compat goes only with :: or an IPv4-mapped address", "remove it");
    if (binds(listener)) checkBinding(ip, socket, listener)?.(socket, context);
  };

const withinKernelLimit = (most: number): Check<unknown> =>
  must((value) => Number(value) <= most, `Linux takes at most ${most} here`, "lower it");

/** Envoy sets it on no pipe and no UDP socket. */
const keepalive = when(
  (holder) => has(holder, "address.socket_address") && !isUdp(objectAt(holder, "address")),
  values("tcp_keepalive.keepalive_probes", withinKernelLimit(127)),
  values("tcp_keepalive.keepalive_time|keepalive_interval", withinKernelLimit(32767)),
);

/** The addresses of a listener, and what it asks of the kernel. */
export const sockets: Rule = (listener, context) => {
  const udp = isUdp(objectAt(listener, "address"));
  const address = all(
    messages("socket_address", socketAddress(listener)),
    strings("pipe.path", (path, at) => (path.startsWith("@") ? undefined : proxyFile(path, at))),
    messages(
      "envoy_internal_address",
      fault("PW210", "a listener cannot have an internal address", "use internal_listener"),
    ),
    must(
      (other) => isUdp(other) === udp,
      "a listener's addresses must all be TCP or all UDP",
      "use two listeners",
      "PW215",
    ),
  );
  for (const { value, path } of addressesOf(listener)) address(value, within(context, ...path));
  if (!binds(listener)) return;
  all(
    messages("socket_options.*", socketOption(objectAt(listener, "address"))),
    messages("additional_addresses.*", (other, at) =>
      messages("socket_options.socket_options.*", socketOption(objectAt(other, "address")))(other, at),
    ),
    keepalive,
    messages("additional_addresses.*", keepalive),
    when(({ transparent }) => transparent === true, needsHost("its container has NET_ADMIN, which transparent needs")),
    when("enable_mptcp", needsHost("the kernel has Multipath TCP")),
  )(listener, context);
};
