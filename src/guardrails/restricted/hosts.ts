import { annotation, type KubeObject } from "../../kube/object.js";
import type { ObjectStore } from "../../kube/store.js";
import { isKind, itemsOf } from "../../kube/types.js";
import { canonicalText, equal, stringAt, type JsonObject } from "../../lib/json.js";
import { groupBy } from "../../lib/lists.js";
import { memoised, memoisedWith } from "../../lib/memo.js";
import { wordsOf } from "../../rewrite/annotations.js";
import type { Arrival, Site } from "../../traffic/compare/sites.js";
import { entriesOf } from "../../traffic/table/entries.js";
import { streamRoute } from "../../traffic/table/routes.js";
import type { EffectiveRoute } from "../../traffic/table/types.js";
import { hostsOf, routesOf, type Route, type VirtualHost } from "../../traffic/walk.js";
import { ownerOf, type Owner } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { fitsAny } from "../glob.js";
import type { Configs } from "./comparison.js";
import { redirectsToHttps } from "./losses.js";

/* A host name belongs to the namespaces that serve it. This tells when another may serve it too. */

export const shareAnnotation = "share-with";

/** A namespace that wants a part of a host. */
export interface Newcomer {
  readonly namespace: string;
  readonly objects: ObjectStore;
  readonly sharedHosts?: readonly string[];
}

export const routeOwnersOf = memoised((host: JsonObject): readonly Owner[] =>
  routesOf(host).flatMap((route) => ownerOf(route) ?? []),
);

const objectOf = ({ kind, namespace, name }: Owner, objects: ObjectStore): KubeObject | undefined =>
  objects.get(kind, namespace, name);

function invites(owner: Owner, { namespace, objects }: Newcomer): boolean {
  const route = objectOf(owner, objects);
  return route !== undefined && fitsAny(wordsOf(annotation(route, shareAnnotation)), namespace);
}

/** Whether the host's listener is for that one name, so that whoever it admits is meant to serve it. */
function hasOwnListener(host: VirtualHost | undefined, objects: ObjectStore): boolean {
  const owner = ownerOf(host);
  const parent = owner && objectOf(owner, objects);
  const listeners = isKind(parent, "Gateway", "ListenerSet") ? itemsOf(parent.spec?.listeners) : [];
  const hostname = listeners.find(({ name }) => name === owner?.sectionName)?.hostname;
  return hostname !== undefined && !hostname.startsWith("*") && host?.domains?.includes(hostname) === true;
}

/** Routes without a host name claim none. */
const isNameless = (host: VirtualHost | undefined): boolean => host?.domains?.includes("*") === true;

/** Whether another namespace can add a route to the host without being invited by one of its routes. */
export const isOpenHost = (host: VirtualHost, objects: ObjectStore): boolean =>
  isNameless(host) || hasOwnListener(host, objects);

const listenerOf = ({ host }: Arrival): Owner | undefined => ownerOf(host);

const keepsListener = ({ before, after }: Site): boolean =>
  canonicalText(listenerOf(before) ?? null) === canonicalText(listenerOf(after) ?? null);

/** The site gets a virtual host of its own, where a wildcard served it. */
const leavesWildcard = ({ name, before }: Site): boolean => before.host?.domains?.includes(name) === false;

/** Whether the newcomer may serve requests at a site that no route took. */
export function mayJoin(site: Site, newcomer: Newcomer): boolean {
  const { host } = site.before;
  const owners = host ? routeOwnersOf(host) : [];
  const isGatewayOwners = owners.every(({ namespace }) => namespace === listenerOf(site.after)?.namespace);
  return (
    owners.length === 0 ||
    isNameless(host) ||
    (leavesWildcard(site) && isGatewayOwners) ||
    fitsAny(newcomer.sharedHosts, site.name) ||
    (keepsListener(site) && hasOwnListener(host, newcomer.objects)) ||
    owners.some((owner) => owner.namespace === newcomer.namespace || invites(owner, newcomer))
  );
}

/** Who serves a host name on one listener. */
interface Service {
  readonly host?: VirtualHost;
  readonly owners: readonly Owner[];
}

const servicesIn = memoisedWith((config: Snapshot, schema: Schema): ReadonlyMap<string, readonly Service[]> => {
  const ofHosts = config
    .all("RouteConfiguration")
    .flatMap(hostsOf)
    .flatMap((host) => (host.domains ?? []).map((name) => ({ name, host, owners: routeOwnersOf(host) })));
  const ofStreams = entriesOf(config, schema).flatMap((entry) => {
    const owner = entry.manager ? undefined : streamRoute(entry).owner;
    return owner ? entry.serverNames.map((name) => ({ name, owners: [owner] })) : [];
  });
  return groupBy([...ofHosts, ...ofStreams], ({ name }) => name);
});

