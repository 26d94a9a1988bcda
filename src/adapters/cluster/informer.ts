import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { nameOf, type KubeObject } from "../../kube/object.js";
import type { MemoryStore } from "../../kube/store.js";
import { messageOf } from "../../lib/errors.js";
import { pathOf, type KubeApi, type Resource, type Selection } from "./api.js";
import { hasStatus } from "./errors.js";
import { KindCache, versionOf, type Entry } from "./kind-cache.js";
import { SilentWatch, watch } from "./watch.js";

export interface Timing {
  /** A watch is renewed this often, which bounds how long a silent one goes unnoticed. */
  readonly watchSeconds: number;
  /** The first and the longest pause between tries, in milliseconds. */
  readonly retry: readonly [number, number];
  /** How often to look for a CRD that is not installed, in milliseconds. */
  readonly absentPoll: number;
}

export const defaultTiming: Timing = { watchSeconds: 30, retry: [100, 3000], absentPoll: 10_000 };

/** What the informers of one cluster share. */
export interface InformerContext {
  readonly api: KubeApi;
  readonly log: Logger;
  readonly timing: Timing;
  /** Stops the informer. */
  readonly signal: AbortSignal;
}

export interface Subject extends Resource {
  readonly kind: string;
  readonly selection?: Selection;
  /** Cuts an object down to what is worth keeping. */
  readonly slim: (object: KubeObject) => KubeObject;
}

export interface Outage {
  /** When changes may have begun to be missed, in milliseconds since the epoch. */
  readonly since: number;
  readonly reason: string;
}

/** Up to this many objects, comparing every version is quicker than a watch that replays the changes. */
const smallKind = 500;
/** Beyond this many changed objects, one list is cheaper than a request for each. */
const mostFetches = 20;
/** A request that hangs must not hold up the calls that come after it for long. */
const catchUpTimeout = 10_000;

/** Keeps one kind in a store equal to the cluster's: it lists, then watches, and after any failure lists again. */
export class Informer {
  /** When the API server last showed that the store is current, in milliseconds since the epoch. */
  confirmedAt = Date.now();
  outage: Outage | undefined;

  readonly #cache: KindCache;
  #served: Resource | undefined;
  #lastRead: Promise<unknown> = Promise.resolve();
  #nextCatchUp: Promise<boolean> | undefined;

  constructor(
    readonly subject: Subject,
    store: MemoryStore,
    private readonly context: InformerContext,
  ) {
    this.#cache = new KindCache(subject.kind, store);
  }

  /** Makes the store equal to a fresh list. A kind whose CRD is not installed has no objects. */
  list(): Promise<void> {
    return this.#afterLastRead(() => this.#list());
  }

