import { servedGateways } from "../kube/gateways.js";
import { nameOf, type KubeObject } from "../kube/object.js";
import { isObject, numberAt, objectAt, objectsAt, stringAt, type JsonObject } from "../lib/json.js";
import { isReadinessListener, ownerOf, resourceName } from "../xds/resource.js";
import type { Snapshot } from "../xds/snapshot.js";
import type { Bench } from "./trial.js";

/* How the listeners of Gateways map to xDS, under either name scheme (internal/xds/translator/listener.go). */

export const managerFilter = "envoy.filters.network.http_connection_manager";
export const routerFilter = "envoy.filters.http.router";

/** A filter chain that speaks HTTP. */
export interface Chain {
  readonly listener: string;
  readonly node: JsonObject;
  readonly isDefault: boolean;
  /** The connection manager's `typed_config`. */
  readonly manager: JsonObject;
  readonly routeTable?: JsonObject;
}

/** One listener of a Gateway or a ListenerSet. Its port and protocol are unknown when there is only a dump. */
export interface Section {
  /** `namespace/gateway/listener`, or `namespace/gateway/set-namespace/set/listener`. */
  readonly id: string;
  readonly port?: number;
  readonly protocol?: string;
  readonly hostname?: string;
}

export const listenerName = (listener: JsonObject): string => resourceName("Listener", listener);

export const trafficListeners = (config: Snapshot): JsonObject[] =>
  config
    .names("Listener")
    .filter((name) => !isReadinessListener(name))
    .sort()
    .map((name) => config.first("Listener", name))
    .filter(isObject);

export function chainsOf(listener: JsonObject, config: Snapshot): Chain[] {
  const fallback = objectAt(listener, "default_filter_chain");
  return [...(fallback ? [fallback] : []), ...objectsAt(listener, "filter_chains")].flatMap((node) => {
    const filter = objectsAt(node, "filters").find(({ name }) => name === managerFilter);
    const manager = objectAt(filter, "typed_config");
    if (!manager) return [];
    const routeTable = config.first("RouteConfiguration", stringAt(manager, "rds", "route_config_name") ?? "");
    return [{ listener: listenerName(listener), node, isDefault: node === fallback, manager, routeTable }];
  });
}

export const isUdp = (listener: JsonObject): boolean =>
  stringAt(listener, "address", "socket_address", "protocol") === "UDP";

/** Ports below 1024 are bound 10000 higher, unless the EnvoyProxy says otherwise. */
export function bindsPort(listener: JsonObject, port: number | undefined): boolean {
  const bound = numberAt(listener, "address", "socket_address", "port_value");
  return port !== undefined && (bound === port || (port < 1024 && bound === port + 10_000));
}

const sectionsIn = (holder: KubeObject, prefix: string): Section[] =>
  objectsAt(holder, "spec", "listeners").map((listener) => ({
    id: `${prefix}/${stringAt(listener, "name")}`,
    port: numberAt(listener, "port"),
    protocol: stringAt(listener, "protocol"),
    hostname: stringAt(listener, "hostname"),
  }));

const parentOf = (set: KubeObject): string =>
  `${stringAt(set, "spec", "parentRef", "namespace") ?? set.metadata.namespace}/${stringAt(set, "spec", "parentRef", "name")}`;

/** The listeners that the stored Gateways declare. */
export function declaredSections({ cluster, gateway }: Pick<Bench, "cluster" | "gateway">): Section[] {
  const sets = cluster.objects.list("ListenerSet");
  return (servedGateways(cluster.objects, cluster.controller).get(gateway) ?? []).flatMap((holder) => [
    ...sectionsIn(holder, nameOf(holder)),
    ...sets
      .filter((set) => parentOf(set) === nameOf(holder))
      .flatMap((set) => sectionsIn(set, `${nameOf(holder)}/${nameOf(set)}`)),
  ]);
}

export const sectionNamed = (id: string, bench: Bench): Section =>
  declaredSections(bench).find((section) => section.id === id) ?? { id };

/** Whether a virtual host was made for this listener. */
export function belongsTo(host: JsonObject, { id }: Section): boolean {
  const owner = ownerOf(host);
  return owner !== undefined && `/${id}`.endsWith(`/${owner.namespace}/${owner.name}/${owner.sectionName}`);
}

/** An HTTPS listener has a chain of its own name. The plain HTTP listeners of a port share its default chain. */
export function chainServes(chain: Chain, listener: JsonObject, section: Section): boolean {
  if (chain.node.name === section.id) return true;
  if (!chain.isDefault) return false;
  if (section.port !== undefined) return section.protocol === "HTTP" && bindsPort(listener, section.port);
  return objectsAt(chain.routeTable, "virtual_hosts").some((host) => belongsTo(host, section));
}

export const listenerServes = (listener: JsonObject, section: Section, config: Snapshot): boolean =>
  listenerName(listener) === section.id ||
  (bindsPort(listener, section.port) && isUdp(listener) === (section.protocol === "UDP")) ||
  chainsOf(listener, config).some((chain) => chainServes(chain, listener, section));
