import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve, sep } from "node:path";
import { KubeConfig, type Cluster } from "@kubernetes/client-node";
import { parse } from "yaml";
import { messageOf } from "../../lib/errors.js";
import { isObject, objectAt, objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import { AuthenticatingKubeConfig } from "./credentials.js";
import { ClusterError } from "./errors.js";
import { proxyFor } from "./proxy.js";

const serviceAccountToken = "/var/run/secrets/kubernetes.io/serviceaccount/token";

interface ConfigFile {
  readonly path: string;
  readonly content: JsonObject;
}

function readConfigFile(path: string): ConfigFile {
  let content: unknown;
  try {
    content = parse(readFileSync(path, "utf8"), { logLevel: "error" }) ?? {};
  } catch (cause) {
    // A YAML error goes on to quote the file, which holds credentials.
    throw new ClusterError(`cannot read the kubeconfig ${path}: ${messageOf(cause).split("\n")[0]}`);
  }
  if (!isObject(content)) throw new ClusterError(`cannot read the kubeconfig ${path}: it is not a kubeconfig`);
  return { path, content };
}

const pathFields = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];

/** A command without a separator is looked for on the PATH. */
function withAbsolutePaths(entry: JsonObject, folder: string): JsonObject {
  const paths = pathFields.flatMap((field) => {
    const path = stringAt(entry, field);
    return path ? [[field, resolve(folder, path)] as const] : [];
  });
  const command = stringAt(entry, "exec", "command");
  const exec = command?.includes(sep) && { exec: { ...objectAt(entry, "exec"), command: resolve(folder, command) } };
  return { ...entry, ...Object.fromEntries(paths), ...exec };
}

/** The first file that has an entry of this name gives all of it (client-go, tools/clientcmd/loader.go). */
function entryOf(files: readonly ConfigFile[], type: string, name: string | undefined): JsonObject | undefined {
  for (const { path, content } of files) {
    const entry = objectsAt(content, `${type}s`).find((candidate) => candidate.name === name);
    if (entry) return withAbsolutePaths(objectAt(entry, type) ?? {}, dirname(path));
  }
  return undefined;
}

const clusterOf = (name: string, server: string, cluster: JsonObject): Cluster => ({
  name,
  server: server.replace(/\/$/, ""),
  caData: stringAt(cluster, "certificate-authority-data"),
  caFile: stringAt(cluster, "certificate-authority"),
  // The library refuses plain HTTP without it, as to `kubectl proxy`.
  skipTLSVerify: cluster["insecure-skip-tls-verify"] === true || server.startsWith("http:"),
  tlsServerName: stringAt(cluster, "tls-server-name"),
  proxyUrl: stringAt(cluster, "proxy-url") || proxyFor(server, process.env),
});

function fromFiles(paths: readonly string[], wanted: string | undefined): KubeConfig {
  const files = paths.map(readConfigFile);
  const name = wanted ?? files.map(({ content }) => stringAt(content, "current-context")).find(Boolean);
  const source = `the kubeconfig ${paths.join(delimiter)}`;
  if (!name) throw new ClusterError(`${source} has no current context`);
  const context = entryOf(files, "context", name);
  const cluster = entryOf(files, "cluster", stringAt(context, "cluster"));
  const server = stringAt(cluster, "server");
  if (!cluster || !server) throw new ClusterError(`${source} has no cluster for the context "${name}"`);
  if (!/^https?:\/\//.test(server) || !URL.canParse(server))
    throw new ClusterError(`${source} gives the context "${name}" a server that is not an http or https URL`);
  const user = entryOf(files, "user", stringAt(context, "user")) ?? {};
  return new AuthenticatingKubeConfig(clusterOf(name, server, cluster), user);
}

/**
 * Reads `file`, or else what kubectl would: those files of `$KUBECONFIG` that exist, or `~/.kube/config`, and failing
 * that the pod's service account. The library's own loader lets the last file win, where kubectl takes the first.
 */
export function loadKubeConfig(file?: string, context?: string): KubeConfig {
  if (file !== undefined) return fromFiles([file], context);
  const listed = process.env.KUBECONFIG
    ? process.env.KUBECONFIG.split(delimiter)
    : [join(homedir(), ".kube", "config")];
  const paths = listed.filter((path) => existsSync(path));
  if (paths.length > 0) return fromFiles(paths, context);
  if (context !== undefined || !existsSync(serviceAccountToken)) {
    throw new ClusterError(
      `there is no kubeconfig (--kubeconfig, $KUBECONFIG or ~/.kube/config) ${context === undefined ? "and no service account" : "for --context"}. ` +
        "To work from files, pass --offline, --config-dump, --base or --resources",
    );
  }
  const config = new KubeConfig();
  config.loadFromCluster();
  return config;
}
