import { setImmediate } from "node:timers/promises";
import { FairQueue } from "../lib/fair-queue.js";
import { HttpError } from "./errors.js";
import type { Limits } from "./limits.js";

interface Load {
  reviews: number;
  bytes: number;
}

interface Turn {
  readonly namespace: string;
  readonly start: () => void;
}

/** A new connection takes several turns of the event loop, so after a long step the network gets the thread for a moment. */
const longStepMs = 50;
const networkPauseMs = 10;

/** Brief steps follow each other for this long before the network is polled, which costs about as much as one of them. */
const sliceMs = 2;

/** Resolves once the running review has ended or waits for I/O: a tick queued by a microtask runs after all microtasks. */
const stepEnded = (): Promise<void> => new Promise((resolve) => queueMicrotask(() => process.nextTick(resolve)));

/**
 * Shares the one thread among namespaces. Each turn goes to one review, of the namespace that has waited longest, so a
 * newcomer or a probe waits for one step of a flood and not for all of it.
 */
export class Scheduler {
  readonly #waiting = new FairQueue<Turn>(({ namespace }) => namespace);
  readonly #loads = new Map<string, Load>();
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
      throw new HttpError(429, "too many reviews are waiting in this namespace");
    this.#loads.set(namespace, load);
    load.reviews++;
    load.bytes += bytes;
    try {
      await this.#turn(namespace, "last");
      return await work();
    } finally {
      load.bytes -= bytes;
      if (--load.reviews === 0) this.#loads.delete(namespace);
    }
  }

  /** Lets others run. Work that has begun goes before the rest of its namespace, so that little is half done at a time. */
  pause(namespace: string): Promise<void> {
    return this.#turn(namespace, "first");
  }

  /** One answer can end the wait of many reviews, which together would hold the thread. So each waits for a turn too. */
  async after<T>(namespace: string, wait: Promise<T>): Promise<T> {
    const turn = this.#turnsGiven;
    const result = await wait;
    if (turn !== this.#turnsGiven) await this.pause(namespace);
    return result;
  }

  #turn(namespace: string, place: "first" | "last"): Promise<void> {
    return new Promise((start) => {
      if (!this.#serving) void this.#serve();
      if (place === "first") this.#waiting.putBack([{ namespace, start }]);
      else this.#waiting.push({ namespace, start });
    });
  }

  async #serve(): Promise<void> {
    this.#serving = true;
    let began = Infinity;
    do {
      await setImmediate();
      if (performance.now() - began > longStepMs) await new Promise((resolve) => setTimeout(resolve, networkPauseMs));
      began = performance.now();
      do {
        this.#giveTurn();
        await stepEnded();
      } while (this.#waiting.size > 0 && performance.now() - began < sliceMs);
    } while (this.#waiting.size > 0);
    this.#serving = false;
  }

  #giveTurn(): void {
    const turn = this.#waiting.take();
    if (!turn) return;
    this.#turnsGiven++;
    turn.start();
  }
}
