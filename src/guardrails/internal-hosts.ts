import ipaddr from "ipaddr.js";
import { itemsOf } from "../kube/types.js";
import { memoised } from "../lib/memo.js";
import type { Cluster } from "../rewrite/trial.js";

const ranges: Readonly<Record<string, string>> = {
  loopback: "loopback",
  unspecified: "loopback",
  linkLocal: "link-local",
};

/** Cloud metadata services outside the link-local range. */
const metadataHosts = new Set([
  "100.100.100.200",
  "168.63.129.16",
  "fd00:ec2::254",
  "fd00:ec2::23",
  "instance-data",
  "instance-data.ec2.internal",
  "metadata",
  "metadata.goog",
  "metadata.google.internal",
]);

const controlPlane = (namespace: string): (readonly [name: string, namespace: string])[] => [
  ["envoy-gateway", namespace],
  ["envoy-ratelimit", namespace],
  ["kubernetes", "default"],
];

/** As lenient as a resolver: `127.1`, `0x7f000001` and `::ffff:127.0.0.1` are all loopback. */
const canonical = (host: string): string =>
  ipaddr.isValid(host) ? ipaddr.process(host.replace(/%.*/, "")).toString() : host;

function addressesOf(name: string, namespace: string, { objects }: Cluster): string[] {
  const service = objects.get("Service", namespace, name);
  const slices = objects
    .list("EndpointSlice")
    .filter(
      ({ metadata }) => metadata.namespace === namespace && metadata.labels?.["kubernetes.io/service-name"] === name,
    );
  const endpoints = slices.flatMap((slice) => itemsOf(slice.endpoints));
  return [service?.spec?.clusterIP, service?.spec?.clusterIPs, ...endpoints.map(({ addresses }) => addresses)]
    .flat()
    .filter((address) => typeof address === "string");
}

const controlPlaneAddresses = memoised((cluster: Cluster): ReadonlySet<string> => {
  const services = controlPlane(cluster.controller.namespace);
  return new Set(services.flatMap((service) => addressesOf(...service, cluster)).map(canonical));
});

/** Why a host is out of bounds. A name is judged by its spelling: what it resolves to is for a NetworkPolicy to limit. */
export function internalKind(written: string, cluster: Cluster): string | undefined {
  const name = written
    .slice(0, 300)
    .trim()
    .toLowerCase()
    .replace(/^\[|\]$|\.$/g, "");
  // Cluster DNS and public wildcard services answer such a name with the address in it.
  const embedded = /(?:^|[.-])(\d{1,3})([.-])(\d{1,3})\2(\d{1,3})\2(\d{1,3})\.[a-z]/.exec(name);
  const host = canonical(embedded ? [1, 3, 4, 5].map((group) => embedded[group]).join(".") : name);
  if (metadataHosts.has(host)) return "cloud metadata";
  if (/(^|\.)localhost(\.localdomain)?$|^(localhost[46]|ip6-(localhost|loopback))$/.test(host)) return "loopback";
  const services = controlPlane(cluster.controller.namespace);
  if (!ipaddr.isValid(host)) {
    const short = `.${host.replace(/\.svc(\..*)?$/, "")}`;
    const named = services.some(
      ([service, namespace]) => host === service || short.endsWith(`.${service}.${namespace}`),
    );
    return named ? "control-plane" : undefined;
  }
  return ranges[ipaddr.parse(host).range()] ?? (controlPlaneAddresses(cluster).has(host) ? "control-plane" : undefined);
}
