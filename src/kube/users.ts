import { memoised } from "../lib/memo.js";
import { listenerRelatedKinds } from "./kinds.js";
import { objectKey, type KubeObject } from "./object.js";
import { referencesOf, type Reference } from "./references.js";
import type { ObjectStore } from "./store.js";
import { isKind, itemsOf } from "./types.js";

/** The kinds whose objects can name others. */
const referringKinds = [...listenerRelatedKinds, "HTTPRouteFilter", "Backend", "BackendTLSPolicy"];

/** The objects of one list, by what they name. */
const indexOf = memoised((list: readonly KubeObject[]): ReadonlyMap<string, readonly KubeObject[]> => {
  const index = new Map<string, KubeObject[]>();
  for (const object of list) {
    for (const { kind, namespace, name } of referencesOf(object)) {
      const key = objectKey(kind, kind === "ClusterTrustBundle" ? undefined : namespace, name);
      const referrers = index.get(key) ?? [];
      referrers.push(object);
      index.set(key, referrers);
    }
  }
  return index;
});

const referrersOf = (kind: string, namespace: string | undefined, name: string, objects: ObjectStore): KubeObject[] =>
  referringKinds.flatMap((referring) => indexOf(objects.list(referring)).get(objectKey(kind, namespace, name)) ?? []);

/** The objects whose translation an object has a direct part in. */
function directUsersOf(object: KubeObject, objects: ObjectStore): readonly KubeObject[] {
  const {
    kind,
    metadata: { namespace, name },
  } = object;
  if (kind === "Namespace")
    return listenerRelatedKinds.flatMap((each) =>
      objects.list(each).filter(({ metadata }) => metadata.namespace === name),
    );
  if (isKind(object, "BackendTLSPolicy"))
    return itemsOf(object.spec?.targetRefs).flatMap((ref) =>
      referrersOf(ref.kind ?? "", namespace, ref.name ?? "", objects),
    );
  if (isKind(object, "ReferenceGrant"))
    return itemsOf(object.spec?.from).flatMap((from) =>
      objects.list(from.kind ?? "").filter(({ metadata }) => metadata.namespace === from.namespace),
    );
  return referrersOf(kind, namespace, name, objects);
}

/**
 * The Gateways, routes and policies through which an object is translated: itself if it is one, or else those that use
 * it, as a route uses a ConfigMap through an HTTPRouteFilter. It may name too many, never too few.
 */
export function usersOf(object: KubeObject, objects: ObjectStore): KubeObject[] {
  const reached = new Set([object]);
  const isAttached = ({ kind }: KubeObject): boolean => listenerRelatedKinds.includes(kind);
  for (const each of reached) if (!isAttached(each)) for (const user of directUsersOf(each, objects)) reached.add(user);
  return [...reached].filter(isAttached);
}

/** As `usersOf`, for whichever objects of a kind there are or may be, such as ConfigMaps. */
export const usersOfKind = (kind: string, objects: ObjectStore): KubeObject[] =>
  [...new Set(referencesToKind(kind, objects).map(({ from }) => from))].flatMap((object) => usersOf(object, objects));

/** Each reference that a stored object makes to one of this kind. */
export const referencesToKind = (kind: string, objects: ObjectStore): { from: KubeObject; to: Reference }[] =>
  referringKinds
    .flatMap((referring) => objects.list(referring))
    .flatMap((from) => referencesOf(from).flatMap((to) => (to.kind === kind ? { from, to } : [])));
