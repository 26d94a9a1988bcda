import { Refusal } from "./errors.js";
import type { Limits } from "./limits.js";

interface Load {
  reviews: number;
  bytes: number;
}

/**
 * Shares the one thread among namespaces. Each turn of the event loop starts one review, of the namespace that has waited
 * longest, so a newcomer or a probe waits for one review of a flood and not for all of it.
 */
export class Scheduler {
  /** In the order of their next turns. */
  readonly #waiting = new Map<string, (() => void)[]>();
  readonly #loads = new Map<string, Load>();
  /** The namespace that had the last turn goes behind those that arrived while it ran. */
  #last = "";

  constructor(private readonly limits: Pick<Limits, "namespaceReviews" | "namespaceBytes">) {}

  /** Reviews that are waiting or running. */
  get pending(): number {
    return [...this.#loads.values()].reduce((sum, { reviews }) => sum + reviews, 0);
  }

  /** `bytes` is the size of the request, which stays in memory until `work` settles. */
  async run<T>(namespace: string, bytes: number, work: () => Promise<T>): Promise<T> {
    const load = this.#loads.get(namespace) ?? { reviews: 0, bytes: 0 };
    if (load.reviews >= this.limits.namespaceReviews || load.bytes + bytes > this.limits.namespaceBytes)
      throw new Refusal(429, "too many reviews are waiting in this namespace");
    this.#loads.set(namespace, load);
    load.reviews++;
    load.bytes += bytes;
    try {
      await this.turn(namespace);
      return await work();
    } finally {
      load.bytes -= bytes;
      if (--load.reviews === 0) this.#loads.delete(namespace);
    }
  }

  /** Resolves when it is this namespace's turn to use the thread. */
  turn(namespace: string): Promise<void> {
    return new Promise((resolve) => {
      if (this.#waiting.size === 0) setImmediate(this.#giveTurn);
      const queue = this.#waiting.get(namespace);
      if (queue) queue.push(resolve);
      else this.#waiting.set(namespace, [resolve]);
    });
  }

  readonly #giveTurn = (): void => {
    const served = this.#waiting.get(this.#last);
    if (served && this.#waiting.delete(this.#last)) this.#waiting.set(this.#last, served);
    const [next] = this.#waiting;
    if (!next) return;
    const [namespace, queue] = next;
    this.#last = namespace;
    queue.shift()?.();
    if (queue.length === 0) this.#waiting.delete(namespace);
    if (this.#waiting.size > 0) setImmediate(this.#giveTurn);
  };
}
