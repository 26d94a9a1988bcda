import type { JsonObject } from "../lib/json.js";

/** Who asks for a change. */
export interface Requester {
  readonly username: string;
  readonly groups: readonly string[];
  readonly uid?: string;
  /** What else the authenticator says, such as the scopes of a token. */
  readonly extra?: JsonObject;
  /** What the client calls itself. Anyone can claim any. */
  readonly fieldManager?: string;
}

/** Whether the requester is one of these users or in one of these groups. */
export const isAmong = (requester: Requester | undefined, names: readonly string[]): boolean =>
  requester !== undefined && [requester.username, ...requester.groups].some((name) => names.includes(name));

/**
 * Flux and Argo CD write as any account under impersonation or from another cluster, so `names` may also hold
 * `fieldManager:NAME`. That is safe only for this question: the answer grants no more than the annotation `await-target`.
 */
export const appliesInAnyOrder = (requester: Requester | undefined, names: readonly string[]): boolean =>
  isAmong(requester, names) || names.includes(`fieldManager:${requester?.fieldManager ?? ""}`);
