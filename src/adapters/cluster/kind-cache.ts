import { nameOf, type KubeObject } from "../../kube/object.js";
import type { MemoryStore } from "../../kube/store.js";
import { share } from "../../lib/share.js";

/** An object as it is kept, which may be without its `resourceVersion`. */
export interface Entry {
  readonly object: KubeObject;
  readonly version: string;
}

export const versionOf = ({ metadata }: KubeObject): string => metadata.resourceVersion ?? "";

/** Versions of one kind are integers that grow. One that is absent or no integer covers nothing, and is never covered. */
const covers = (known: string | undefined, other: string): boolean => parseInt(known ?? "") >= parseInt(other);

/** One kind's objects in a store. Several watches and lists may feed it, and what is older than it holds is ignored. */
export class KindCache {
  /** Every change up to this `resourceVersion` is in the store. */
  version = "";

  readonly #versions = new Map<string, string>();
  #lastPut: KubeObject | undefined;

  constructor(
    private readonly kind: string,
    private readonly store: MemoryStore,
  ) {}

  get size(): number {
    return this.#versions.size;
  }

  /** Whether every change up to `version` is in the store. */
  has(version: string): boolean {
    return covers(this.version, version);
  }

  /** Whether the store has this version of the object, or a later one. */
  holds(object: KubeObject): boolean {
    return covers(this.#versions.get(nameOf(object)), versionOf(object));
  }

  /** Takes a whole list. */
  replace(entries: readonly Entry[], version: string): void {
    this.keepOnly(new Set(entries.map(({ object }) => nameOf(object))));
    for (const entry of entries) this.#put(entry);
    this.version = version;
  }

  /** Takes the names that were stored at `version`, and the objects among them that differed, as read since. */
  update(entries: readonly Entry[], names: ReadonlySet<string>, version: string): void {
    if (this.has(version)) return;
    this.keepOnly(names);
    for (const entry of entries) this.putIfNewer(entry);
    this.version = version;
  }

  changed(entry: Entry): void {
    if (this.advance(entry.version)) this.putIfNewer(entry);
  }

  deleted(object: KubeObject): void {
    if (this.advance(versionOf(object)) && !this.holds(object)) this.delete(object);
  }

  /** Notes that a watch has come as far as `version`. False if the store was already there. */
  advance(version: string): boolean {
    if (this.has(version)) return false;
    this.version = version || this.version;
    return true;
  }

  keepOnly(names: ReadonlySet<string>): void {
    for (const object of this.store.list(this.kind)) if (!names.has(nameOf(object))) this.delete(object);
  }

  putIfNewer(entry: Entry): void {
    if (!covers(this.#versions.get(nameOf(entry.object)), entry.version)) this.#put(entry);
  }

  delete(object: KubeObject): void {
    this.#versions.delete(nameOf(object));
    this.store.delete(object);
  }

  /** An object that is listed again keeps its identity, and so does every result that is memoised on it. */
  #put({ object, version }: Entry): void {
    const stored = this.store.get(object.kind, object.metadata.namespace, object.metadata.name);
    this.#versions.set(nameOf(object), version);
    // Objects of one kind have much in common, such as their parents and their defaults.
    this.#lastPut = share(object, stored ?? this.#lastPut);
    if (this.#lastPut !== stored) this.store.put(this.#lastPut);
  }
}
