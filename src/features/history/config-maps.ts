import { randomBytes } from "node:crypto";
import type { KubeApi } from "../../adapters/cluster/api.js";
import { hasStatus } from "../../adapters/cluster/errors.js";
import { apiGroup, type KubeObject, type Labels } from "../../kube/object.js";
import { numberAt, stringAt, type JsonObject } from "../../lib/json.js";
import type { Shelf, Shelved, Slot } from "./storage.js";

const configMaps = { apiVersion: "v1", plural: "configmaps" };

/** The API server allows a ConfigMap 1 MiB of data. */
const shardBytes = 1_000_000;

const label = {
  part: `${apiGroup}/history`,
  key: `${apiGroup}/gateway`,
  revision: `${apiGroup}/revision`,
  /** Tells apart the shards of two writers that try for one revision. */
  write: `${apiGroup}/write`,
};

const labelOf = (object: KubeObject, name: string): string => object.metadata.labels?.[name] ?? "";

const headName = ({ key, revision }: Slot): string => `patchwarden-history-${key}-${revision}`;

const shardName = (slot: Slot, write: string, index: number): string => `${headName(slot)}-${write}-${index}`;

/**
 * A record is a small ConfigMap for its head and one for each shard of its body. The head is created last and deleted
 * first, so a reader that sees it finds every shard.
 */
export class ConfigMapShelf implements Shelf {
  readonly place: string;

  constructor(
    private readonly api: Pick<KubeApi, "get" | "list" | "create" | "delete">,
    private readonly namespace: string,
  ) {
    this.place = `namespace ${namespace}`;
  }

  async list(key?: string): Promise<Shelved[]> {
    return (await this.#find("head", key)).map((head) => ({
      key: labelOf(head, label.key),
      revision: Number(labelOf(head, label.revision)),
      head: stringAt(head, "data", "head") ?? "",
    }));
  }

  async body(slot: Slot): Promise<Buffer> {
    const head = await this.#get(headName(slot));
    const shards: Buffer[] = [];
    for (let index = 0; index < (numberAt(head, "data", "shards") ?? 0); index++) {
      const shard = await this.#get(shardName(slot, labelOf(head, label.write), index));
      shards.push(Buffer.from(stringAt(shard, "binaryData", "shard") ?? "", "base64"));
    }
    return Buffer.concat(shards);
  }

  async add(record: Shelved, body: Buffer): Promise<boolean> {
    const write = randomBytes(6).toString("hex");
    const labels = { [label.key]: record.key, [label.revision]: String(record.revision), [label.write]: write };
    const shards = Math.ceil(body.length / shardBytes);
    try {
      for (let index = 0; index < shards; index++) {
        const shard = body.toString("base64", index * shardBytes, (index + 1) * shardBytes);
        await this.#create(shardName(record, write, index), "shard", labels, { binaryData: { shard } });
      }
    } catch (error) {
      // A write that keeps failing, as under a quota, would otherwise leave more shards each time.
      await this.#deleteAll(await this.#find("shard", record.key, `${label.write}=${write}`));
      throw error;
    }
    try {
      await this.#create(headName(record), "head", labels, { data: { head: record.head, shards: String(shards) } });
      return true;
    } catch (error) {
      if (hasStatus(error, 409)) return false;
      throw error;
    }
  }

  /** Its shards go at the next sweep. */
  remove(slot: Slot): Promise<void> {
    return this.api.delete(configMaps, this.namespace, headName(slot));
  }

  async sweep({ key, revision }: Slot): Promise<void> {
    const kept = (await this.#find("head", key)).map((head) => labelOf(head, label.write));
    const loose = await this.#find("shard", key, kept.length > 0 ? `${label.write} notin (${kept.join()})` : undefined);
    await this.#deleteAll(loose.filter((shard) => Number(labelOf(shard, label.revision)) <= revision));
  }

  #find(part: "head" | "shard", key?: string, more?: string): Promise<KubeObject[]> {
    const labelSelector = [`${label.part}=${part}`, key && `${label.key}=${key}`, more].filter(Boolean).join();
    return this.api.list(configMaps, { namespace: this.namespace, labelSelector });
  }

  async #get(name: string): Promise<KubeObject> {
    const found = await this.api.get(configMaps, this.namespace, name);
    if (!found) throw new Error(`ConfigMap ${this.namespace}/${name} is missing`);
    return found;
  }

  async #create(name: string, part: "head" | "shard", labels: Labels, content: JsonObject): Promise<void> {
    const metadata = { name, namespace: this.namespace, labels: { ...labels, [label.part]: part } };
    await this.api.create(configMaps, { apiVersion: "v1", kind: "ConfigMap", metadata, immutable: true, ...content });
  }

  async #deleteAll(objects: readonly KubeObject[]): Promise<void> {
    for (const { metadata } of objects) await this.api.delete(configMaps, this.namespace, metadata.name);
  }
}
