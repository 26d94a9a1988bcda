import type { KubeApi } from "../../adapters/cluster/api.js";
import { ClusterStorage } from "./cluster-storage.js";
import { FolderStorage } from "./folder.js";
import { History } from "./history.js";

export { withHistory } from "./fallback.js";
export type { History } from "./history.js";

export const defaultNamespace = "patchwarden-system";

export const historyInFolder = (directory: string): History => new History(new FolderStorage(directory));

/** Whoever can write in `namespace` decides what a rollback restores, so only one that it points to is read besides. */
export const historyInCluster = (api: KubeApi, namespace: string): History =>
  new History(new ClusterStorage(api, namespace));
