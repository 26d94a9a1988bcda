import type { Logger } from "pino";
import type { KubeApi } from "./api.js";
import { hasStatus } from "./errors.js";
import type { KubeObject } from "../../kube/object.js";
import { within } from "../../lib/deadline.js";
import { messageOf } from "../../lib/errors.js";
import { numberAt, objectAt, stringAt, type JsonObject } from "../../lib/json.js";

const leases = { apiVersion: "coordination.k8s.io/v1", plural: "leases" };

/** All in milliseconds. */
export interface LeaseTiming {
  /** How long others wait after the last renewal that they saw. */
  readonly duration: number;
  /** How long the leader goes on without a renewal: less than `duration`, so that it stops before another starts. */
  readonly deadline: number;
  readonly retry: number;
}

export const defaultLeaseTiming: LeaseTiming = { duration: 15_000, deadline: 10_000, retry: 2000 };

export interface ElectionOptions {
  readonly api: Pick<KubeApi, "get" | "create" | "update">;
  readonly namespace: string;
  /** The Lease. */
  readonly name: string;
  readonly identity: string;
  readonly timing: LeaseTiming;
  readonly log: Pick<Logger, "info" | "warn">;
  /** While true, this replica frees the Lease and does not take it. */
  readonly abstains?: () => boolean;
  /** The leader's work. It ends soon after `signal` fires, and never rejects. */
  readonly lead: (signal: AbortSignal) => Promise<void>;
}

interface Term {
  readonly end: AbortController;
  readonly work: Promise<void>;
}

/** A Lease's timestamps have microseconds. */
const microTime = (): string => new Date().toISOString().replace("Z", "000Z");

/** Elects one replica by a Lease. Expiry is timed on this process's own clock, so skew between nodes does no harm. */
export class Election {
  readonly #stop = new AbortController();
  readonly #running: Promise<void>;
  #term?: Term;
  #expiry?: NodeJS.Timeout;
  #seen = { version: "", at: 0 };
  #lastFailure = "";

  constructor(private readonly options: ElectionOptions) {
    this.#running = this.#run();
  }

  get leading(): boolean {
    return this.#term?.end.signal.aborted === false;
  }

  /** Ends the leader's work, then frees the Lease so that another replica need not wait for it to expire. */
  async close(): Promise<void> {
    this.#stop.abort();
    this.#term?.end.abort();
    await this.#running;
  }

  async #run(): Promise<void> {
    const { signal } = this.#stop;
    while (!signal.aborted) {
      await (this.options.abstains?.() ? this.#resign() : this.#contend()).catch((error: unknown) =>
        this.#complain(error),
      );
      await within(new Promise(() => undefined), signal, this.options.timing.retry);
    }
    await this.#resign().catch((error: unknown) => this.#complain(error));
  }

  async #resign(): Promise<void> {
    if (!this.#term) return;
    await this.#stepDown();
    await this.#release();
  }

  async #contend(): Promise<void> {
    const { timing, log, lead, identity } = this.options;
    if (!this.leading) await this.#stepDown();
    const asked = performance.now();
    if (!(await this.#claim())) return this.#stepDown();
    this.#lastFailure = "";
    if (!this.#term) {
      const end = new AbortController();
      log.info({ lease: this.options.name, identity }, "leading");
      this.#term = { end, work: lead(end.signal) };
    }
    const { end } = this.#term;
    clearTimeout(this.#expiry);
    this.#expiry = setTimeout(() => end.abort(), asked + timing.deadline - performance.now());
  }

  /** False while another holds the Lease. Rejects with status 409 when another writes it at the same moment. */
  async #claim(): Promise<boolean> {
    const { api, namespace, name, identity, timing } = this.options;
    const lease = await api.get(leases, namespace, name);
    const ours = stringAt(lease, "spec", "holderIdentity") === identity;
    if (lease && !ours && !this.#isFree(lease)) return false;
    const taken = {
      acquireTime: microTime(),
      leaseTransitions: (numberAt(lease, "spec", "leaseTransitions") ?? -1) + 1,
    };
    const spec: JsonObject = {
      ...(ours ? objectAt(lease, "spec") : taken),
      holderIdentity: identity,
      leaseDurationSeconds: Math.ceil(timing.duration / 1000),
      renewTime: microTime(),
    };
    const metadata = { name, namespace };
    if (lease) await api.update(leases, { ...lease, spec });
    else await api.create(leases, { apiVersion: leases.apiVersion, kind: "Lease", metadata, spec });
    return true;
  }

  #isFree(lease: KubeObject): boolean {
    const version = lease.metadata.resourceVersion ?? "";
    if (version !== this.#seen.version) this.#seen = { version, at: performance.now() };
    const duration = (numberAt(lease, "spec", "leaseDurationSeconds") ?? 0) * 1000;
    return !stringAt(lease, "spec", "holderIdentity") || performance.now() - this.#seen.at > duration;
  }

  async #stepDown(): Promise<void> {
    if (!this.#term) return;
    clearTimeout(this.#expiry);
    this.#term.end.abort();
    await this.#term.work;
    this.#term = undefined;
    this.options.log.info({ lease: this.options.name }, "no longer leading");
  }

  async #release(): Promise<void> {
    const { api, namespace, name, identity } = this.options;
    const lease = await api.get(leases, namespace, name);
    if (!lease || stringAt(lease, "spec", "holderIdentity") !== identity) return;
    await api.update(leases, { ...lease, spec: { ...objectAt(lease, "spec"), holderIdentity: "" } });
  }

  #complain(error: unknown): void {
    const reason = messageOf(error);
    if (hasStatus(error, 409) || reason === this.#lastFailure) return;
    this.#lastFailure = reason;
    this.options.log.warn({ reason }, `cannot write the Lease ${this.options.namespace}/${this.options.name}`);
  }
}

/** Waits for the Lease, runs `work` once, and frees the Lease. Does nothing if `signal` fires first. */
export async function holdingLease(
  options: Omit<ElectionOptions, "lead">,
  work: () => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  let win = (): void => undefined;
  const won = new Promise<boolean>((resolve) => (win = () => resolve(true)));
  const election = new Election({ ...options, lead: () => Promise.resolve(win()) });
  try {
    if (await within(won, signal)) await work();
  } finally {
    await election.close();
  }
}
