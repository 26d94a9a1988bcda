import type { KubeApi } from "../../adapters/cluster/api.js";
import { ConfigMapShelf } from "./config-maps.js";
import { FolderShelf } from "./folder.js";
import { History } from "./history.js";

export { withHistory } from "./fallback.js";
export type { History } from "./history.js";

export const historyInFolder = (directory: string): History => new History(new FolderShelf(directory));

/** Whoever can write ConfigMaps in `namespace` decides what a rollback restores, so no other is ever searched. */
export const historyInCluster = (api: KubeApi, namespace: string): History =>
  new History(new ConfigMapShelf(api, namespace));
