import { setTimeout as sleep } from "node:timers/promises";
import { nameOf, type KubeObject } from "../../kube/object.js";
import type { MemoryStore } from "../../kube/store.js";
import { pathOf, type KubeApi, type Listing, type Resource, type Selection } from "./api.js";
import { hasStatus } from "./errors.js";
import { KindCache, versionOf, type Entry } from "./kind-cache.js";
import { watch } from "./watch.js";

export interface Subject extends Resource {
  readonly kind: string;
  readonly selection?: Selection;
  /** Cuts an object down to what is worth keeping. */
  readonly slim: (object: KubeObject) => KubeObject;
  /** The only objects to keep, as `namespace/name`. They are fetched one by one, and the kind is never listed. */
  readonly only?: () => ReadonlySet<string>;
}

/** Up to this many objects, comparing every version is quicker than a watch that replays the changes. */
const smallKind = 500;
/** How many objects are fetched at once. Beyond that, a list or a replay is cheaper. */
const mostFetches = 20;
/** Bounds the replays of one kind to a few each second, however many callers there are. */
const replayGapMs = 200;
/** A request that hangs must not hold up the calls that come after it for long. */
const catchUpTimeoutMs = 10_000;

/** The ways in which one kind gets from the API server into a store. */
export class KindReader {
  readonly #cache: KindCache;
  #served: Resource | undefined;
  /** The names of `only` that were fetched, found or not. The watch keeps them current. */
  #fetched = new Set<string>();
  #lastDeletion = "";
  #lastRead: Promise<unknown> = Promise.resolve();
  #nextComparison: Promise<void> | undefined;
  #nextLoad: Promise<void> | undefined;
  #nextReplay: Promise<boolean> | undefined;
  #replayedAt = -Infinity;

  constructor(
    private readonly subject: Subject,
    store: MemoryStore,
    private readonly api: KubeApi,
    private readonly stop: AbortSignal,
  ) {
    this.#cache = new KindCache(subject.kind, store);
  }

  /** False while the kind's CRD is not installed. It then has no objects. */
  get isServed(): boolean {
    return this.#served !== undefined;
  }

  /** Makes the store equal to a fresh list. */
  list(): Promise<void> {
    return this.#afterLastRead(() => this.#list());
  }