  /**
   * Whether the store now holds all that was stored before the call. Never rejects. A read that is under way may have
   * begun too early, so all the calls that arrive during it share the next one.
   */
  catchUp(): Promise<boolean> {
    return (this.#nextCatchUp ??= this.#afterLastRead(async () => {
      this.#nextCatchUp = undefined;
      try {
        await this.#catchUp(AbortSignal.timeout(catchUpTimeout));
        return true;
      } catch (error) {
        this.context.log.debug({ kind: this.subject.kind, reason: messageOf(error) }, "cannot catch up");
        return false;
      }
    }));
  }

  /** Follows the cluster from the last `list` on, until the context's signal fires. Never rejects. */
  async follow(): Promise<void> {
    const { signal, timing } = this.context;
    const [shortest, longest] = timing.retry;
    let [pause, failedAt] = [0, 0];
    while (!signal.aborted) {
      try {
        if (pause > 0) await this.#recover(pause);
        for (;;) await this.#followOnce();
      } catch (error) {
        if (signal.aborted) return;
        pause = Date.now() - failedAt > 2 * longest ? shortest : Math.min(longest, pause * 2);
        failedAt = Date.now();
        this.#failed(error);
      }
    }
  }

  async #recover(pause: number): Promise<void> {
    const { log, signal } = this.context;
    await sleep(pause * (0.5 + Math.random() / 2), undefined, { signal });
    await this.list();
    log.debug({ kind: this.subject.kind }, "listed again");
    this.outage = undefined;
  }

  async #followOnce(): Promise<void> {
    const { signal, timing } = this.context;
    if (!this.#served) {
      await sleep(timing.absentPoll, undefined, { signal });
      return this.list();
    }
    const started = Date.now();
    await this.#watch(this.#served, timing.watchSeconds);
    // Otherwise a proxy that closes every watch would have us ask again without pause.
    if (Date.now() - started < timing.retry[0] * 5) throw new Error("the watch was closed at once");
    this.confirmedAt = Date.now();
  }

  #watch(resource: Resource, seconds: number): Promise<void> {
    const { namespace, ...selectors } = this.subject.selection ?? {};
    return watch(this.context.api.kubeConfig, {
      path: pathOf(resource, namespace),
      query: { ...selectors, resourceVersion: this.#cache.version },
      seconds,
      signal: this.context.signal,
      onEvent: (type, object) => {
        if (type === "BOOKMARK") this.#cache.advance(versionOf(object));
        else if (type === "DELETED") this.#cache.deleted(object);
        else this.#cache.changed(this.#entryOf(object));
        this.confirmedAt = Date.now();
      },
    });
  }

  /** Reads run one at a time, so that a slow one cannot undo a later one. */
  #afterLastRead<T>(read: () => Promise<T>): Promise<T> {
    const result = this.#lastRead.then(read);
    this.#lastRead = result.catch(() => {});
    return result;
  }

  async #list(): Promise<void> {
    const { api } = this.context;
    const before = this.#cache.version;
    // Discovery is asked only when it must be: an API server that is starting leaves out CRDs that it has.
    this.#served ??= await api.served(this.subject);
    const entries: Entry[] = [];
    let version = "";
    try {
      for await (const page of this.#served ? api.pages(this.#served, this.subject.selection) : []) {
        entries.push(...page.items.map((item) => this.#entryOf(item)));
        version = page.resourceVersion;
      }
    } catch (error) {
      if (hasStatus(error, 404)) this.#served = undefined;
      throw error;
    }
    // A watch may have overtaken the list. Versions also go back when etcd is restored, and then the list is right.
    if (before === this.#cache.version || !this.#cache.has(version)) this.#cache.replace(entries, version);
    this.confirmedAt = Date.now();
  }

  async #catchUp(signal: AbortSignal): Promise<void> {
    this.context.signal.throwIfAborted();
    const resource = this.#served;
    if (!resource) return this.#list();
    if (this.#cache.size > smallKind && (await this.#replay(resource, signal))) return;
    await this.#fetchDifferences(resource, signal);
  }

  /**
   * Costs what has changed, not what is stored, and takes up to a second, which is the shortest watch. The consistent
   * read comes first because it makes the API server bring its own watch cache up to date.
   */
  async #replay(resource: Resource, signal: AbortSignal): Promise<boolean> {
    const selection = { namespace: this.subject.selection?.namespace, fieldSelector: "metadata.name=-" };
    for await (const page of this.context.api.pages(resource, selection, { metadataOnly: true, signal })) {
      if (this.#cache.has(page.resourceVersion)) return true;
    }
    const started = performance.now();
    // A watch that was closed early, as by an API server that is stopping, may have left changes out.
    return this.#watch(resource, 1).then(
      () => performance.now() - started > 900,
      () => false,
    );
  }

  async #fetchDifferences(resource: Resource, signal: AbortSignal): Promise<void> {
    const { api } = this.context;
    const [names, outdated] = [new Set<string>(), new Array<KubeObject>()];
    let version = "";
    for await (const page of api.pages(resource, this.subject.selection, { metadataOnly: true, signal })) {
      for (const item of page.items) names.add(nameOf(item));
      outdated.push(...page.items.filter((item) => !this.#cache.holds(item)));
      version = page.resourceVersion;
    }
    if (outdated.length > mostFetches) return this.#list();
    // A list of one name needs no right to get.
    const fetch = ({ metadata: { namespace, name } }: KubeObject): Promise<KubeObject[]> =>
      api.list(resource, { namespace, fieldSelector: `metadata.name=${name}` }, { signal });
    const fetched = (await Promise.all(outdated.map(fetch))).flat().map((item) => this.#entryOf(item));
    this.#cache.update(fetched, names, version);
  }

  #entryOf(object: KubeObject): Entry {
    return { object: this.subject.slim(object), version: versionOf(object) };
  }

  #failed(error: unknown): void {
    const reason = messageOf(error);
    const routine = this.outage !== undefined || hasStatus(error, 410);
    this.context.log[routine ? "debug" : "warn"]({ kind: this.subject.kind, reason }, "lost the watch; listing again");
    const since = this.outage?.since ?? (error instanceof SilentWatch ? this.confirmedAt : Date.now());
    this.outage = { since, reason };
  }
}
