import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { KeyPair } from "./issue.js";
import { advance, bundleOf, type Keyring } from "./keyring.js";
import { followCertificates, type Certificates } from "./source.js";

/** A write resolves to false, and changes nothing, if someone else has written since the read. */
export interface StoredKeyring {
  readonly keyring?: Keyring;
  readonly rotation?: string;
  replace(keyring: Keyring): Promise<boolean>;
}

/** One webhook configuration. */
export interface Registration {
  /** The PEM that each of its webhooks trusts. */
  readonly bundles: readonly string[];
  inject(bundle: string): Promise<boolean>;
}

export interface CertificateStore {
  keyring(): Promise<StoredKeyring>;
  /** Those that exist. */
  registrations(): Promise<readonly Registration[]>;
}

export interface SharedOptions {
  readonly store: CertificateStore;
  readonly names: readonly string[];
  readonly overlapMs: number;
  readonly log: Logger;
}

/**
 * One pass, which any number of replicas may make at once. Resolves to the leaf to serve.
 * Registrations are read before the keyring, so a slow replica's write fails rather than put back an older bundle.
 */
export async function reconcile(options: Omit<SharedOptions, "log">, now: number): Promise<KeyPair> {
  const { store, names, overlapMs } = options;
  const registrations = await store.registrations();
  const stored = await store.keyring();
  const lacking = (keyring: Keyring) =>
    registrations.filter(({ bundles }) => bundles.some((bundle) => bundle !== bundleOf(keyring)));

  const published = stored.keyring !== undefined && lacking(stored.keyring).length === 0;
  const keyring = await advance(stored.keyring, { now, names, overlapMs, published, rotation: stored.rotation });
  if (keyring !== stored.keyring && !(await stored.replace(keyring))) return reconcile(options, now);
  const injected = await Promise.all(lacking(keyring).map((registration) => registration.inject(bundleOf(keyring))));
  return injected.every(Boolean) ? keyring.leaf : reconcile(options, now);
}

const startAttempts = 10;

/** Certificates that the replicas issue, share, publish and rotate among themselves. */
export async function sharedCertificates({ log, ...options }: SharedOptions): Promise<Certificates> {
  const intervalMs = Math.min(5000, options.overlapMs / 5);
  const read = () => reconcile(options, Date.now());
  // An install creates the pods and their rights at about the same time.
  for (let attempt = 1; ; attempt++) {
    try {
      return followCertificates(await read(), read, intervalMs, log);
    } catch (err) {
      if (attempt === startAttempts) throw err;
      log.warn({ err }, "no certificate yet");
      await sleep(intervalMs);
    }
  }
}
