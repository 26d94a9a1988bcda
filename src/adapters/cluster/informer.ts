import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { MemoryStore } from "../../kube/store.js";
import { messageOf } from "../../lib/errors.js";
import type { KubeApi } from "./api.js";
import { hasStatus } from "./errors.js";
import { KindReader, type Subject } from "./kind-reader.js";
import { SilentWatch } from "./watch.js";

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

export interface Outage {
  /** When changes may have begun to be missed, in milliseconds since the epoch. */
  readonly since: number;
  readonly reason: string;
}

/** Keeps one kind in a store equal to the cluster's: it lists, then watches, and after a failure lists again. */
export class Informer {
  /** When the API server last showed that the store is current, in milliseconds since the epoch. */
  confirmedAt = Date.now();
  outage: Outage | undefined;
  readonly reader: KindReader;

  constructor(
    readonly subject: Subject,
    store: MemoryStore,
    private readonly context: InformerContext,
  ) {
    this.reader = new KindReader(subject, store, context.api, context.signal);
  }

  async list(): Promise<void> {
    await this.reader.list();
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
    const { signal, timing } = this.context;
    if (!this.reader.isServed) {
      await sleep(timing.absentPoll, undefined, { signal });
      return this.list();
    }
    const started = Date.now();
    await this.reader.watch(timing.watchSeconds, () => (this.confirmedAt = Date.now()));
    // Otherwise a proxy that closes every watch would have us ask again without pause.
    if (Date.now() - started < timing.retry[0] * 5) throw new Error("the watch was closed at once");
    this.confirmedAt = Date.now();
  }

  #failed(error: unknown): void {
    const reason = messageOf(error);
    const routine = this.outage !== undefined || hasStatus(error, 410);
    this.context.log[routine ? "debug" : "warn"]({ kind: this.subject.kind, reason }, "lost the watch; listing again");
    const since = this.outage?.since ?? (error instanceof SilentWatch ? this.confirmedAt : Date.now());
    this.outage = { since, reason };
  }
}
