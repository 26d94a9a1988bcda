import type { KubeApi } from "../../adapters/cluster/api.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { ClusterStorage } from "./cluster-storage.js";
import { FolderStorage } from "./folder.js";
import { History } from "./history.js";
import type { State } from "./record.js";

export { withHistory } from "./fallback.js";
export type { History } from "./history.js";

/** For explanations, which can do without it: whoever asks may lack the right to read the history. */
export const lastGoodIn =
  (history: History | undefined) =>
  async (gateway: GatewayId): Promise<State | undefined> => {
    try {
      const entry = await history?.lastGood(gateway);
      return entry && (await history?.read(entry));
    } catch {
      return undefined;
    }
  };

export const defaultNamespace = "patchwarden-system";

export const historyInFolder = (directory: string): History => new History(new FolderStorage(directory));

/** Whoever can write in `namespace` decides what a rollback restores, so only one that it points to is read besides. */
export const historyInCluster = (api: KubeApi, namespace: string): History =>
  new History(new ClusterStorage(api, namespace));
