import type { GatewayId } from "../kube/gateway-id.js";
import { parseQuicName } from "../xds/names.js";
import type { Snapshot } from "../xds/snapshot.js";
import { bindsPort, declaredSections, type Section } from "./sections.js";
import { boundPort, isUdpListener, managersOf, routeTableName, trafficListenerNames } from "./walk.js";

/*
 * In the default scheme, a port's listener and its table for plain HTTP are named after the first valid Gateway listener
 * on that port. So they are renamed when that one goes, or when its certificate does.
 */

export type Rename = {
  readonly type: "Listener" | "RouteConfiguration";
  readonly from: string;
  readonly to: string;
};

const namesByPort = (config: Snapshot): Map<string, { Listener: string; RouteConfiguration?: string }> =>
  new Map(
    trafficListenerNames(config).map((name) => {
      const listener = config.get("Listener", name) ?? {};
      const plain = managersOf(listener).find(({ chain }) => chain.isDefault);
      const names = { Listener: name, RouteConfiguration: plain && routeTableName(plain) };
      return [`${isUdpListener(listener)} ${boundPort(listener)}`, names];
    }),
  );

/** Between two unpatched configs. A name that was in use already is no new name for the same thing. */
export function renamesBetween(before: Snapshot, after: Snapshot): Rename[] {
  const earlier = namesByPort(before);
  return [...namesByPort(after)].flatMap(([port, names]) =>
    (["Listener", "RouteConfiguration"] as const).flatMap((type) => {
      const [from, to] = [earlier.get(port)?.[type], names[type]];
      return from !== undefined && to !== undefined && !before.get(type, to) ? { type, from, to } : [];
    }),
  );
}

/** More certificates than these are not expected to be missing at once. */
const mostSections = 8;

const needsCertificate = ({ protocol }: Section): boolean => protocol === "HTTPS" || protocol === "TLS";

/** The other names that a listener can take with no reviewed change, as certificates are issued or deleted. */
export function otherNamesOf(
  name: string,
  config: Snapshot,
  gateway: GatewayId,
  stored: Parameters<typeof declaredSections>[1],
): string[] {
  const listener = config.get("Listener", name) ?? {};
  const own = (isUdpListener(listener) && parseQuicName(name)) || name;
  const sharing = declaredSections(gateway, stored).filter(
    (each) => needsCertificate(each) && bindsPort(listener, each.port),
  );
  if (!sharing.some(({ id }) => id === own)) return [];
  return sharing.slice(0, mostSections).flatMap(({ id }) => (id === own ? [] : id + name.slice(own.length)));
}
