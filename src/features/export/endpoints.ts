import { isIP } from "node:net";
import { isStandInAddress } from "../../adapters/twin/view/endpoints.js";
import { objectKey, type KubeObject } from "../../kube/object.js";
import { serviceLabels, servicesOf } from "../../kube/references.js";
import type { ObjectStore } from "../../kube/store.js";
import { numberAt, objectAt, objectsAt, stringAt, stringsAt, without, type JsonObject } from "../../lib/json.js";
import { backendName } from "../../traffic/table/backends.js";
import { asServed } from "../../traffic/table/dumped-backends.js";
import type { Proxy } from "../../xds/proxy.js";
import { ownerOf, type Owner } from "../../xds/resource.js";
import type { Snapshot } from "../../xds/snapshot.js";

/** Where the addresses of a Service can come from. The twin makes its own up. */
export interface EndpointSources {
  /** With every policy applied. */
  readonly config: Snapshot;
  readonly base: { readonly config: Snapshot };
  readonly proxies: readonly Proxy[];
  /** Before the changes, and after them. */
  readonly stored: ObjectStore;
  readonly objects: ObjectStore;
  /** The EndpointSlices that files give. A cluster's cache has only one endpoint of each. */
  readonly slices: readonly KubeObject[];
}

const socketOf = (host: JsonObject): JsonObject | undefined => objectAt(host, "endpoint", "address", "socket_address");
const addressOf = (host: JsonObject): string => stringAt(socketOf(host), "address") ?? "";
const localitiesOf = (assignment: JsonObject | undefined): readonly JsonObject[] => objectsAt(assignment, "endpoints");
const hostsIn = (locality: JsonObject): readonly JsonObject[] => objectsAt(locality, "lb_endpoints");
const isMadeUp = (host: JsonObject): boolean => isStandInAddress(addressOf(host));

export const hostsOf = (assignment: JsonObject | undefined): JsonObject[] => localitiesOf(assignment).flatMap(hostsIn);

/** Those of its endpoints that Envoy has to look up, with their ports. */
export const dnsNamesIn = (assignment: JsonObject | undefined): string[] =>
  hostsOf(assignment)
    .filter((host) => socketOf(host) && !isIP(addressOf(host)))
    .map((host) => `${addressOf(host)}:${numberAt(socketOf(host), "port_value")}`);

/** `like` has the metadata that chooses the backend's TLS settings. */
const hostAt = (like: JsonObject, address: string, port: number): JsonObject => ({
  ...like,
  endpoint: {
    ...objectAt(like, "endpoint"),
    address: { socket_address: { ...socketOf(like), address, port_value: port } },
  },
});

/** As getIREndpointsFromEndpointSlice in Envoy Gateway. */
function isDraining({ ready, serving, terminating }: JsonObject): boolean {
  return typeof serving === "boolean" && typeof terminating === "boolean" ? terminating || !serving : ready === false;
}

const protocolOf = (port: JsonObject | undefined): string => stringAt(port, "protocol") ?? "TCP";

/** Undefined where no slice is given for the Service. */
function fromSlices(owner: Owner, like: JsonObject, { objects, slices }: EndpointSources): JsonObject[] | undefined {
  const own = slices.filter((slice) => servicesOf(slice).includes(objectKey(owner.kind, owner.namespace, owner.name)));
  if (own.length === 0) return undefined;
  const declared = objectsAt(objects.get(owner.kind, owner.namespace, owner.name), "spec", "ports");
  const wanted = declared.find((port) => String(numberAt(port, "port")) === owner.sectionName);
  const { health_status: _health, ...healthy } = like;
  return own.flatMap((slice) => {
    const ports = objectsAt(slice, "ports");
    const isWanted = (port: JsonObject): boolean =>
      wanted
        ? (port.name ?? "") === (wanted.name ?? "") && protocolOf(port) === protocolOf(wanted)
        : ports.length === 1;
    const port = numberAt(ports.find(isWanted), "port");
    return (port === undefined ? [] : objectsAt(slice, "endpoints")).flatMap((endpoint) => {
      const template = isDraining(objectAt(endpoint, "conditions") ?? {})
        ? { ...healthy, health_status: "DRAINING" }
        : healthy;
      return stringsAt(endpoint, "addresses").map((address) => hostAt(template, address, port ?? 0));
    });
  });
}

