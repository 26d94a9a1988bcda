import { numberAt, objectAt, stringAt, type JsonObject } from "../../lib/json.js";
import { fault, type Check } from "../compose.js";
import type { Rule } from "../rule.js";
import { parseIp } from "../values/address.js";

export const isUdp = (address: JsonObject | undefined): boolean =>
  stringAt(address, "socket_address", "protocol") === "UDP";

export const needsHost = (what: string): Check<unknown> =>
  fault("PW831", `Envoy refuses this unless ${what}`, "check that on a test proxy first");

interface Known {
  readonly least: number;
  readonly most: number;
  /** Set where Linux refuses every value outside the range. */
  readonly what?: string;
  /** A value outside the range that restores the default. */
  readonly unset?: number;
}

const anyValue = { least: 0, most: 2 ** 31 };

/** Linux options that need no privilege, by level and name. Envoy Gateway sets the keep-alive ones from tcpKeepalive. */
const knownOptions: Readonly<Record<string, Known>> = {
  "0 1": anyValue, // IP_TOS
  "0 2": { least: 1, most: 255, what: "as the time to live", unset: -1 }, // IP_TTL
  "0 10": { least: 0, most: 5, what: "as the mode of path MTU discovery" }, // IP_MTU_DISCOVER
  "1 2": anyValue, // SO_REUSEADDR
  "1 7": anyValue, // SO_SNDBUF
  "1 8": anyValue, // SO_RCVBUF
  "1 9": anyValue, // SO_KEEPALIVE
  "1 15": { least: 1, most: 2 ** 31 }, // SO_REUSEPORT
  "6 1": anyValue, // TCP_NODELAY
  "6 4": { least: 1, most: 32767, what: "seconds of idle time before a keep-alive probe" }, // TCP_KEEPIDLE
  "6 5": { least: 1, most: 32767, what: "seconds between keep-alive probes" }, // TCP_KEEPINTVL
  "6 6": { least: 1, most: 127, what: "keep-alive probes" }, // TCP_KEEPCNT
  "6 18": { least: 0, most: 2 ** 31 - 1 }, // TCP_USER_TIMEOUT
};

/** The levels of a TCP socket: IP, socket, TCP, IPv6, TLS and Multipath TCP. */
const tcpLevels = [0, 1, 6, 41, 282, 284];

/** The levels of a UDP socket: IP, socket, UDP, IPv6 and UDP-Lite. */
const udpLevels = [0, 1, 17, 41, 136];

/** IP_HDRINCL is for raw sockets, and SO_TYPE and SO_ERROR can only be read. */
const unsettable = new Set(["0 3", "1 3", "1 4"]);

/** Linux numbers the options of each level from 1, and has fewer than 100 for an ordinary socket. Those of UDP go on from 100. */
const isOfLinux = (level: number, name: number, udp: boolean): boolean =>
  (udp ? udpLevels : tcpLevels).includes(level) &&
  name > 0 &&
  name < (level === 17 || level === 136 ? 200 : 100) &&
  !unsettable.has(`${level} ${name}`);

/** The kernel reads a number from the first four bytes of a buffer. */
function valueOf(option: JsonObject): number {
  const bytes = Buffer.from(stringAt(option, "buf_value") ?? "", "base64");
  return numberAt(option, "int_value") ?? (bytes.length < 4 ? NaN : bytes.readInt32LE());
}

/** Envoy may skip an option that is for another type of socket or version of IP. Of two types it takes the stream. */
function isSetOn(option: JsonObject, address: JsonObject | undefined): boolean {
  const ip = parseIp(stringAt(address, "socket_address", "address") ?? "");
  const type = ["stream", "datagram"].find((name) => objectAt(option, "type", name));
  const isSkipped = isUdp(address) ? type === "stream" || option.state === "STATE_LISTENING" : type === "datagram";
  if (!ip || isSkipped) return false;
  return [undefined, `SOCKET_IP_VERSION_${ip.kind().toUpperCase()}`].includes(stringAt(option, "ip_version"));
}

/** One option of the socket that a listener binds to `address`. */
export const socketOption =
  (address: JsonObject | undefined): Rule =>
  (option, context) => {
    // Envoy skips an option that has no value.
    if (!("int_value" in option || "buf_value" in option)) return;
    const [level = 0, name = 0] = ["level", "name"].map((key) => numberAt(option, key));
    const value = valueOf(option);
    const known = isUdp(address) && level === 6 ? undefined : knownOptions[`${level} ${name}`];
    if (known && (value === known.unset || (value >= known.least && value <= known.most))) return;
    const isSet = isSetOn(option, address);
    if (isSet && !isOfLinux(level, name, isUdp(address)))
      context.report(
        "PW217",
        [],
        `a ${isUdp(address) ? "UDP" : "TCP"} socket of Linux has no option ${name} to set at level ${level}`,
        "correct the numbers",
      );
    else if (isSet && known?.what && Math.abs(value) < 2 ** 32) {
      // A larger value may fit once Envoy has cut it down to 32 bits.
      const cause = `Linux takes from ${known.least} to ${known.most} ${known.what}, not ${value}`;
      context.report("PW217", ["int_value" in option ? "int_value" : "buf_value"], cause, "use a value in that range");
    } else needsHost("the kernel takes this socket option")(option, context);
  };
