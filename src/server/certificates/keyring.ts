import { X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { backdatingMs, day, issueAuthority, issueLeaf, type KeyPair } from "./issue.js";

/** All that the replicas share about their certificates. It is stored as JSON. */
export interface Keyring {
  readonly version: 1;
  readonly authority: KeyPair;
  readonly leaf: KeyPair;
  /** The next CA. It signs nothing until every API server has had time to learn of it. */
  readonly incoming?: KeyPair & { readonly publishedAt?: number };
  /** The last CA. It stays trusted until every replica has had time to drop its leaf. */
  readonly outgoing?: { readonly cert: string; readonly retiredAt: number };
  /** The last request for a rotation that was taken up. */
  readonly rotation?: string;
}

export interface Situation {
  readonly now: number;
  readonly names: readonly string[];
  /** How long each step of a CA rotation is left to spread. */
  readonly overlapMs: number;
  /** Whether every webhook was seen to hold the keyring's present bundle. */
  readonly published: boolean;
  /** The operator asks for a new CA by changing this. */
  readonly rotation?: string;
}

export const authorityLifetimeMs = 1825 * day;
export const leafLifetimeMs = 90 * day;

export const bundleOf = ({ authority, incoming, outgoing }: Keyring): string =>
  [authority.cert, incoming?.cert, outgoing?.cert].join("");

/** 0 when issued, 1 at expiry. */
function wear({ cert }: KeyPair, now: number): number {
  const { validFrom, validTo } = new X509Certificate(cert);
  const issued = Date.parse(validFrom) + backdatingMs;
  return (now - issued) / (Date.parse(validTo) - issued);
}

const isDue = (pair: KeyPair, now: number): boolean => wear(pair, now) >= 2 / 3;

function covers({ cert }: KeyPair, names: readonly string[]): boolean {
  const certificate = new X509Certificate(cert);
  return names.every((name) => (isIP(name) ? certificate.checkIP(name) : certificate.checkHost(name)));
}

const newAuthority = ({ now }: Situation) => issueAuthority({ now, lifetimeMs: authorityLifetimeMs });

const newLeaf = (authority: KeyPair, { now, names }: Situation) =>
  issueLeaf(authority, names, { now, lifetimeMs: leafLifetimeMs });

async function rotateAuthority(keyring: Keyring, situation: Situation): Promise<Keyring> {
  const { incoming, outgoing, authority } = keyring;
  const { now, overlapMs, rotation = keyring.rotation } = situation;
  if (outgoing) return now - outgoing.retiredAt < overlapMs ? keyring : { ...keyring, outgoing: undefined };
  if (!incoming) {
    const wanted = isDue(authority, now) || rotation !== keyring.rotation;
    return wanted ? { ...keyring, rotation, incoming: await newAuthority(situation) } : keyring;
  }
  if (!situation.published) return keyring;
  const { publishedAt, ...next } = incoming;
  if (publishedAt === undefined) return { ...keyring, incoming: { ...next, publishedAt: now } };
  if (now - publishedAt < overlapMs) return keyring;
  const retired = { cert: authority.cert, retiredAt: now };
  return { ...keyring, authority: next, leaf: await newLeaf(next, situation), incoming: undefined, outgoing: retired };
}

/** The keyring after the next step that is due, or the same object if none is. */
export async function advance(keyring: Keyring | undefined, situation: Situation): Promise<Keyring> {
  const { now, names, rotation } = situation;
  if (!keyring || wear(keyring.authority, now) >= 1) {
    const authority = await newAuthority(situation);
    return { version: 1, authority, leaf: await newLeaf(authority, situation), rotation };
  }
  if (isDue(keyring.leaf, now) || !covers(keyring.leaf, names))
    return { ...keyring, leaf: await newLeaf(keyring.authority, situation) };
  return rotateAuthority(keyring, situation);
}
