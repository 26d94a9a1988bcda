import { isList, isObject } from "../lib/json.js";
import type { Kinds } from "./generated/specs.js";
import type { KubeObject } from "./object.js";

/*
 * The kinds that a review reads, typed from their CRDs. Every field is optional, since nothing checks that a file has the
 * required ones, and an enum may have more values in a newer release.
 *
 * The API server or `withCrdDefaults` has checked the types of a stored object. Nothing has checked a manifest that is
 * given for deletion, or a request that did not come from the API server. So read members with `?.` and lists of objects
 * with `itemsOf`, neither of which throws on a value of another type.
 */

export type Kind = keyof Kinds;

/** An object of the kind `K`, or a plain KubeObject where the kind is not known at compile time. */
export type ObjectOf<K extends string> = K extends Kind ? KubeObject & { readonly kind: K } & Kinds[K] : KubeObject;

export type SpecOf<K extends Kind> = Kinds[K] extends { readonly spec?: infer Spec } ? Spec : never;

export type GatewayClass = ObjectOf<"GatewayClass">;
export type Gateway = ObjectOf<"Gateway">;
export type ListenerSet = ObjectOf<"ListenerSet">;

export const isKind = <K extends Kind>(object: KubeObject | undefined, ...kinds: readonly K[]): object is ObjectOf<K> =>
  kinds.some((kind) => kind === object?.kind);

/** The objects in a list. An absent list has none. */
export const itemsOf = <Item extends object>(list: readonly Item[] | undefined): readonly Item[] =>
  isList(list) ? list.filter((item: Item) => isObject(item)) : [];
