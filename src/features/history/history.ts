import { safeName } from "../../adapters/files/disk.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { messageOf } from "../../lib/errors.js";
import {
  decode,
  encode,
  fingerprintOf,
  parseHead,
  policiesFingerprintOf,
  recordFormat,
  type Head,
  type State,
} from "./record.js";
import { isAt, type RecordStorage, type Slot, type StoredRecord } from "./storage.js";

export interface Entry extends Slot {
  /** Absent when it cannot be read. */
  readonly head?: Head;
  /** Its head or a part of its body is lost. */
  readonly damaged: boolean;
}

export class DamagedRecord extends Error {
  /** `earlier` is the nearest revision before it that is whole. */
  constructor(
    problem: string,
    readonly earlier?: number,
  ) {
    super(
      `${problem}, and ${earlier ? `revision ${earlier} is the last whole one before it` : "none before it is whole"}`,
    );
  }
}

const writeAttempts = 5;

/** Newest first, but last those with the policies of the next: busy routes must not push out what a rollback needs. */
function byWorth(all: readonly Entry[]): Entry[] {
  const entries = all.filter(({ damaged }) => !damaged);
  const repeats = ({ head }: Entry, index: number): boolean =>
    index > 0 && head?.policiesFingerprint === entries[index - 1]?.head?.policiesFingerprint;
  return [
    ...entries.filter((entry, index) => !repeats(entry, index)),
    ...entries.filter(repeats),
    ...all.filter(({ damaged }) => damaged),
  ];
}

/** The last known good states of each gateway, numbered from 1. Any number of processes may share one. */
export class History {
  constructor(private readonly storage: RecordStorage) {}

  get place(): string {
    return this.storage.place;
  }

  /** Of one gateway or of all, each gateway's newest first. */
  async list(gateway?: GatewayId): Promise<Entry[]> {
    const key = gateway === undefined ? undefined : safeName(gateway);
    const records = await this.storage.list(key);
    const lost = records.length > 0 ? await this.storage.damaged(key) : [];
    const entryOf = (record: StoredRecord): Entry => {
      const head = parseHead(record.head);
      // How the body of a later format is laid out is not known.
      const damaged = !head || (head.format <= recordFormat && lost.some(isAt(record)));
      return { key: record.key, revision: record.revision, head, damaged };
    };
    return records.map(entryOf).sort((a, b) => a.key.localeCompare(b.key) || b.revision - a.revision);
  }

  /** The newest that is whole. */
  async lastGood(gateway: GatewayId): Promise<Entry | undefined> {
    return (await this.list(gateway)).find(({ damaged }) => !damaged);
  }

  /** The newest, unless `revision` says otherwise. For one that is damaged, the error offers the one before. */
  async find(gateway: GatewayId, revision?: number): Promise<Entry> {
    const entries = await this.list(gateway);
    if (entries.length === 0) throw new Error(`${this.place} holds no recorded state of ${gateway}`);
    const entry = entries.find((entry) => revision === undefined || entry.revision === revision);
    if (!entry) {
      const kept = entries.map((entry) => entry.revision).join(", ");
      throw new Error(`${gateway} has no revision ${revision}: those kept are ${kept}`);
    }
    if (!entry.damaged) return entry;
    const earlier = entries.find((other) => other.revision < entry.revision && !other.damaged);
    throw new DamagedRecord(`revision ${entry.revision} of ${gateway} in ${this.place} is damaged`, earlier?.revision);
  }

  async read(entry: Entry): Promise<State> {
    const { head, key, revision } = entry;
    const subject = `revision ${revision} of ${head?.gateway ?? key} in ${this.place}`;
    if (!head) throw new Error(`${subject} is damaged: its head cannot be read`);
    if (head.format > recordFormat) {
      throw new Error(
        `${subject} has format ${head.format}, and this release reads up to format ${recordFormat}: use a newer patchwarden`,
      );
    }
    try {
      return await decode(head, await this.storage.body(entry));
    } catch (cause) {
      throw new Error(`${subject} cannot be read: ${messageOf(cause)}`, { cause });
    }
  }

  /** Adds `state` unless it is the newest already, then keeps `keep` of them. Gives the entry that holds it. */
  async record(state: State, { now, keep }: { now: number; keep: number }): Promise<Entry> {
    const head: Head = {
      format: recordFormat,
      gateway: state.gateway,
      recordedAt: new Date(now).toISOString(),
      policies: state.policies.length,
      proxies: state.proxies,
      fingerprint: await fingerprintOf(state),
      policiesFingerprint: policiesFingerprintOf(state),
    };
    const entry = await this.#add(state, head);
    await this.prune(state.gateway, keep);
    return entry;
  }

  /** For the one process that records. */
  async migrate(): Promise<void> {
    await this.storage.migrate?.();
  }

  async prune(gateway: GatewayId, keep: number): Promise<void> {
    const entries = await this.list(gateway);
    for (const entry of byWorth(entries).slice(keep)) await this.storage.remove(entry);
    if (entries[0]) await this.storage.sweep(entries[0]);
  }

  async #add(state: State, head: Head): Promise<Entry> {
    let body: Buffer | undefined;
    for (let attempt = 0; attempt < writeAttempts; attempt++) {
      const [newest] = await this.list(state.gateway);
      if (newest?.head?.fingerprint === head.fingerprint && !newest.damaged) return newest;
      const slot = { key: safeName(state.gateway), revision: (newest?.revision ?? 0) + 1 };
      body ??= await encode(state);
      if (await this.storage.add({ ...slot, head: JSON.stringify(head) }, body))
        return { ...slot, head, damaged: false };
    }
    throw new Error(`other writers took the next revision of ${state.gateway} ${writeAttempts} times running`);
  }
}
