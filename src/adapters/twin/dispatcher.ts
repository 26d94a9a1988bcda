import type { GatewayId } from "../../kube/gateway-id.js";
import { keyOf, subjectOf, type Change } from "../../kube/object.js";
import { pauser } from "../../lib/deadline.js";
import { messageOf } from "../../lib/errors.js";
import { FairQueue } from "../../lib/fair-queue.js";
import { canBatchRoutes } from "../../release/twin.js";
import type { WhatIf } from "../../review/ports.js";
import { sharedRound } from "./batch/round.js";
import { whatIfOf, type BaseCache } from "./cache.js";
import type { View } from "./view/view.js";

export interface Query {
  readonly queueKey: string;
  /** With none, the query is for the current bases. */
  readonly changes: readonly Change[];
  readonly gateways: readonly GatewayId[];
  /** How many queries may share its round. Above 1 only for one gateway, and at most one change to one route. */
  readonly groupLimit: number;
}

export interface Answer {
  readonly whatIfs: ReadonlyMap<GatewayId, WhatIf>;
  /** Why the other gateways have none. */
  readonly reason: string;
}

interface Job extends Query {
  groupLimit: number;
  readonly whatIfs: Map<GatewayId, WhatIf>;
  readonly signal: AbortSignal;
  readonly settle: (reason?: string) => void;
}

type Jobs = readonly [Job, ...Job[]];

/** Sharing a round on one gateway costs about two rounds of one proposal. */
const smallestBatch = 3;

/** A query for many gateways takes several turns, so that others are served and its deadline finds most of it done. */
const gatewaysPerTurn = { first: 8, most: 64 };

/** Gives the twin one round at a time: first to those who wait, by turns, and then to bases that lag. */
export class Dispatcher {
  sharedRounds = 0;
  readonly #queue = new FairQueue<Job>(({ queueKey }) => queueKey);
  #busy = false;

  constructor(
    private readonly cache: () => BaseCache,
    private readonly lagging: () => View[],
  ) {}

  get queued(): number {
    return this.#queue.size;
  }

  /** Never rejects. When `signal` fires, what is known by then comes at once, and a round under way runs on. */
  ask(query: Query, signal: AbortSignal): Promise<Answer> {
    return new Promise((resolve) => {
      const giveUp = (): void => {
        this.#queue.remove(job);
        settle("the twin did not answer in time");
      };
      const settle = (reason = "the twin gave no answer"): void => {
        signal.removeEventListener("abort", giveUp);
        resolve({ whatIfs: new Map(job.whatIfs), reason });
      };
      const job: Job = { ...query, whatIfs: new Map(), signal, settle };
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
      if (job) await this.#serve(job);
      else refreshing = await this.#refresh().catch(() => false);
    }
    this.#busy = false;
  }

  async #refresh(): Promise<boolean> {
    const views = this.lagging();
    if (views.length > 0) await this.cache().bases(views);
    return views.length > 0;
  }

  async #serve(job: Job): Promise<void> {
    const waiting = this.#queue.waiting();
    const cache = this.cache();
    const batch = canBatchRoutes(cache.setup.version) ? sameGatewayBatch(job, waiting) : [];
    const peers = batch.length > 0 ? batch : independentPeers(job, waiting, cache);
    for (const peer of peers) this.#queue.remove(peer);
    const jobs: Jobs = [job, ...peers];
    if (peers.length > 0 && job.changes.length > 0) this.sharedRounds++;
    try {
      await (batch.length > 0 ? this.#batched(jobs) : this.#sideBySide(jobs));
    } catch (error) {
      // One gateway may be to blame, and must not take the others with it.
      const gateways = new Set(jobs.map(({ gateways }) => gateways.join())).size;
      if (gateways > 1) this.#retry(jobs.map((one) => Object.assign(one, { groupLimit: Math.floor(gateways / 2) })));
      else for (const one of jobs) one.settle(messageOf(error));
    }
  }

