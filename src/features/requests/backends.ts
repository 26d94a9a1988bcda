import ipaddr from "ipaddr.js";
import { referencesOf } from "../../envoy/references.js";
import { objectAt, objectsAt, stringAt, stringsAt, without, type JsonObject } from "../../lib/json.js";
import { mapObjects } from "../../lib/map-objects.js";
import { memoised } from "../../lib/memo.js";
import { backendName, endpointsOf } from "../../traffic/table/backends.js";
import { entriesOf } from "../../traffic/table/entries.js";
import { streamRoute } from "../../traffic/table/routes.js";
import { clustersOf, routeTableOf, walkRoutes } from "../../traffic/walk.js";
import { payloadType } from "../../xds/payload.js";
import { resourceName, typeUrl } from "../../xds/resource.js";
import type { Arrival, StubAnswer, StubAnswers, Subject } from "./probe.js";

/** What one address of the stub server stands for. */
export interface Stub extends Pick<Arrival, "backend" | "cluster"> {
  /** Routes forward to it. Otherwise it is a service that a filter calls, or a mirror. */
  readonly isRouted: boolean;
}

/** The names by which a test can mean `Service shop/web:80`, the most specific first. Its cluster's is one too. */
export function namesOf({ backend, cluster }: Pick<Arrival, "backend" | "cluster">): string[] {
  const shorter = /^[A-Z]\w* /.test(backend)
    ? [backend.replace(/^\w+ /, ""), backend.replace(/^.*\//, "")]
    : backend.startsWith("cluster ")
      ? []
      : backend.split(" ");
  return [cluster, ...[backend, ...shorter].flatMap((name) => [name, name.replace(/:\d+$/, "")])];
}

export const answerFor = (stub: Pick<Arrival, "backend" | "cluster">, answers: StubAnswers): StubAnswer | undefined =>
  namesOf(stub)
    .map((name) => answers.get(name))
    .find(Boolean);

const isAggregate = (cluster: JsonObject): boolean =>
  payloadType(objectAt(cluster, "cluster_type", "typed_config")).includes(".clusters.aggregate.");

/** A bootstrap's cluster displaces a served one of its name. */
function clustersIn({ config, bootstrap }: Subject): JsonObject[] {
  const all = [...config.all("Cluster"), ...objectsAt(bootstrap, "static_resources", "clusters")];
  return [...new Map(all.map((cluster) => [resourceName("Cluster", cluster), cluster])).values()];
}

function routedClusters({ config, schema }: Subject): (cluster: string) => boolean {
  const routed = new Set<string>();
  let isOpenEnded = false;
  for (const entry of entriesOf(config, schema)) {
    const action = entry.manager ? undefined : streamRoute(entry).action;
    if (action?.kind === "forward") for (const { cluster } of action.targets) routed.add(cluster);
    for (const { node } of walkRoutes(entry.manager && routeTableOf(entry.manager, config))) {
      for (const cluster of clustersOf(node)) routed.add(cluster);
      isOpenEnded ||= node.route !== undefined && clustersOf(node).length === 0;
    }
  }
  for (const name of routed)
    for (const member of stringsAt(config.get("Cluster", name), "cluster_type", "typed_config", "clusters"))
      routed.add(member);
  if (!isOpenEnded) return (cluster) => routed.has(cluster);
  // A header or a plugin can choose any cluster, so only those that a filter calls are left out.
  const called = new Set(
    config.all("Listener").flatMap((listener) => referencesOf("Listener", listener, schema).map(({ name }) => name)),
  );
  return (cluster) => routed.has(cluster) || !called.has(cluster);
}

/** A cluster that finds its hosts by itself, or whose endpoints the source does not list, is taken to have one. */
function assignmentOf(cluster: JsonObject, { config, unlisted }: Subject): JsonObject {
  const name = resourceName("Cluster", cluster);
  const known = objectAt(cluster, "load_assignment") ?? endpointsOf(name, config);
  const isEmpty =
    cluster.type === "EDS" ? !unlisted?.includes("ClusterLoadAssignment") : !(cluster.type ?? cluster.cluster_type);
  return known ?? { cluster_name: name, endpoints: isEmpty ? [] : [{ load_balancing_weight: 1, lb_endpoints: [{}] }] };
}

const upstreamTls = "envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext";

/** TLS stays, since it decides the protocol, but with no certificate to check or to show. Wrappers such as PROXY go. */
function plainSocket(socket: JsonObject): JsonObject {
  let tls: JsonObject | undefined;
  mapObjects(socket, (node) => (payloadType(node) === upstreamTls ? (tls = node) : node));
  const raw = { "@type": typeUrl("envoy.extensions.transport_sockets.raw_buffer.v3.RawBuffer") };
  const alpn = { alpn_protocols: stringsAt(tls, "common_tls_context", "alpn_protocols") };
  return { name: "stub", typed_config: tls ? { "@type": typeUrl(upstreamTls), common_tls_context: alpn } : raw };
}

function staticCluster(cluster: JsonObject, assignment: JsonObject): JsonObject {
  const discovery = [
    "type",
    "cluster_type",
    "eds_cluster_config",
    "original_dst_lb_config",
    "typed_dns_resolver_config",
  ];
  const balancing = JSON.stringify([cluster.lb_policy, cluster.load_balancing_policy]);
  const ownBalancer = /cluster_provided/i.test(balancing) ? ["lb_policy", "load_balancing_policy"] : [];
  const kept = without(cluster, ...discovery, ...ownBalancer, "health_checks", "upstream_bind_config");
  return mapObjects({ ...kept, load_assignment: assignment }, (node, path) =>
    path.at(-1) === "transport_socket"
      ? plainSocket(node)
      : node.auto_san_validation
        ? without(node, "auto_san_validation")
        : node,
  );
}

export interface Stubbed {
  /** By address. */
  readonly stubs: ReadonlyMap<string, Stub>;
  /** Every cluster, with each endpoint at this port of a loopback address of its own. */
  clusters(port: number): JsonObject[];
}

export const stubbed = memoised((subject: Subject): Stubbed => {
  const isRouted = routedClusters(subject);
  const stubs = new Map<string, Stub>();
  const addressFor = (stub: Stub): string => {
    const count = stubs.size + 2 ** 16;
    const address = [127, count >> 16, (count >> 8) & 255, count & 255].join(".");
    stubs.set(address, stub);
    return address;
  };
  const makers = clustersIn(subject).map((original): ((port: number) => JsonObject) => {
    if (isAggregate(original)) return () => original;
    const cluster = resourceName("Cluster", original);
    const assignment = assignmentOf(original, subject);
    const localities = objectsAt(assignment, "endpoints").map((locality) => {
      const isKnown = objectAt(locality, "lb_endpoints", 0, "endpoint") !== undefined;
      const stub = {
        cluster,
        backend: isKnown ? backendName(locality) : `cluster ${cluster}`,
        isRouted: isRouted(cluster),
      };
      return { locality, hosts: objectsAt(locality, "lb_endpoints").map((host) => [host, addressFor(stub)] as const) };
    });
    return (port) =>
      staticCluster(original, {
        ...assignment,
        endpoints: localities.map(({ locality, hosts }) => ({
          ...locality,
          lb_endpoints: hosts.map(([host, address]) => atStub(host, address, port)),
        })),
      });
  });
  return { stubs, clusters: (port) => makers.map((make) => make(port)) };
});

/** A DNS cluster's host keeps its name, which a route may put in the Host header. */
function atStub(host: JsonObject, address: string, port: number): JsonObject {
  const written = stringAt(host, "endpoint", "address", "socket_address", "address") ?? address;
  const hostname = stringAt(host, "endpoint", "hostname") ?? (ipaddr.isValid(written) ? "" : written);
  return {
    ...without(host, "health_status"),
    endpoint: { hostname, address: { socket_address: { address, port_value: port } } },
  };
}
