import { stringAt } from "../../lib/json.js";
import { inConfigMaps, inSecrets, KubeStorage, MissingPart, type StorageApi } from "./kube-storage.js";
import { isAt, type RecordStorage, type Slot, type StoredRecord } from "./storage.js";

/** The chart writes this ConfigMap. Its key `namespace` says where the Secrets are. */
const pointerName = "patchwarden-history";

/**
 * Records in Secrets, since redaction cannot find every credential. RBAC cannot grant a prefix of names, so the chart
 * gives them a namespace of their own. Those that release 0.1.0 wrote to ConfigMaps are read until they are migrated.
 */
export class ClusterStorage implements RecordStorage {
  readonly place: string;
  readonly #configMaps: KubeStorage;
  #secrets: KubeStorage | undefined;

  constructor(
    private readonly api: StorageApi,
    private readonly namespace: string,
  ) {
    this.place = `namespace ${namespace}`;
    this.#configMaps = new KubeStorage(api, namespace, inConfigMaps);
  }

  /** A record that is being migrated is created before it is deleted, so in this order it is seen at least once. */
  async list(key?: string): Promise<StoredRecord[]> {
    const earlier = await this.#configMaps.list(key);
    const records = await (await this.#openSecrets()).list(key);
    return [...records, ...earlier.filter((record) => !records.some(isAt(record)))];
  }

  async body(slot: Slot): Promise<Buffer> {
    const secrets = await this.#openSecrets();
    const isEarlier = !(await secrets.has(slot)) && (await this.#configMaps.has(slot));
    return (isEarlier ? this.#configMaps : secrets).body(slot);
  }

  async damaged(key?: string): Promise<Slot[]> {
    return [...(await this.#configMaps.damaged(key)), ...(await (await this.#openSecrets()).damaged(key))];
  }

  async add(record: StoredRecord, body: Buffer): Promise<boolean> {
    return (await this.#openSecrets()).add(record, body);
  }

  async remove(slot: Slot): Promise<void> {
    await this.#configMaps.remove(slot);
    await (await this.#openSecrets()).remove(slot);
  }

  async sweep(upTo: Slot): Promise<void> {
    await this.#configMaps.sweep(upTo);
    await (await this.#openSecrets()).sweep(upTo);
  }

  /** It may be interrupted at any step: a record leaves its ConfigMaps only once it is whole in Secrets. */
  async migrate(): Promise<void> {
    const secrets = await this.#openSecrets();
    for (const record of await this.#configMaps.list()) {
      // A record that has lost a shard goes on being listed, as damaged.
      const body = await this.#configMaps.body(record).catch((error: unknown) => {
        if (error instanceof MissingPart) return Buffer.alloc(0);
        throw error;
      });
      await secrets.add(record, body);
      const copy = (await secrets.list(record.key)).find(isAt(record));
      if (copy?.head === record.head) await this.#configMaps.remove(record);
    }
    await this.#configMaps.sweep();
  }

  async #openSecrets(): Promise<KubeStorage> {
    if (this.#secrets) return this.#secrets;
    const pointer = await this.api.get(inConfigMaps, this.namespace, pointerName);
    const elsewhere = stringAt(pointer, "data", "namespace");
    const secrets = new KubeStorage(this.api, elsewhere ?? this.namespace, inSecrets);
    // An install may not have created the ConfigMap yet.
    if (elsewhere) this.#secrets = secrets;
    return secrets;
  }
}
