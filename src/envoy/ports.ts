import type { BootstrapPorts } from "../kube/proxy-settings.js";
import { numberAt, objectAt, objectsAt, stringAt, type JsonObject, type Path } from "../lib/json.js";
import { memoised } from "../lib/memo.js";
import type { RuleContext } from "./rule.js";
import { isUdp } from "./rules/socket-options.js";
import { addressesOf, binds, reusesPort } from "./rules/sockets.js";
import { parseIp } from "./values/address.js";

/** One address that a listener or the admin interface claims. */
interface Claim {
  /** What two claims must share to meet at all: the protocol, the port and the network namespace. */
  readonly port: string;
  readonly host: string;
  /** The IP versions whose every address it takes. */
  readonly wildcardOf: readonly string[];
  readonly family: string;
  readonly shown: string;
  readonly path: Path;
}

function claimOf(address: JsonObject, path: Path): Claim[] {
  const pipe = stringAt(address, "pipe", "path");
  if (pipe) return [{ port: "pipe", host: pipe, wildcardOf: [], family: "pipe", shown: "this socket path", path }];
  const socket = objectAt(address, "socket_address");
  const [ip, number] = [parseIp(stringAt(socket, "address") ?? ""), numberAt(socket, "port_value")];
  if (!ip || !number) return [];
  const protocol = isUdp(address) ? "UDP" : "TCP";
  const isWildcard = ip.toByteArray().every((byte) => byte === 0);
  return [
    {
      port: `${protocol} ${number} ${stringAt(socket, "network_namespace_filepath") ?? ""}`,
      host: ip.toString(),
      wildcardOf: isWildcard ? [ip.kind(), ...(socket?.ipv4_compat === true ? ["ipv4"] : [])] : [],
      family: ip.kind(),
      shown: `${protocol} port ${number} on ${ip.toString()}`,
      path,
    },
  ];
}

const claimsOf = memoised((holder: JsonObject): readonly Claim[] =>
  addressesOf(holder).flatMap(({ value, path }) => claimOf(value, path)),
);

const overlap = (a: Claim, b: Claim): boolean =>
  a.host === b.host || a.wildcardOf.includes(b.family) || b.wildcardOf.includes(a.family);

const holding = (address: string, port_value: number): JsonObject => ({
  address: { socket_address: { address, port_value } },
});

/** All of Envoy Gateway's own bootstrap that a listener can collide with. */
export const bootstrapWith = ({ admin, metrics }: BootstrapPorts): JsonObject => ({
  admin: holding("127.0.0.1", admin),
  static_resources: { listeners: metrics ? [holding("0.0.0.0", metrics)] : [] },
});

/** Envoy refuses the very same address. The kernel refuses an overlap, unless both sides reuse the port. */
export function checkAddresses(listener: JsonObject, served: readonly JsonObject[], context: RuleContext): void {
  const admin = objectAt(context.bootstrap, "admin") ?? {};
  const statics = objectsAt(context.bootstrap, "static_resources", "listeners");
  const rivals = [
    ...served.map((holder) => ({ holder, name: "another listener" })),
    ...statics.map((holder) => ({ holder, name: "a listener of the bootstrap" })),
    { holder: admin, name: "the admin interface" },
  ].filter(({ holder }) => holder.name !== listener.name);
  for (const claim of claimsOf(listener)) {
    context.budget.spend(Math.ceil(rivals.length / 8));
    const rival = rivals.find(({ holder }) => {
      const met = claimsOf(holder).filter((other) => other.port === claim.port && overlap(claim, other));
      if (holder !== admin && met.some((other) => other.host === claim.host)) return true;
      const shared = holder !== admin && reusesPort(holder) && reusesPort(listener);
      return met.length > 0 && binds(listener) && binds(holder) && !shared;
    });
    if (rival) context.report("PW213", claim.path, `${rival.name} already has ${claim.shown}`, "use another port");
  }
}
