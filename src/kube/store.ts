import { nameOf, qualifiedName, subjectOf, type Change, type KubeObject } from "./object.js";
import type { ObjectOf } from "./types.js";

/** Stored objects, by kind. */
export interface ObjectStore {
  /** Returns the same array until an object of that kind changes, so results can be memoised on it. */
  list<K extends string>(kind: K): readonly ObjectOf<K>[];
  get<K extends string>(kind: K, namespace: string | undefined, name: string): ObjectOf<K> | undefined;
}

export interface WatchedStore extends ObjectStore {
  /** Calls `listener` after each change, until the returned function is called. */
  subscribe(listener: (change: Change) => void): () => void;
}

/** Holds objects read from files or kept current by informers. */
export class MemoryStore implements WatchedStore {
  readonly #objects = new Map<string, Map<string, KubeObject>>();
  readonly #lists = new Map<string, readonly KubeObject[]>();
  readonly #listeners = new Set<(change: Change) => void>();

  constructor(objects: Iterable<KubeObject> = []) {
    for (const object of objects) this.put(object);
  }

  kinds(): string[] {
    return [...this.#objects.keys()];
  }

  list<K extends string>(kind: K): readonly ObjectOf<K>[] {
    const list = this.#lists.get(kind) ?? [...(this.#objects.get(kind)?.values() ?? [])];
    this.#lists.set(kind, list);
    return list as readonly ObjectOf<K>[];
  }

  get<K extends string>(kind: K, namespace: string | undefined, name: string): ObjectOf<K> | undefined {
    return this.#objects.get(kind)?.get(qualifiedName(namespace, name)) as ObjectOf<K> | undefined;
  }

  put(after: KubeObject): void {
    const objects = this.#objects.get(after.kind) ?? new Map<string, KubeObject>();
    const before = objects.get(nameOf(after));
    this.#objects.set(after.kind, objects.set(nameOf(after), after));
    this.#changed({ before, after });
  }

  delete({ kind, metadata }: KubeObject): void {
    const before = this.get(kind, metadata.namespace, metadata.name);
    if (!before) return;
    this.#objects.get(kind)?.delete(nameOf(before));
    this.#changed({ before });
  }

  subscribe(listener: (change: Change) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  #changed(change: Change): void {
    this.#lists.delete(subjectOf(change).kind);
    for (const listener of this.#listeners) listener(change);
  }
}

/** A view of `store` as it would be after `changes`. Lists are fixed when first read. */
export function withChanges(store: ObjectStore, changes: readonly Change[]): ObjectStore {
  if (changes.length === 0) return store;
  const edits = new Map<string, Map<string, KubeObject | undefined>>();
  for (const change of changes) {
    const subject = subjectOf(change);
    edits.set(
      subject.kind,
      (edits.get(subject.kind) ?? new Map<string, KubeObject | undefined>()).set(nameOf(subject), change.after),
    );
  }
  const lists = new Map<string, readonly KubeObject[]>();
  return {
    list<K extends string>(kind: K) {
      const edited = edits.get(kind);
      if (!edited) return store.list(kind);
      const list = lists.get(kind) ?? [
        ...store.list(kind).filter((object) => !edited.has(nameOf(object))),
        ...[...edited.values()].filter((object) => object !== undefined),
      ];
      lists.set(kind, list);
      return list as readonly ObjectOf<K>[];
    },
    get<K extends string>(kind: K, namespace: string | undefined, name: string) {
      const edited = edits.get(kind);
      const key = qualifiedName(namespace, name);
      return edited?.has(key) ? (edited.get(key) as ObjectOf<K> | undefined) : store.get(kind, namespace, name);
    },
  };
}
