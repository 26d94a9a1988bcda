import { annotation, type KubeObject } from "../../kube/object.js";
import type { ObjectStore } from "../../kube/store.js";
import { isKind, itemsOf } from "../../kube/types.js";
import { canonicalText, equal, type JsonObject } from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import { wordsOf } from "../../rewrite/annotations.js";
import type { Arrival, Site } from "../../traffic/compare/sites.js";
import type { EffectiveRoute } from "../../traffic/table/types.js";
import { routesOf, type VirtualHost } from "../../traffic/walk.js";
import { ownerOf, type Owner } from "../../xds/resource.js";
import { fitsAny } from "../glob.js";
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

/** Whether the newcomer may take requests from another namespace's route. */
export function mayTake(route: EffectiveRoute, site: Site, newcomer: Newcomer): boolean {
  const { owner, match, node, scope } = route;
  if (owner && invites(owner, newcomer)) return true;
  if (redirectsToHttps(node)) return false;
  const isGatewayOwners = owner !== undefined && owner.namespace === listenerOf(site.after)?.namespace;
  if (leavesWildcard(site) && (isNameless(scope.host) || isGatewayOwners)) return true;
  const isOpenedByOwner = isGatewayOwners && keepsListener(site) && isOpenHost(scope.host, newcomer.objects);
  return equal(match, { prefix: "/" }) && (isOpenedByOwner || fitsAny(newcomer.sharedHosts, site.name));
}
