import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import type { Cluster } from "@kubernetes/client-node";
import { messageOf } from "../../lib/errors.js";
import { objectAt, objectsAt, stringAt, stringsAt, type Json, type JsonObject } from "../../lib/json.js";

export interface Credential {
  readonly token?: string;
  readonly cert?: string;
  readonly key?: string;
  /** In milliseconds since the epoch. */
  readonly expires: number;
}

const clusterInfo = ({ server, caData, caFile, tlsServerName, skipTLSVerify, proxyUrl }: Cluster): object => ({
  server,
  "certificate-authority-data": caData ?? (caFile && readFileSync(caFile, "base64")),
  "tls-server-name": tlsServerName,
  "insecure-skip-tls-verify": skipTLSVerify,
  "proxy-url": proxyUrl,
});

function credentialIn(output: string): Credential {
  let status: JsonObject | undefined;
  try {
    status = objectAt(JSON.parse(output) as Json, "status");
  } catch {
    // The parser's message would quote the output.
  }
  const [token, cert, key, expiry] = ["token", "clientCertificateData", "clientKeyData", "expirationTimestamp"].map(
    (field) => stringAt(status, field),
  );
  if (!token && !cert) throw new Error("it printed no ExecCredential with a token or a certificate");
  return { token, cert, key, expires: expiry ? Date.parse(expiry) : Infinity };
}

/** As client-go runs it (plugin/pkg/client/auth/exec): the plugin writes to our standard error, and may read a terminal. */
async function run(exec: JsonObject, cluster: Cluster): Promise<Credential> {
  const interactive = exec.interactiveMode !== "Never" && process.stdin.isTTY === true;
  if (exec.interactiveMode === "Always" && !interactive) throw new Error("it needs a terminal as standard input");
  const spec = { interactive, cluster: exec.provideClusterInfo === true ? clusterInfo(cluster) : undefined };
  const env: NodeJS.ProcessEnv = { ...process.env };
  for (const variable of objectsAt(exec, "env")) env[stringAt(variable, "name") ?? ""] = stringAt(variable, "value");
  env.KUBERNETES_EXEC_INFO = JSON.stringify({ apiVersion: exec.apiVersion, kind: "ExecCredential", spec });
  const plugin = spawn(stringAt(exec, "command") ?? "", stringsAt(exec, "args"), {
    env,
    stdio: [interactive ? "inherit" : "ignore", "pipe", "inherit"],
  });
  const [output] = await Promise.all([text(plugin.stdout), once(plugin, "close")]);
  if (plugin.exitCode !== 0) throw new Error(`it ended with ${plugin.signalCode ?? `exit code ${plugin.exitCode}`}`);
  return credentialIn(output);
}

/** Runs a kubeconfig's `exec` plugin once for all the requests that wait, and again only when its credential expires. */
export function execPlugin(exec: JsonObject, cluster: Cluster): () => Promise<Credential> {
  let last: Credential | undefined;
  let running: Promise<Credential> | undefined;
  const refresh = async (): Promise<Credential> => {
    try {
      return (last = await run(exec, cluster));
    } catch (cause) {
      const problem = `the credential plugin ${stringAt(exec, "command")} failed: ${messageOf(cause)}`;
      throw new Error([problem, stringAt(exec, "installHint")].filter(Boolean).join(". "), { cause });
    }
  };
  return () => {
    if (last && last.expires > Date.now()) return Promise.resolve(last);
    return (running ??= refresh().finally(() => (running = undefined)));
  };
}
