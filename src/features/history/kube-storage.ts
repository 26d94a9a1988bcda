import { randomBytes } from "node:crypto";
import type { KubeApi, Resource } from "../../adapters/cluster/api.js";
import { hasStatus } from "../../adapters/cluster/errors.js";
import { apiGroup, type KubeObject, type Labels } from "../../kube/object.js";
import { stringAt, type JsonObject } from "../../lib/json.js";
import type { RecordStorage, StoredRecord, Slot } from "./storage.js";

export type StorageApi = Pick<KubeApi, "get" | "list" | "create" | "delete">;

/** A kind of object that holds bytes under keys. */
interface Holder extends Resource {
  readonly kind: string;
  readonly read: (object: KubeObject, key: string) => Buffer;
}

export const inSecrets: Holder = {
  apiVersion: "v1",
  kind: "Secret",
  plural: "secrets",
  read: (secret, key) => Buffer.from(stringAt(secret, "data", key) ?? "", "base64"),
};

/** These are never written. */
export const inConfigMaps: Holder = {
  apiVersion: "v1",
  kind: "ConfigMap",
  plural: "configmaps",
  read(configMap, key) {
    const text = stringAt(configMap, "data", key);
    return text === undefined ? Buffer.from(stringAt(configMap, "binaryData", key) ?? "", "base64") : Buffer.from(text);
  },
};

export class MissingPart extends Error {}

const base64 = (text: string): string => Buffer.from(text).toString("base64");

/** The API server allows an object 1 MiB of data. */
const shardBytes = 1_000_000;

/** Bounds the work that a damaged head can cause. */
const maxShards = 500;

const label = {
  part: `${apiGroup}/history`,
  key: `${apiGroup}/gateway`,
  revision: `${apiGroup}/revision`,
  /** Tells apart the shards of two writers that try for one revision. */
  write: `${apiGroup}/write`,
};

const labelOf = (object: KubeObject, name: string): string => object.metadata.labels?.[name] ?? "";

const slotOf = (object: KubeObject): Slot => ({
  key: labelOf(object, label.key),
  revision: Number(labelOf(object, label.revision)),
});

const headName = ({ key, revision }: Slot): string => `patchwarden-history-${key}-${revision}`;

const shardName = (slot: Slot, write: string, index: number): string => `${headName(slot)}-${write}-${index}`;

/**
 * A record is a small object for its head and one for each shard of its body. The head is created last and deleted
 * first, so a reader that sees it finds every shard.
 */
export class KubeStorage implements RecordStorage {
  readonly place: string;

  constructor(
    private readonly api: StorageApi,
    private readonly namespace: string,
    private readonly holder: Holder,
  ) {
    this.place = `namespace ${namespace}`;
  }

  async list(key?: string): Promise<StoredRecord[]> {
    return (await this.#find("head", key)).map((head) => ({
      ...slotOf(head),
      head: this.holder.read(head, "head").toString(),
    }));
  }

  async has(slot: Slot): Promise<boolean> {
    return (await this.api.get(this.holder, this.namespace, headName(slot))) !== undefined;
  }

  async body(slot: Slot): Promise<Buffer> {
    const head = await this.#get(headName(slot));
    const shards: Buffer[] = [];
    for (const name of this.#shardsOf(head)) shards.push(this.holder.read(await this.#get(name), "shard"));
    return Buffer.concat(shards);
  }

  /** Shards are immutable, so one that exists is whole. */
  async damaged(key?: string): Promise<Slot[]> {
    const heads = await this.#find("head", key);
    if (heads.length === 0) return [];
    const present = new Set((await this.#find("shard", key)).map(({ metadata }) => metadata.name));
    const isWhole = (names: readonly string[]): boolean => names.length > 0 && names.every((name) => present.has(name));
    return heads.filter((head) => !isWhole(this.#shardsOf(head))).map(slotOf);
  }

  async add(record: StoredRecord, body: Buffer): Promise<boolean> {
    const write = randomBytes(6).toString("hex");
    const labels = { [label.key]: record.key, [label.revision]: String(record.revision), [label.write]: write };
    const shards = Math.ceil(body.length / shardBytes);
    try {
      for (let index = 0; index < shards; index++) {
        const shard = body.toString("base64", index * shardBytes, (index + 1) * shardBytes);
        await this.#create(shardName(record, write, index), "shard", labels, { shard });
      }
    } catch (error) {
      // A write that keeps failing, as under a quota, would otherwise leave more shards each time.
      await this.#deleteAll(await this.#find("shard", record.key, `${label.write}=${write}`));
      throw error;
    }
    try {
      await this.#create(headName(record), "head", labels, {
        head: base64(record.head),
        shards: base64(String(shards)),
      });
      return true;
    } catch (error) {
      if (hasStatus(error, 409)) return false;
      throw error;
    }
  }

  /** Its shards go at the next sweep. */
  remove(slot: Slot): Promise<void> {
    return this.api.delete(this.holder, this.namespace, headName(slot));
  }

  /** Without a slot, it takes every shard that has no head. */
  async sweep({ key, revision = Infinity }: Partial<Slot> = {}): Promise<void> {
    const kept = (await this.#find("head", key)).map((head) => labelOf(head, label.write));
    const loose = await this.#find("shard", key, kept.length > 0 ? `${label.write} notin (${kept.join()})` : undefined);
    await this.#deleteAll(loose.filter((shard) => Number(labelOf(shard, label.revision)) <= revision));
  }

  #shardsOf(head: KubeObject): string[] {
    const length = Math.min(Number(this.holder.read(head, "shards").toString()), maxShards);
    return Array.from({ length }, (_, index) => shardName(slotOf(head), labelOf(head, label.write), index));
  }

  #find(part: "head" | "shard", key?: string, more?: string): Promise<KubeObject[]> {
    const labelSelector = [`${label.part}=${part}`, key && `${label.key}=${key}`, more].filter(Boolean).join();
    return this.api.list(this.holder, { namespace: this.namespace, labelSelector }, { metadataOnly: part === "shard" });
  }

  async #get(name: string): Promise<KubeObject> {
    const found = await this.api.get(this.holder, this.namespace, name);
    if (!found) throw new MissingPart(`${this.holder.kind} ${this.namespace}/${name} is missing`);
    return found;
  }

  async #create(name: string, part: "head" | "shard", labels: Labels, data: JsonObject): Promise<void> {
    const metadata = { name, namespace: this.namespace, labels: { ...labels, [label.part]: part } };
    await this.api.create(inSecrets, {
      apiVersion: "v1",
      kind: "Secret",
      type: `${apiGroup}/history`,
      metadata,
      immutable: true,
      data,
    });
  }

  async #deleteAll(objects: readonly KubeObject[]): Promise<void> {
    for (const { metadata } of objects) await this.api.delete(this.holder, this.namespace, metadata.name);
  }
}
