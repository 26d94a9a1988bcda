import type { Controller } from "../kube/controller.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { servedGateways } from "../kube/gateways.js";
import type { KubeObject } from "../kube/object.js";
import type { ObjectStore } from "../kube/store.js";
import { itemsOf, type Gateway, type ListenerSet } from "../kube/types.js";
import type { JsonObject } from "../lib/json.js";
import { sectionName, type ObjectName } from "../xds/names.js";
import { ownerOf } from "../xds/resource.js";
import type { Snapshot } from "../xds/snapshot.js";
import {
  boundPort,
  hostsOf,
  isUdpListener,
  listenerName,
  managersOf,
  routeTableOf,
  type Manager,
  type VirtualHost,
} from "./walk.js";

/* How the listeners of Gateways map to xDS, under either name scheme (internal/xds/translator/listener.go). */

/** One listener of a Gateway or a ListenerSet. Its port and protocol are unknown when there is only a dump. */
export interface Section {
  /** As `sectionName` builds it. */
  readonly id: string;
  readonly port?: number;
  readonly protocol?: string;
  readonly hostname?: string;
}

interface Stored {
  readonly objects: ObjectStore;
  readonly controller: Controller;
}

/** Ports below 1024 are bound 10000 higher, unless the EnvoyProxy says otherwise. */
export function bindsPort(listener: JsonObject, port: number | undefined): boolean {
  const bound = boundPort(listener);
  return port !== undefined && (bound === port || (port < 1024 && bound === port + 10_000));
}

const objectName = ({ metadata: { namespace = "default", name } }: KubeObject): ObjectName => ({ namespace, name });

const sectionsIn = (gateway: Gateway, set?: ListenerSet): Section[] =>
  itemsOf((set ?? gateway).spec?.listeners).map(({ name = "", port, protocol, hostname }) => ({
    id: sectionName({
      gateway: objectName(gateway),
      listenerSet: set && objectName(set),
      section: name,
    }),
    port,
    protocol,
    hostname,
  }));

const isParent = ({ metadata }: Gateway, set: ListenerSet): boolean =>
  set.spec?.parentRef?.name === metadata.name &&
  (set.spec.parentRef.namespace ?? set.metadata.namespace) === metadata.namespace;

/** The listeners that the stored Gateways and their ListenerSets declare. */
export function declaredSections(id: GatewayId, { objects, controller }: Stored): Section[] {
  const sets = objects.list("ListenerSet");
  return (servedGateways(objects, controller).get(id) ?? []).flatMap((gateway) => [
    ...sectionsIn(gateway),
    ...sets.filter((set) => isParent(gateway, set)).flatMap((set) => sectionsIn(gateway, set)),
  ]);
}

export const sectionNamed = (id: string, gateway: GatewayId, stored: Stored): Section =>
  declaredSections(gateway, stored).find((section) => section.id === id) ?? { id };

function wasMadeFor(host: VirtualHost, { id }: Section): boolean {
  const owner = ownerOf(host);
  return owner !== undefined && `/${id}`.endsWith(`/${owner.namespace}/${owner.name}/${owner.sectionName}`);
}

/** An HTTPS listener has a chain of its own name. The plain HTTP listeners of a port share its default chain. */
export function managerServes(manager: Manager, section: Section, config: Snapshot): boolean {
  const { chain, listener } = manager;
  if (chain.node.name === section.id) return true;
  if (!chain.isDefault) return false;
  if (section.port !== undefined) return section.protocol === "HTTP" && bindsPort(listener, section.port);
  return hostsOf(routeTableOf(manager, config)).some((host) => wasMadeFor(host, section));
}

export const listenerServes = (listener: JsonObject, section: Section, config: Snapshot): boolean =>
  listenerName(listener) === section.id ||
  (bindsPort(listener, section.port) && isUdpListener(listener) === (section.protocol === "UDP")) ||
  managersOf(listener).some((manager) => managerServes(manager, section, config));
