import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { KubeConfig } from "@kubernetes/client-node";
import { messageOf } from "../../lib/errors.js";
import { ClusterError } from "./errors.js";

const serviceAccountToken = "/var/run/secrets/kubernetes.io/serviceaccount/token";

/** Reads `file`, or else looks where kubectl does: `$KUBECONFIG`, `~/.kube/config`, then the pod's service account. */
export function loadKubeConfig(file?: string, context?: string): KubeConfig {
  const source =
    file ?? (process.env.KUBECONFIG || [join(homedir(), ".kube", "config"), serviceAccountToken].find(existsSync));
  // The library would go on to guess http://localhost:8080.
  if (source === undefined) {
    throw new ClusterError(
      "there is no kubeconfig (--kubeconfig, $KUBECONFIG or ~/.kube/config) and no service account. " +
        "To work from files, pass --config-dump, --base or --resources",
    );
  }
  const config = new KubeConfig();
  try {
    if (file === undefined) config.loadFromDefault();
    else config.loadFromFile(file);
  } catch (cause) {
    // A YAML error goes on to quote the file, which holds credentials.
    const reason = cause instanceof TypeError ? "it is not a kubeconfig" : messageOf(cause).split("\n")[0];
    throw new ClusterError(`cannot read the kubeconfig ${source}: ${reason}`);
  }
  if (context !== undefined) config.setCurrentContext(context);
  if (config.getCurrentCluster()) return config;
  const current = config.getCurrentContext();
  throw new ClusterError(
    `the kubeconfig ${source} has ${current ? `no cluster for the context "${current}"` : "no current context"}`,
  );
}
