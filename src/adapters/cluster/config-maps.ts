import type { MemoryStore } from "../../kube/store.js";
import { messageOf } from "../../lib/errors.js";
import { Informer, type InformerContext } from "./informer.js";
import { configMapsOf } from "./referenced.js";
import { slim } from "./slim.js";

/** How long a ConfigMap is kept for an object that was reviewed, and may be about to be stored. */
const holdMs = 60_000;

/** Keeps only the ConfigMaps that something refers to. Most of a cluster's have nothing to do with gateways, and each can be 1 MiB. */
export class ConfigMapLoader {
  readonly informer: Informer;
  readonly #names = new Set<string>();
  readonly #counts = new Map<string, number>();
  readonly #holds = new Map<string, NodeJS.Timeout>();
  #started = false;
  #retry: NodeJS.Timeout | undefined;

  /** `store` must still be empty. */
  constructor(
    store: MemoryStore,
    private readonly context: InformerContext,
  ) {
    const subject = { kind: "ConfigMap", apiVersion: "v1", plural: "configmaps", slim, only: () => this.#names };
    this.informer = new Informer(subject, store, context);
    store.subscribe(({ before, after }) => {
      for (const name of configMapsOf(after)) this.#count(name, 1);
      for (const name of configMapsOf(before)) this.#count(name, -1);
    });
  }

  /** Call it once the other kinds are listed. */
  start(): Promise<void> {
    this.#started = true;
    return this.informer.reader.load();
  }

  isReferenced(name: string): boolean {
    return this.#names.has(name);
  }

  /** Counts `names` as referenced for a while, and waits for every ConfigMap that is still missing, if any is. */
  load(names: readonly string[]): Promise<boolean> | undefined {
    for (const name of names) this.#hold(name);
    return [...this.#names].some((name) => this.informer.reader.lacks(name)) ? this.#refresh() : undefined;
  }

  #hold(name: string): void {
    if (this.#holds.get(name)?.refresh()) return;
    this.#count(name, 1);
    const release = (): void => {
      this.#holds.delete(name);
      this.#count(name, -1);
    };
    this.#holds.set(name, setTimeout(release, holdMs).unref());
  }

  async #refresh(): Promise<boolean> {
    const { log, signal, timing } = this.context;
    try {
      await this.informer.reader.load();
      return true;
    } catch (error) {
      if (signal.aborted) return false;
      if (!this.#retry) log.warn({ reason: messageOf(error) }, "cannot read a ConfigMap that is referred to");
      clearTimeout(this.#retry);
      this.#retry = setTimeout(
        () => void this.#refresh().then((done) => done && (this.#retry = undefined)),
        timing.retry[1],
      ).unref();
      return false;
    }
  }

  #count(name: string, step: number): void {
    const count = (this.#counts.get(name) ?? 0) + step;
    const before = this.#names.size;
    if (count > 0) {
      this.#counts.set(name, count);
      this.#names.add(name);
    } else {
      this.#counts.delete(name);
      this.#names.delete(name);
    }
    if (this.#started && this.#names.size !== before) void this.#refresh();
  }
}
