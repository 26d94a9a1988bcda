import { parseGatewayId, type GatewayId } from "../../kube/gateway-id.js";
import { keyOf, subjectOf, type Change } from "../../kube/object.js";
import { pauser } from "../../lib/deadline.js";
import { messageOf } from "../../lib/errors.js";
import { FairQueue } from "../../lib/fair-queue.js";
import type { WhatIf } from "../../review/ports.js";
import { sharedRound } from "./batch/round.js";
import { absent, type BaseCache } from "./cache.js";
import type { View } from "./view/view.js";

export interface Query {
  readonly lane: string;
  /** With none, the query is for the current bases. */
  readonly changes: readonly Change[];
  readonly gateways: readonly GatewayId[];
  /** Above 1 only for one change to one route, on one gateway. */
  readonly groupLimit: number;
}

/** A pair for each gateway, or the reason why there is none. */
export type Answer = readonly WhatIf[] | string;

interface Job extends Query {
  groupLimit: number;
  readonly signal: AbortSignal;
  readonly settle: (answer: Answer) => void;
}

/** A shared round costs about two rounds of one proposal. */
const smallestGroup = 3;

/** Gives the twin one round at a time: first to those who wait, by turns, and then to bases that lag. */
export class Dispatcher {
  sharedRounds = 0;
  readonly #queue = new FairQueue<Job>((job) => job.lane);
  #busy = false;

  constructor(
    private readonly cache: () => BaseCache,
    private readonly lagging: () => View[],
  ) {}

  get queued(): number {
    return this.#queue.size;
  }

  /** Never rejects. When `signal` fires, the answer comes at once, and a round under way runs on without the asker. */
  ask(query: Query, signal: AbortSignal): Promise<Answer> {
    return new Promise((resolve) => {
      const giveUp = (): void => {
        this.#queue.remove(job);
        resolve("the twin did not answer in time");
      };
      const settle = (answer: Answer): void => {
        signal.removeEventListener("abort", giveUp);
        resolve(answer);
      };
      const job = { ...query, signal, settle };
      if (signal.aborted) return giveUp();
      signal.addEventListener("abort", giveUp, { once: true });
      this.#queue.push(job);
      this.wake();
    });
  }

  wake(): void {
    if (this.#busy) return;
    this.#busy = true;
    // What arrives in this turn of the event loop can then share the first round.
    setImmediate(() => void this.#work());
  }

  async #work(): Promise<void> {
    // After a failed refresh the next waits for a new reason to wake, or a twin that is down would make this spin.
    for (let refreshing = true; refreshing || this.#queue.size > 0;) {
      const job = this.#queue.take();
      if (job) await this.#serve([job, ...this.#takePeers(job)]);
      else refreshing = await this.#refresh().catch(() => false);
    }
    this.#busy = false;
  }

  async #refresh(): Promise<boolean> {
    const views = this.lagging();
    if (views.length > 0) await this.cache().bases(views);
    return views.length > 0;
  }

  /** The waiting jobs that one round can answer along with this one. */
  #takePeers(job: Job): Job[] {
    const alike = this.#queue.waiting().filter((other) => other.gateways.join() === job.gateways.join());
    const peers =
      job.changes.length === 0 ? alike.filter(({ changes }) => changes.length === 0) : batchWith(job, alike);
    for (const peer of peers) this.#queue.remove(peer);
    return peers;
  }

  async #serve(jobs: readonly [Job, ...Job[]]): Promise<void> {
    try {
      if (jobs.length > 1 && jobs[0].changes.length > 0) await this.#together(jobs);
      else await this.#alone(jobs);
    } catch (error) {
      for (const job of jobs) job.settle(messageOf(error));
    }
  }

  /** For jobs that all ask the same. */
  async #alone(jobs: readonly [Job, ...Job[]]): Promise<void> {
    const cache = this.cache();
    const [{ changes, gateways, signal }] = jobs;
    const stored = gateways.map((gateway) => cache.view(gateway));
    const proposed = changes.length > 0 ? gateways.map((gateway) => cache.viewWith(gateway, changes)) : undefined;
    const befores = await cache.bases(stored);
    if (proposed && signal.aborted) return;
    const afters = proposed ? await cache.proposals(proposed) : befores;
    const answer = befores.map((before, index) => ({ before, after: afters[index] ?? absent }));
    for (const job of jobs) job.settle(answer);
  }

  async #together(jobs: readonly [Job, ...Job[]]): Promise<void> {
    this.sharedRounds++;
    const changes = jobs.flatMap(({ changes }) => changes);
    const outcomeOf = await sharedRound(this.cache(), jobs[0].gateways[0] ?? parseGatewayId(""), changes);
    const pause = pauser();
    const left: Job[] = [];
    for (const [index, job] of jobs.entries()) {
      await pause();
      const outcome = outcomeOf(index);
      if ("groupLimit" in outcome) left.push(Object.assign(job, outcome));
      else job.settle([outcome]);
    }
    // Those that can still share a round go first, as they get the most answers from it.
    this.#queue.putBack(left.filter(({ signal }) => !signal.aborted).sort((a, b) => b.groupLimit - a.groupLimit));
  }
}

/** Two proposals for one route cannot be shown at once. */
function batchWith(job: Job, candidates: readonly Job[]): Job[] {
  const routeOf = ({ changes }: Job): string => changes.map((change) => keyOf(subjectOf(change))).join();
  const group = new Map([[routeOf(job), job]]);
  for (const other of candidates) {
    if (group.size < job.groupLimit && other.groupLimit > 1 && !group.has(routeOf(other)))
      group.set(routeOf(other), other);
  }
  return group.size < smallestGroup ? [] : [...group.values()].slice(1);
}