  /** Translates the next gateways of each job, each with that job's changes. */
  async #sideBySide(jobs: Jobs): Promise<void> {
    const cache = this.cache();
    const items = jobs.flatMap((job) => nextGateways(job).map((gateway) => ({ job, gateway })));
    const stored = items.map(({ gateway }) => cache.view(gateway));
    const proposing = jobs[0].changes.length > 0;
    const proposed = proposing && items.map(({ job, gateway }) => cache.viewWith(gateway, job.changes));
    const befores = await cache.bases(stored);
    if (proposed && jobs.every(({ signal }) => signal.aborted)) return;
    const afters = proposed ? await cache.proposals(proposed) : befores;
    items.forEach(({ job, gateway }, index) => job.whatIfs.set(gateway, whatIfOf(befores[index], afters[index])));
    for (const job of jobs) {
      if (job.whatIfs.size === job.gateways.length) job.settle();
      else if (!job.signal.aborted) this.#queue.push(job);
    }
  }

  async #batched(jobs: Jobs): Promise<void> {
    const [gateway] = jobs[0].gateways;
    if (gateway === undefined) return;
    const changes = jobs.flatMap(({ changes }) => changes);
    const outcomeOf = await sharedRound(this.cache(), gateway, changes);
    const pause = pauser();
    const left: Job[] = [];
    for (const [index, job] of jobs.entries()) {
      await pause();
      const outcome = outcomeOf(index);
      if ("groupLimit" in outcome) {
        left.push(Object.assign(job, outcome));
      } else {
        job.whatIfs.set(gateway, outcome);
        job.settle();
      }
    }
    this.#retry(left);
  }

  /** Those that can still share a round go first, as they get the most answers from it. */
  #retry(jobs: readonly Job[]): void {
    this.#queue.putBack(jobs.filter(({ signal }) => !signal.aborted).sort((a, b) => b.groupLimit - a.groupLimit));
  }
}

function nextGateways({ gateways, whatIfs: { size } }: Job): GatewayId[] {
  return gateways.slice(size, size + Math.min(Math.max(size, gatewaysPerTurn.first), gatewaysPerTurn.most));
}

const isSameGateway = (a: Job, b: Job): boolean => a.gateways.join() === b.gateways.join();

/** Proposals for other routes of the job's gateway. Two for one route cannot be shown at once. */
function sameGatewayBatch(job: Job, waiting: readonly Job[]): Job[] {
  if (job.changes.length === 0) return [];
  const routeOf = ({ changes }: Job): string => changes.map((change) => keyOf(subjectOf(change))).join();
  const batch = new Map([[routeOf(job), job]]);
  for (const other of waiting.filter((other) => other.changes.length > 0 && isSameGateway(job, other))) {
    if (batch.size < job.groupLimit && other.groupLimit > 1 && !batch.has(routeOf(other)))
      batch.set(routeOf(other), other);
  }
  return batch.size < smallestBatch ? [] : [...batch.values()].slice(1);
}

/** Jobs that ask for the same base, and jobs on other gateways, where no job's change can reach another's gateway. */
function independentPeers(job: Job, waiting: readonly Job[], cache: BaseCache): Job[] {
  const alike = waiting.filter(({ changes }) => (changes.length === 0) === (job.changes.length === 0));
  const reaches = ({ changes }: Job, { gateways }: Job): boolean =>
    gateways.some((gateway) => cache.mayAlter(changes, gateway));
  const group = [job];
  for (const other of alike.filter(({ groupLimit }) => groupLimit > 1)) {
    if (group.length >= Math.min(job.groupLimit, gatewaysPerTurn.most)) break;
    if (!group.some((member) => isSameGateway(member, other) || reaches(member, other) || reaches(other, member)))
      group.push(other);
  }
  const sameBase = (other: Job): boolean =>
    job.changes.length === 0 && group.some((member) => isSameGateway(member, other));
  return alike.filter((other) => group.includes(other) || sameBase(other));
}
