import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Logger } from "pino";
import { readControllerConfig } from "../adapters/files/settings.js";
import { controllerOf, type Controller } from "../kube/controller.js";
import type { Change } from "../kube/object.js";
import type { Release } from "../release/release.js";
import { readFileObjects } from "./file-objects.js";
import type { SourceFlags } from "./flags.js";
import { tellCluster } from "./notes.js";
import type { Sources, SourceUse } from "./sources.js";

export interface StoredObjects extends Pick<Sources, "objects" | "cluster" | "files"> {
  readonly controller: () => Controller;
  readonly admitted: (change: Change) => void;
  readonly close?: () => Promise<void>;
}

/** Whether a flag, a variable or the usual kubeconfig leads to a cluster. */
export const hasCluster = (flags: SourceFlags): boolean =>
  Boolean(flags.kubeconfig ?? flags.context ?? process.env.KUBECONFIG ?? process.env.KUBERNETES_SERVICE_HOST) ||
  existsSync(join(homedir(), ".kube", "config"));

/** With a twin and no sign of a cluster, the manifests themselves are the whole world. */
export const standsAlone = (flags: SourceFlags): boolean => flags.envoyGateway !== undefined && !hasCluster(flags);

const readsFiles = (flags: SourceFlags, { offline, commit }: SourceUse): boolean =>
  Boolean(flags.configDump ?? flags.base ?? flags.resources ?? flags.offline ?? commit?.trees) ||
  offline === true ||
  (commit?.submissions.some(({ deleted }) => !deleted) === true && standsAlone(flags));

export async function openObjects(
  flags: SourceFlags,
  use: SourceUse,
  release: Release,
  logger: () => Promise<Logger>,
): Promise<StoredObjects> {
  const { kubeconfig, context, controllerNamespace } = flags;
  if (readsFiles(flags, use)) {
    const files = readFileObjects(flags, use, release.crds);
    const controller = controllerOf(files.settings.config, controllerNamespace);
    return { objects: files.objects, files, controller: () => controller, admitted: () => undefined };
  }
  const controllerConfig =
    flags.envoyGatewayConfig === undefined ? undefined : readControllerConfig(flags.envoyGatewayConfig);
  const [{ openCluster }, { RecentStore }, { KubeApi }, { loadKubeConfig }] = await Promise.all([
    import("../adapters/cluster/index.js"),
    import("../adapters/cluster/recent.js"),
    import("../adapters/cluster/api.js"),
    import("../adapters/cluster/kubeconfig.js"),
  ]);
  const api = (await use.connect?.()) ?? new KubeApi(loadKubeConfig(kubeconfig, context));
  if (!use.log) tellCluster(api);
  const cluster = await openCluster({ log: await logger(), api, controllerNamespace, controllerConfig });
  const objects = new RecentStore(cluster.objects);
  return {
    objects,
    cluster,
    controller: () => cluster.controller(),
    admitted: (change) => objects.admitted(change),
    async close() {
      objects.close();
      await cluster.close();
    },
  };
}
