import { X509Certificate } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { createSecureContext } from "node:tls";
import type { Logger } from "pino";
import type { KeyPair } from "./issue.js";

export interface ServingPair extends KeyPair {
  /** Milliseconds since the epoch. */
  readonly expires: number;
}

/** A serving certificate that may be replaced while it is in use. */
export interface Certificates {
  current(): ServingPair;
  onChange(listener: (pair: ServingPair) => void): void;
  close(): void;
}

export const loopbackNames: readonly string[] = ["localhost", "127.0.0.1", "::1"];

/** Throws unless the key belongs to the certificate. */
function servingPair({ cert, key }: KeyPair): ServingPair {
  createSecureContext({ cert, key });
  return { cert, key, expires: Date.parse(new X509Certificate(cert).validTo) };
}

/** Starts with `first` and calls `read` again and again. The last good pair stays in use while it fails. */
export function followCertificates(
  first: KeyPair,
  read: () => Promise<KeyPair>,
  intervalMs: number,
  log: Logger,
): Certificates {
  let current = servingPair(first);
  const listeners: ((pair: ServingPair) => void)[] = [];
  const closed = new AbortController();

  async function refresh(): Promise<void> {
    const next = await read();
    if (next.cert === current.cert && next.key === current.key) return;
    current = servingPair(next);
    for (const listener of listeners) listener(current);
    log.info({ expires: new Date(current.expires) }, "serving a new certificate");
  }

  async function follow(): Promise<void> {
    while (await sleep(intervalMs, true, { signal: closed.signal }).catch(() => false))
      await refresh().catch((err: unknown) =>
        log.warn({ err }, "could not refresh the certificate; the last good one stays"),
      );
  }

  void follow();
  return { current: () => current, onChange: (listener) => void listeners.push(listener), close: () => closed.abort() };
}
