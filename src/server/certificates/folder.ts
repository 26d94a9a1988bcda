import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Logger } from "pino";
import { day, issueAuthority, issueLeaf, type KeyPair } from "./issue.js";
import { followCertificates, loopbackNames, type Certificates } from "./source.js";

export interface FolderOptions {
  readonly folder: string;
  /** For a certificate that has to be made. */
  readonly names?: readonly string[];
  readonly log: Logger;
  readonly intervalMs?: number;
}

const files = ["ca.crt", "tls.crt", "tls.key"];

/** The CA's key is thrown away, so whoever trusts ca.crt trusts this one certificate, and nothing can renew it. */
async function populate(folder: string, names: readonly string[]): Promise<void> {
  const validity = { now: Date.now(), lifetimeMs: 3650 * day };
  const authority = await issueAuthority(validity);
  const leaf = await issueLeaf(authority, names, validity);
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, "tls.key"), leaf.key, { flag: "wx", mode: 0o600 });
  await writeFile(join(folder, "tls.crt"), leaf.cert, { flag: "wx" });
  await writeFile(join(folder, "ca.crt"), authority.cert, { flag: "wx" });
}

/** Serves the folder's tls.crt and tls.key, and follows changes to them. A folder with none of the three files gets new ones. */
export async function folderCertificates(options: FolderOptions): Promise<Certificates> {
  const { folder, names = loopbackNames, log, intervalMs = 2000 } = options;
  const read = async (): Promise<KeyPair> => ({
    cert: await readFile(join(folder, "tls.crt"), "utf8"),
    key: await readFile(join(folder, "tls.key"), "utf8"),
  });
  try {
    if (!files.some((file) => existsSync(join(folder, file)))) await populate(folder, names);
    return followCertificates(await read(), read, intervalMs, log);
  } catch (cause) {
    const fix = `put a matching tls.crt and tls.key there, or name a writable folder without ${files.join(", ")}`;
    throw new Error(`cannot use the certificates in ${folder}: ${(cause as Error).message}. Fix: ${fix}`, { cause });
  }
}