/**
 * The host names that the newcomer starts to serve though they are another's. That counts on any port, for a route
 * that the other's routes hide today, and for a wildcard above them, which would shut the other out of new names.
 */
export function namesTaken({ before, after, schema }: Configs, newcomer: Newcomer): string[] {
  const { namespace, objects, sharedHosts } = newcomer;
  const isNewcomers = ({ owners }: Service): boolean => owners.some((owner) => owner.namespace === namespace);
  return [...servicesIn(after, schema)].flatMap(([name, services]) => {
    const [own, old] = [services.filter(isNewcomers), servicesIn(before, schema).get(name) ?? []];
    if (name === "*" || own.length === 0 || old.some(isNewcomers) || fitsAny(sharedHosts, name)) return [];
    const below = name.startsWith("*.")
      ? [...servicesIn(before, schema)].filter(([other]) => other.endsWith(name.slice(1)))
      : [];
    // The platform may redirect a tenant's name from plain HTTP.
    const held = [...old, ...below.flatMap(([, each]) => each).filter((each) => !isNewcomers(each))].filter(
      ({ host }) => !host || !routesOf(host).every(redirectsToHttps),
    );
    const isAdmitted = ({ host }: Service): boolean =>
      hasOwnListener(host, objects) &&
      held.some((other) => ownerOf(other.host)?.namespace === ownerOf(host)?.namespace);
    const owners = held.flatMap((service) => service.owners);
    return owners.length === 0 || own.every(isAdmitted) || owners.some((owner) => invites(owner, newcomer)) ? [] : name;
  });
}

/** A certificate's issuer asks for this over plain HTTP. */
const isAcmeChallenge = ({ match }: Route): boolean =>
  stringAt(match?.path ?? match?.path_separated_prefix ?? match?.prefix)?.startsWith("/.well-known/acme-challenge/") ===
  true;

const servesPlainly = (route: Route): boolean => route.route !== undefined && !isAcmeChallenge(route);

const wildcardHostsOf = memoised((table: JsonObject): VirtualHost[] =>
  hostsOf(table).filter(({ domains }) => domains?.some((domain) => domain.startsWith("*"))),
);

/** Whether the route is the first to serve, without TLS, a name that another namespace's wildcard redirects to HTTPS. */
export function dodgesRedirect({ node, scope }: EffectiveRoute, { name, before }: Site, newcomer: Newcomer): boolean {
  if (!servesPlainly(node) || scope.entry.tls) return false;
  const isServed = before.host?.domains?.includes(name) === true && routesOf(before.host).some(servesPlainly);
  const isOthersRedirect = (route: Route): boolean => {
    const owner = ownerOf(route);
    return redirectsToHttps(route) && !!owner && owner.namespace !== newcomer.namespace && !invites(owner, newcomer);
  };
  return (
    !isServed &&
    wildcardHostsOf(before.table ?? {}).some(
      (host) =>
        host.domains?.some((domain) => domain.startsWith("*") && name.endsWith(domain.slice(1))) &&
        routesOf(host).some((route) => equal(route.match, { prefix: "/" }) && isOthersRedirect(route)),
    )
  );
}

/** Whether the newcomer gets a host of its own for a name that only a catch-all route served, which claims none. */
export function claimsFreeName({ owner, scope }: EffectiveRoute, site: Site, { namespace }: Newcomer): boolean {
  const isGatewayOwners = owner !== undefined && owner.namespace === listenerOf(site.after)?.namespace;
  const isNewcomers = routeOwnersOf(site.after.host ?? {}).some((each) => each.namespace === namespace);
  return leavesWildcard(site) && isNewcomers && (isNameless(scope.host) || isGatewayOwners);
}

/** Whether the newcomer may take requests from another namespace's route. */
export function mayTake(route: EffectiveRoute, site: Site, newcomer: Newcomer): boolean {
  const { owner, match, node, scope } = route;
  if ((owner && invites(owner, newcomer)) || claimsFreeName(route, site, newcomer)) return true;
  if (redirectsToHttps(node)) return false;
  const isGatewayOwners = owner !== undefined && owner.namespace === listenerOf(site.after)?.namespace;
  const isOpenedByOwner = isGatewayOwners && keepsListener(site) && isOpenHost(scope.host, newcomer.objects);
  return equal(match, { prefix: "/" }) && (isOpenedByOwner || fitsAny(newcomer.sharedHosts, site.name));
}
