import { numberAt, objectAt, stringAt, valueAt, type JsonObject } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import {
  all,
  fault,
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

export const addressesOf = (listener: JsonObject): Found<JsonObject>[] => [
  ...selectMessages(listener, "address"),
  ...selectMessages(listener, "additional_addresses.*.address"),
];

export const isUdp = (address: JsonObject | undefined): boolean =>
  stringAt(address, "socket_address", "protocol") === "UDP";

export const binds = (listener: JsonObject): boolean =>
  listener.bind_to_port !== false && valueAt(listener, "deprecated_v1", "bind_to_port") !== false;

export const reusesPort = (listener: JsonObject): boolean => listener.enable_reuse_port !== false;

const needsHost = (what: string): Check<unknown> =>
  fault("PW831", `Envoy refuses this unless ${what}`, "check that on a test proxy first");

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

/** Envoy Gateway sets these from a ClientTrafficPolicy's tcpKeepalive. Linux refuses what is not from 1 to `most`. */
const keepaliveOptions: Readonly<Record<string, { readonly what: string; readonly most: number }>> = {
  "6 4": { what: "seconds of idle time before a keep-alive probe", most: 32767 }, // TCP_KEEPIDLE
  "6 5": { what: "seconds between keep-alive probes", most: 32767 }, // TCP_KEEPINTVL
  "6 6": { what: "keep-alive probes", most: 127 }, // TCP_KEEPCNT
};

/** Linux options that need no privilege, by level and name, with the range that the kernel takes. */
const plainOptions: Readonly<Record<string, readonly [number, number]>> = {
  "1 2": [0, 2 ** 31], // SO_REUSEADDR
  "1 7": [0, 2 ** 31], // SO_SNDBUF
  "1 8": [0, 2 ** 31], // SO_RCVBUF
  "1 9": [0, 2 ** 31], // SO_KEEPALIVE
  "1 15": [1, 2 ** 31], // SO_REUSEPORT
  "6 1": [0, 2 ** 31], // TCP_NODELAY
  ...Object.fromEntries(Object.entries(keepaliveOptions).map(([key, { most }]) => [key, [1, most] as const])),
  "6 18": [0, 2 ** 31 - 1], // TCP_USER_TIMEOUT
};

const socketOption =
  (udp: boolean): Rule =>
  (option, context) => {
    // Envoy skips an option that has no value.
    if (!("int_value" in option || "buf_value" in option)) return;
    const [level = 0, name = 0, value = NaN] = ["level", "name", "int_value"].map((key) => numberAt(option, key));
    const [least = NaN, most = NaN] = udp && level === 6 ? [] : (plainOptions[`${level} ${name}`] ?? []);
    if (value >= least && value <= most) return;
    const what = keepaliveOptions[`${level} ${name}`]?.what;
    // Envoy may skip an option for another state or type of socket.
    if (what && !udp && "int_value" in option && !("state" in option || "type" in option))
      context.report(
        "PW217",
        ["int_value"],
        `Linux takes from 1 to ${most} ${what}, not ${value}`,
        "use a value in that range",
      );
    else needsHost("the kernel takes this socket option")(option, context);
  };

const withinKernelLimit = (most: number): Check<unknown> =>
  must((value) => Number(value) <= most, `Linux takes at most ${most} here`, "lower it");

const keepalive = all(
  values("keepalive_probes", withinKernelLimit(127)),
  values("keepalive_time|keepalive_interval", withinKernelLimit(32767)),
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
    messages("socket_options.*", socketOption(udp)),
    messages("additional_addresses.*.socket_options.socket_options.*", socketOption(udp)),
    messages("tcp_keepalive", keepalive),
    messages("additional_addresses.*.tcp_keepalive", keepalive),
    when(({ transparent }) => transparent === true, needsHost("its container has NET_ADMIN, which transparent needs")),
    when("enable_mptcp", needsHost("the kernel has Multipath TCP")),
  )(listener, context);
};
