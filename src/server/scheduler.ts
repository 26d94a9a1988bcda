import { setImmediate } from "node:timers/promises";
import { Refusal } from "./errors.js";
import type { Limits } from "./limits.js";

interface Load {
  reviews: number;
  bytes: number;
}

/** A new connection takes several turns of the event loop, so after a long step the network gets the thread for a moment. */
const [longStepMs, restMs] = [50, 10];

/** Brief steps follow each other for this long before the network is polled, which costs about as much as one of them. */
const sliceMs = 2;

/** A tick that a microtask queues runs when no microtask is left, so when a review has ended or waits for something. */
const stepEnded = (): Promise<void> => new Promise((resolve) => queueMicrotask(() => process.nextTick(resolve)));

/**
 * Shares the one thread among namespaces. Each turn goes to one review, of the namespace that has waited longest, so a
 * newcomer or a probe waits for one step of a flood and not for all of it.
 */
export class Scheduler {
  /** In the order of their next turns. */
  readonly #waiting = new Map<string, (() => void)[]>();
  readonly #loads = new Map<string, Load>();
  /** The namespace that had the last turn goes behind those that arrived while it ran. */
  #last = "";
  #turnsGiven = 0;
  #serving = false;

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
      await this.#turn(namespace, "push");
      return await work();
    } finally {
      load.bytes -= bytes;
      if (--load.reviews === 0) this.#loads.delete(namespace);
    }
  }

  /** Lets others run. Work that has begun goes before the rest of its namespace, so that little is half done at a time. */
  pause(namespace: string): Promise<void> {
    return this.#turn(namespace, "unshift");
  }

  /** One answer can end the wait of many reviews, which together would hold the thread. So each waits for a turn too. */
  async after<T>(namespace: string, wait: Promise<T>): Promise<T> {
    const turn = this.#turnsGiven;
    const result = await wait;
    if (turn !== this.#turnsGiven) await this.pause(namespace);
    return result;
  }

  #turn(namespace: string, end: "push" | "unshift"): Promise<void> {
    return new Promise((resolve) => {
      if (!this.#serving) void this.#serve();
      const queue = this.#waiting.get(namespace);
      if (queue) queue[end](resolve);
      else this.#waiting.set(namespace, [resolve]);
    });
  }

  async #serve(): Promise<void> {
    this.#serving = true;
    let began = Infinity;
    do {
      await setImmediate();
      if (performance.now() - began > longStepMs) await new Promise((resolve) => setTimeout(resolve, restMs));
      began = performance.now();
      do {
        this.#giveTurn();
        await stepEnded();
      } while (this.#waiting.size > 0 && performance.now() - began < sliceMs);
    } while (this.#waiting.size > 0);
    this.#serving = false;
  }

  #giveTurn(): void {
    const served = this.#waiting.get(this.#last);
    if (served && this.#waiting.delete(this.#last)) this.#waiting.set(this.#last, served);
    const [next] = this.#waiting;
    if (!next) return;
    const [namespace, queue] = next;
    this.#last = namespace;
    this.#turnsGiven++;
    queue.shift()?.();
    if (queue.length === 0) this.#waiting.delete(namespace);
  }
}
