import { listAt, objectAt, objectsAt, stringAt, type Json, type JsonObject } from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import { resolve, type Address, type Item } from "../../xds/address.js";
import { ownerOf } from "../../xds/resource.js";
import type { Snapshot } from "../../xds/snapshot.js";
import type { PolicyRun } from "../rule.js";

/* What the policy's namespace owns. The answers come from the unpatched config, which no policy can forge. */

/** The virtual host and the route that an address in a route table lies in. */
export function elementsAt([hosts, host, routes, route]: Address): { host?: Item; route?: Item } {
  if (hosts !== "virtual_hosts" || typeof host !== "object") return {};
  return routes === "routes" && typeof route === "object" ? { host, route } : { host };
}

export const hostIn = (config: Snapshot, table: string, host: Item): JsonObject | undefined =>
  objectAt(resolve(config.get("RouteConfiguration", table), ["virtual_hosts", host]));

const tenantsOf = memoised(
  (host: JsonObject): ReadonlySet<string> =>
    new Set([host, ...objectsAt(host, "routes")].flatMap((part) => ownerOf(part)?.namespace ?? [])),
);

const isOwn = (element: Json | undefined, { run }: PolicyRun): boolean =>
  ownerOf(element)?.namespace === run.policy.namespace;

/** A host's settings reach all of its routes, so all of them must be the namespace's too. */
export function ownsHost(table: string, host: Item, policyRun: PolicyRun): boolean {
  const unpatched = hostIn(policyRun.replay.base, table, host);
  return unpatched !== undefined && isOwn(unpatched, policyRun) && tenantsOf(unpatched).size === 1;
}

/** Also no other namespace's policy has put a route in it, which a new or moved route could get ahead of. */
export function ownsRouteList(table: string, host: Item, policyRun: PolicyRun): boolean {
  const { replay, run } = policyRun;
  const size = (config: Snapshot): number => listAt(hostIn(config, table, host), "routes").length;
  return (
    ownsHost(table, host, policyRun) &&
    replay.runs
      .slice(0, replay.runs.indexOf(run))
      .every(({ policy, input, output }) => policy.namespace === run.policy.namespace || size(output) <= size(input))
  );
}

export function ownsRoute(table: string, host: Item, route: Item, policyRun: PolicyRun): boolean {
  const unpatched =
    route.name === undefined ? undefined : resolve(hostIn(policyRun.replay.base, table, host), ["routes", route]);
  return unpatched ? isOwn(unpatched, policyRun) : ownsRouteList(table, host, policyRun);
}

export const ownsCluster = (name: string, policyRun: PolicyRun): boolean =>
  isOwn(policyRun.replay.base.get("Cluster", name), policyRun);

/** Envoy Gateway names routes and clusters `kind/namespace/name/…`, and puts the same after the name of a filter. */
export const isOthersName = (name: string, { run }: PolicyRun): boolean =>
  name.split("/").length > 2 && name.split("/")[1] !== run.policy.namespace;

/** For a name that the tenant makes up, where slashes alone mean nothing. */
export const imitatesOthersName = (name: string, policyRun: PolicyRun): boolean =>
  /^(\w+route|\w+policy|service|serviceimport|backend|envoyproxy)\//i.test(name) && isOthersName(name, policyRun);

const domainIndexes = new WeakMap<JsonObject, ReadonlyMap<Json, Json>>();

export function isOthersDomain(written: string, policyRun: PolicyRun): boolean {
  const domain = written.toLowerCase().replace(/\.?(:\d+)?$/, "");
  return policyRun.replay.base.all("RouteConfiguration").some((table) => {
    const index =
      domainIndexes.get(table) ??
      new Map(objectsAt(table, "virtual_hosts").flatMap((host) => listAt(host, "domains").map((name) => [name, host])));
    domainIndexes.set(table, index);
    const host = objectAt(index.get(domain));
    return host !== undefined && !tenantsOf(host).has(policyRun.run.policy.namespace);
  });
}

/** The clusters that a route forwards to. */
export const clustersOf = (route: Json | undefined): string[] =>
  [
    stringAt(route, "route", "cluster"),
    ...objectsAt(route, "route", "weighted_clusters", "clusters").map((weighted) => stringAt(weighted, "name")),
  ].filter((name) => name !== undefined);
