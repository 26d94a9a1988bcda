import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { nameOf, type KubeObject } from "../../kube/object.js";
import type { MemoryStore } from "../../kube/store.js";
import { messageOf } from "../../lib/errors.js";
import { share } from "../../lib/share.js";
import { pathOf, type KubeApi, type Resource, type Selection } from "./api.js";
import { hasStatus } from "./errors.js";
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

/** Keeps one kind in a store equal to the cluster's: it lists, then watches, and after any failure lists again. */
export class Informer {
  /** When the API server last showed that the store is current, in milliseconds since the epoch. */
  confirmedAt = Date.now();
  outage: Outage | undefined;

  #served: Resource | undefined;
  #resourceVersion = "";
  #lastPut: KubeObject | undefined;

  constructor(
    readonly subject: Subject,
    private readonly store: MemoryStore,
    private readonly context: InformerContext,
  ) {}

  /** Makes the store equal to a fresh list. A kind whose CRD is not installed has no objects. */
  async list(): Promise<void> {
    const { api } = this.context;
    // Discovery is asked only when it must be: an API server that is starting leaves out CRDs that it has.
    this.#served ??= await api.served(this.subject);
    const listed = new Map<string, KubeObject>();
    try {
      for await (const page of this.#served ? api.pages(this.#served, this.subject.selection) : []) {
        for (const item of page.items) listed.set(nameOf(item), this.subject.slim(item));
        this.#resourceVersion = page.resourceVersion;
      }
    } catch (error) {
      if (hasStatus(error, 404)) this.#served = undefined;
      throw error;
    }
    for (const object of this.store.list(this.subject.kind)) if (!listed.has(nameOf(object))) this.store.delete(object);
    for (const object of listed.values()) this.#put(object);
    this.confirmedAt = Date.now();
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
    const { api, signal, timing } = this.context;
    if (!this.#served) {
      await sleep(timing.absentPoll, undefined, { signal });
      return this.list();
    }
    const { namespace, ...selectors } = this.subject.selection ?? {};
    const started = Date.now();
    await watch(api.kubeConfig, {
      path: pathOf(this.#served, namespace),
      query: { ...selectors, resourceVersion: this.#resourceVersion },
      seconds: timing.watchSeconds,
      signal,
      onEvent: (type, object) => this.#receive(type, object),
    });
    // Otherwise a proxy that closes every watch would have us ask again without pause.
    if (Date.now() - started < timing.retry[0] * 5) throw new Error("the watch was closed at once");
    this.confirmedAt = Date.now();
  }

  #receive(type: string, object: KubeObject): void {
    if (type === "DELETED") this.store.delete(object);
    else if (type !== "BOOKMARK") this.#put(this.subject.slim(object));
    this.#resourceVersion = object.metadata.resourceVersion ?? this.#resourceVersion;
    this.confirmedAt = Date.now();
  }

  /** An object that is listed again keeps its identity, and so does every result that is memoised on it. */
  #put(object: KubeObject): void {
    const { namespace, name } = object.metadata;
    const stored = this.store.get(object.kind, namespace, name);
    // Objects of one kind have much in common, such as their parents and their defaults.
    this.#lastPut = share(object, stored ?? this.#lastPut);
    if (this.#lastPut !== stored) this.store.put(this.#lastPut);
  }

  #failed(error: unknown): void {
    const reason = messageOf(error);
    const routine = this.outage !== undefined || hasStatus(error, 410);
    this.context.log[routine ? "debug" : "warn"]({ kind: this.subject.kind, reason }, "lost the watch; listing again");
    const since = this.outage?.since ?? (error instanceof SilentWatch ? this.confirmedAt : Date.now());
    this.outage = { since, reason };
  }
}
