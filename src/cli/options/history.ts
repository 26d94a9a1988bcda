import { statSync } from "node:fs";
import { InvalidArgumentError, Option, type Command } from "commander";
import type { KubeApi } from "../../adapters/cluster/api.js";
import { InputError } from "../../adapters/files/text.js";
import { defaultNamespace, historyInCluster, historyInFolder, type History } from "../../features/history/index.js";

export interface HistoryFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly historyDir?: string;
  readonly historyNamespace: string;
}

export function positiveInteger(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("It must be a whole number from 1.");
  return Number(text);
}

export const withHistoryOptions = (command: Command): Command =>
  command
    .option("--history-namespace <name>", "patchwarden's namespace, which leads to the records", defaultNamespace)
    .addOption(new Option("--history-dir <dir>", "the folder that holds them instead").conflicts("historyNamespace"))
    .option("--kubeconfig <file>", "default: $KUBECONFIG, ~/.kube/config, or the pod's service account")
    .option("--context <name>", "the kubeconfig context");

type ClusterFlags = Pick<HistoryFlags, "kubeconfig" | "context">;

export async function openApi({ kubeconfig, context }: ClusterFlags): Promise<KubeApi> {
  // The Kubernetes client takes about a second to load, and a history in a folder does not need it.
  const [{ KubeApi }, { loadKubeConfig }] = await Promise.all([
    import("../../adapters/cluster/api.js"),
    import("../../adapters/cluster/kubeconfig.js"),
  ]);
  return new KubeApi(loadKubeConfig(kubeconfig, context));
}

/** Reads the kubeconfig when it is first needed, and only once: its credential plugin may prompt. */
export function connector(flags: ClusterFlags): () => Promise<KubeApi> {
  let api: Promise<KubeApi> | undefined;
  return () => (api ??= openApi(flags));
}

export async function openHistory(flags: HistoryFlags, connect = connector(flags)): Promise<History> {
  const { historyDir, historyNamespace } = flags;
  if (historyDir === undefined) return historyInCluster(await connect(), historyNamespace);
  if (!statSync(historyDir, { throwIfNoEntry: false })?.isDirectory())
    throw new InputError(`${historyDir} is not a folder`);
  return historyInFolder(historyDir);
}
