/** One record's place in a storage. `key` stands for its gateway. */
export interface Slot {
  readonly key: string;
  readonly revision: number;
}

export const isAt =
  (slot: Slot) =>
  (other: Slot): boolean =>
    slot.key === other.key && slot.revision === other.revision;

export interface StoredRecord extends Slot {
  /** One line of text, which can be listed without reading the body. */
  readonly head: string;
}

/** Keeps records as bytes. A record appears whole or not at all, and never changes. */
export interface RecordStorage {
  /** Where it is, for messages. */
  readonly place: string;
  list(key?: string): Promise<StoredRecord[]>;
  body(slot: Slot): Promise<Buffer>;
  /** The records that have lost a part of their body since they were written. */
  damaged(key?: string): Promise<Slot[]>;
  /** False when another writer took the slot first. */
  add(record: StoredRecord, body: Buffer): Promise<boolean>;
  remove(slot: Slot): Promise<void>;
  /** Removes what interrupted writes left behind. A write at a later revision than `revision` may still be under way. */
  sweep(upTo: Slot): Promise<void>;
  /** Moves the records that an earlier release kept in another place. It must not run beside a sweep. */
  migrate?(): Promise<void>;
}