  /** Applies the changes since the store's version, until the server ends the watch. */
  watch(seconds: number, onEvent?: () => void): Promise<void> {
    const { namespace, ...selectors } = this.subject.selection ?? {};
    return watch(this.api.kubeConfig, {
      path: pathOf(this.#resource, namespace),
      query: { ...selectors, resourceVersion: this.#cache.version },
      seconds,
      signal: this.stop,
      onEvent: (type, object) => {
        this.#receive(type, object);
        onEvent?.();
      },
    });
  }

  /**
   * Resolves once the store holds all that was stored before the call. A read that is under way may have begun too
   * early, so the calls that arrive during it share the next one.
   */
  async catchUp(): Promise<void> {
    const isLarge = this.subject.only ? this.#fetched.size > mostFetches : this.#cache.size > smallKind;
    if (isLarge && (await (this.#nextReplay ??= this.#replay()))) return;
    return (this.#nextComparison ??= this.#afterLastRead(() => {
      this.#nextComparison = undefined;
      const signal = AbortSignal.timeout(catchUpTimeoutMs);
      return this.isServed && !this.subject.only ? this.#fetchDifferences(signal) : this.#list(signal);
    }));
  }

  /** Fetches the names that `only` has gained, and drops those that it has lost. */
  load(): Promise<void> {
    return (this.#nextLoad ??= this.#afterLastRead(async () => {
      this.#nextLoad = undefined;
      const wanted = new Set(this.subject.only?.());
      this.#cache.keepOnly(wanted);
      this.#fetched = new Set([...this.#fetched].filter((name) => wanted.has(name)));
      const missing = [...wanted].filter((name) => !this.#fetched.has(name));
      // A deletion that the watch reports meanwhile may be of an object that is about to arrive.
      for (let deletion: string | undefined; deletion !== this.#lastDeletion;) {
        deletion = this.#lastDeletion;
        const entries = await this.#fetch(missing, AbortSignal.timeout(catchUpTimeoutMs));
        if (deletion === this.#lastDeletion) for (const entry of entries) this.#cache.putIfNewer(entry);
      }
      for (const name of missing) this.#fetched.add(name);
    }));
  }

  /** Whether `load` would fetch this name. */
  lacks(name: string): boolean {
    return !this.#fetched.has(name);
  }

  get #resource(): Resource {
    return this.#served ?? this.subject;
  }

  #receive(type: string, object: KubeObject): void {
    if (type === "BOOKMARK") this.#cache.advance(versionOf(object));
    else if (this.subject.only?.().has(nameOf(object)) === false) {
      // What was fetched under that name no longer follows the cluster.
      this.#fetched.delete(nameOf(object));
      this.#cache.delete(object);
      this.#cache.advance(versionOf(object));
    } else if (type === "DELETED") {
      this.#lastDeletion = versionOf(object);
      this.#cache.deleted(object);
    } else this.#cache.changed(this.#entryOf(object));
  }

  /** Reads run one at a time, so that a slow one cannot undo a later one. */
  #afterLastRead(read: () => Promise<void>): Promise<void> {
    const result = this.#lastRead.then(() => {
      this.stop.throwIfAborted();
      return read();
    });
    this.#lastRead = result.catch(() => undefined);
    return result;
  }

  async #list(signal?: AbortSignal): Promise<void> {
    const before = this.#cache.version;
    // Discovery is asked only when it must be: an API server that is starting leaves out CRDs that it has.
    this.#served ??= await this.api.served(this.subject);
    const names = this.subject.only && [...this.subject.only()];
    const { items, resourceVersion } = await this.#listing(names, signal).catch((error: unknown) => {
      if (hasStatus(error, 404)) this.#served = undefined;
      throw error;
    });
    // A watch may have overtaken the list. Versions also go back when etcd is restored, and then the list is right.
    if (before !== this.#cache.version && this.#cache.has(resourceVersion)) return;
    this.#cache.replace(items, resourceVersion);
    this.#fetched = new Set(names);
  }

  async #listing(names: readonly string[] | undefined, signal?: AbortSignal): Promise<Listing<Entry>> {
    if (!this.#served) return { items: [], resourceVersion: "" };
    if (!names)
      return this.api.listing(this.#served, this.subject.selection, (item) => this.#entryOf(item), { signal });
    const resourceVersion = await this.#currentVersion(signal);
    return { resourceVersion, items: await this.#fetch(names, signal) };
  }

  /** No object has this name, so the list is empty. It is a consistent read, which also updates the watch cache. */
  async #currentVersion(signal?: AbortSignal): Promise<string> {
    const selection = { fieldSelector: "metadata.name=-" };
    const { resourceVersion } = await this.api.listing(this.#resource, selection, nameOf, { signal });
    return resourceVersion;
  }

  /** Costs what has changed, not what is stored, and takes a second, which is the shortest watch. False if it failed. */
  async #replay(): Promise<boolean> {
    await sleep(Math.max(0, this.#replayedAt + replayGapMs - performance.now()));
    [this.#nextReplay, this.#replayedAt] = [undefined, performance.now()];
    try {
      if (this.#cache.has(await this.#currentVersion(AbortSignal.timeout(catchUpTimeoutMs)))) return true;
      const started = performance.now();
      await this.watch(1);
      // A watch that was closed early, as by an API server that is stopping, may have left changes out.
      return performance.now() - started > 900;
    } catch {
      return false;
    }
  }

  async #fetchDifferences(signal: AbortSignal): Promise<void> {
    const compare = (item: KubeObject) => ({ name: nameOf(item), isHeld: this.#cache.holds(item) });
    const options = { metadataOnly: true, signal };
    const { items, resourceVersion } = await this.api.listing(this.#resource, this.subject.selection, compare, options);
    const outdated = items.filter(({ isHeld }) => !isHeld).map(({ name }) => name);
    if (outdated.length > mostFetches) return this.#list(signal);
    this.#cache.update(await this.#fetch(outdated, signal), new Set(items.map(({ name }) => name)), resourceVersion);
  }

  /** Those of the names that exist. A list of one name needs no right to get. */
  async #fetch(names: readonly string[], signal?: AbortSignal): Promise<Entry[]> {
    const fetchOne = async (qualified: string): Promise<readonly Entry[]> => {
      const [name, namespace] = qualified.split("/").reverse();
      const selection = { namespace, fieldSelector: `metadata.name=${name}` };
      return (await this.api.listing(this.#resource, selection, (item) => this.#entryOf(item), { signal })).items;
    };
    const entries: Entry[] = [];
    for (let from = 0; from < names.length; from += mostFetches)
      entries.push(...(await Promise.all(names.slice(from, from + mostFetches).map(fetchOne))).flat());
    return entries;
  }

  #entryOf(object: KubeObject): Entry {
    return { object: this.subject.slim(object), version: versionOf(object) };
  }
}