/** From any cluster with the same backend, since a change can move a backend to another cluster. */
function fromProxies(locality: JsonObject, like: JsonObject, live: readonly JsonObject[]): JsonObject[] | undefined {
  const name = backendName(locality);
  const hosts = live
    .map((assignment) =>
      localitiesOf(assignment)
        .filter((other) => backendName(other) === name)
        .flatMap(hostsIn),
    )
    .find((found) => found.length > 0 && !found.some(isMadeUp));
  return hosts?.map((host) => ({ ...without(host, "metadata"), ...(like.metadata && { metadata: like.metadata }) }));
}

/** A headless Service's name leads to its pods, so the target port is the one to call. */
function byDnsName(
  { kind, namespace, name, sectionName }: Owner,
  like: JsonObject,
  { objects }: EndpointSources,
): JsonObject {
  const isHeadless = stringAt(objects.get(kind, namespace, name), "spec", "clusterIP") === "None";
  const target = numberAt(socketOf(like), "port_value") ?? 0;
  const domain = kind === "ServiceImport" ? "clusterset.local" : "cluster.local";
  return hostAt(like, `${name}.${namespace}.svc.${domain}`, isHeadless ? target : Number(sectionName) || target);
}

/** `unpatched` has the addresses that no policy brought, which alone are replaced. */
function withRealHosts(
  locality: JsonObject,
  unpatched: ReadonlySet<string>,
  live: readonly JsonObject[],
  sources: EndpointSources,
): JsonObject {
  const named = ownerOf(locality);
  // v1.8 leaves the kind of a Service empty.
  const owner = named && { ...named, kind: named.kind || "Service" };
  const isReplaced = (host: JsonObject): boolean => isMadeUp(host) || unpatched.has(addressOf(host));
  const like = hostsIn(locality).find(isReplaced);
  if (!like || !owner || !Object.hasOwn(serviceLabels, owner.kind)) return locality;
  const hosts =
    fromSlices(owner, like, sources) ??
    (isMadeUp(like) ? (fromProxies(locality, like, live) ?? [byDnsName(owner, like, sources)]) : undefined);
  return hosts
    ? { ...locality, lb_endpoints: [...hosts, ...hostsIn(locality).filter((host) => !isReplaced(host))] }
    : locality;
}

/** Gives the assignment of a name, with a Service's endpoints from the given slices, from a proxy, or else by its DNS name. */
export function realEndpoints(sources: EndpointSources): (name: string) => JsonObject | undefined {
  const { config, base, proxies, stored } = sources;
  const live = proxies
    .flatMap(({ dump }) => dump.config.all("ClusterLoadAssignment"))
    .map((each) => asServed(each, stored));
  return (name) => {
    const own = config.get("ClusterLoadAssignment", name);
    const held = live.find((assignment) => assignment.cluster_name === name);
    // Where a proxy's localities cannot be told apart by backend, only the cluster's name links them to ours.
    const takesHeld = !own || (held !== undefined && !localitiesOf(held).every(ownerOf) && hostsOf(own).some(isMadeUp));
    const chosen = takesHeld ? held : asServed(own, stored);
    const unpatched = new Set(
      hostsOf(takesHeld ? held : base.config.get("ClusterLoadAssignment", name)).map(addressOf),
    );
    return (
      chosen && {
        ...chosen,
        endpoints: localitiesOf(chosen).map((each) => withRealHosts(each, unpatched, live, sources)),
      }
    );
  };
}
