import type { Json, JsonObject } from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import { clustersOf, hostIn, hostsOf, routeIn, routesOf, type Route } from "../../traffic/walk.js";
import type { Item } from "../../xds/address.js";
import { isSourceKind, parseClusterName, parseSource } from "../../xds/names.js";
import { ownerOf } from "../../xds/resource.js";
import type { Snapshot } from "../../xds/snapshot.js";
import type { PolicyRun } from "../rule.js";
import { isOpenHost, routeOwnersOf } from "./hosts.js";
import { isOwnPolicy } from "./policies.js";

/* What the policy's namespace owns. The answers come from the unpatched config, which no policy can forge. */

const tenantsOf = memoised(
  (host: JsonObject): ReadonlySet<string> =>
    new Set([host, ...routesOf(host)].flatMap((part) => ownerOf(part)?.namespace ?? [])),
);

const isOwn = (element: Json | undefined, { run }: PolicyRun): boolean =>
  ownerOf(element)?.namespace === run.policy.namespace;

/** A host's settings reach all of its routes, so all of them must be the namespace's too. */
export function ownsHost(table: string, host: Item, policyRun: PolicyRun): boolean {
  const unpatched = hostIn(policyRun.replay.base, table, host);
  return unpatched !== undefined && isOwn(unpatched, policyRun) && tenantsOf(unpatched).size === 1;
}

/** On another namespace's Gateway, a host is its only tenant's for as long as nobody else can join it uninvited. */
function servesAlone(table: string, host: Item, { replay, run, objects }: PolicyRun): boolean {
  const unpatched = hostIn(replay.base, table, host);
  const isAlone = unpatched && routeOwnersOf(unpatched).every(({ namespace }) => namespace === run.policy.namespace);
  return isAlone === true && unpatched !== undefined && !isOpenHost(unpatched, objects);
}

/** No other namespace has a route in it, by a policy either, which a new or moved route could get ahead of. */
export function ownsRouteList(table: string, host: Item, policyRun: PolicyRun): boolean {
  const { replay, run } = policyRun;
  const size = (config: Snapshot): number => routesOf(hostIn(config, table, host)).length;
  return (
    (ownsHost(table, host, policyRun) || servesAlone(table, host, policyRun)) &&
    replay.runs
      .slice(0, replay.runs.indexOf(run))
      .every(({ policy, input, output }) => policy.namespace === run.policy.namespace || size(output) <= size(input))
  );
}

export function ownsRoute(table: string, host: Item, route: Item, policyRun: PolicyRun): boolean {
  const unpatched = route.name === undefined ? undefined : routeIn(hostIn(policyRun.replay.base, table, host), route);
  return unpatched ? isOwn(unpatched, policyRun) : ownsRouteList(table, host, policyRun);
}

/** The cluster of an auth service is not, if the platform's policy made it. */
export function ownsCluster(name: string, policyRun: PolicyRun): boolean {
  const { replay, objects, run } = policyRun;
  const made = parseClusterName(name);
  const policy = made?.for === "policy" && objects.get(made.policy.kind, made.policy.namespace, made.policy.name);
  return isOwn(replay.base.get("Cluster", name), policyRun) && (!policy || isOwnPolicy(policy, run.policy.namespace));
}

const routesByCluster = memoised((table: JsonObject): ReadonlyMap<string, readonly Route[]> => {
  const index = new Map<string, Route[]>();
  for (const route of hostsOf(table).flatMap(routesOf))
    for (const name of clustersOf(route)) if (!index.get(name)?.push(route)) index.set(name, [route]);
  return index;
});

/** Under mergeBackends a cluster is its Service's, and routes of several namespaces may share it. */
export const servesOthers = (cluster: string, namespace: string, base: Snapshot): boolean =>
  /^(Service|ServiceImport|Backend)$/.test(ownerOf(base.get("Cluster", cluster))?.kind ?? "") &&
  base.all("RouteConfiguration").some((table) =>
    routesByCluster(table)
      .get(cluster)
      ?.some((route) => ownerOf(route)?.namespace !== namespace),
  );

/** Whether a route, a cluster or the instance of a filter is named after an object of another namespace. */
export function isOthersName(name: string, { run }: PolicyRun): boolean {
  const source = parseSource(name);
  return source !== undefined && source.namespace !== run.policy.namespace;
}

/** For a name that the tenant makes up, where slashes alone mean nothing. */
export const imitatesOthersName = (name: string, policyRun: PolicyRun): boolean =>
  isSourceKind(parseSource(name)?.kind ?? "") && isOthersName(name, policyRun);

const hostsByDomain = memoised(
  (table: JsonObject) => new Map(hostsOf(table).flatMap((host) => (host.domains ?? []).map((name) => [name, host]))),
);

export function isOthersDomain(written: string, policyRun: PolicyRun): boolean {
  const domain = written.toLowerCase().replace(/\.?(:\d+)?$/, "");
  return policyRun.replay.base.all("RouteConfiguration").some((table) => {
    const host = hostsByDomain(table).get(domain);
    return host !== undefined && !tenantsOf(host).has(policyRun.run.policy.namespace);
  });
}
