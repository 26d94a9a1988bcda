import { X509Certificate } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { Logger } from "pino";
import type { Cluster } from "../../adapters/cluster/index.js";
import { messageOf } from "../../lib/errors.js";
import { folderCertificates } from "../../server/certificates/folder.js";
import { kubeCertificateStore } from "../../server/certificates/kube-store.js";
import { sharedCertificates } from "../../server/certificates/shared.js";
import { loopbackNames, type Certificates } from "../../server/certificates/source.js";
import { PathTokens } from "../../server/path-tokens.js";
import type { ServeFlags } from "./settings.js";

export function openCertificates(flags: ServeFlags, cluster: Cluster | undefined, log: Logger): Promise<Certificates> {
  const { certDir, certSecret, certName = [], certOverlap, namespace, webhookConfiguration } = flags;
  const names = [...loopbackNames, ...certName];
  if (certSecret === undefined) return folderCertificates({ folder: certDir, names, log });
  if (!cluster) throw new Error("--cert-secret needs a cluster. Fix: with files as the source, use --cert-dir");
  const store = kubeCertificateStore(cluster.api, {
    namespace,
    secret: certSecret,
    configuration: webhookConfiguration,
  });
  return sharedCertificates({ store, names, overlapMs: certOverlap * 1000, log });
}

export function openPathTokens(flags: ServeFlags, cluster: Cluster | undefined, log: Logger): PathTokens | undefined {
  if (!flags.pathToken) return undefined;
  if (!cluster) throw new Error("--path-token needs a cluster. Fix: with files as the source, use --client-ca");
  return new PathTokens({ api: cluster.api, configuration: flags.webhookConfiguration, log });
}

export async function readClientCa({ clientCa, clientName }: ServeFlags): Promise<string | undefined> {
  if (clientCa === undefined) {
    if (clientName) throw new Error("--client-name needs --client-ca");
    return undefined;
  }
  try {
    const pem = await readFile(clientCa, "utf8");
    // TLS takes any text as a CA, and would then refuse every client.
    new X509Certificate(pem);
    return pem;
  } catch (cause) {
    throw new Error(`--client-ca ${clientCa} is not a readable PEM certificate: ${messageOf(cause)}`, { cause });
  }
}
