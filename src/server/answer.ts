import type { ReviewRequest } from "../checks/context.js";
import type { Finding } from "../findings/finding.js";
import type { JsonObject } from "../lib/json.js";
import { failureStatus } from "./errors.js";

/** admission.k8s.io/v1 AdmissionResponse, less the uid. */
export interface AdmissionResponse {
  readonly allowed: boolean;
  readonly status?: JsonObject;
  readonly warnings?: readonly string[];
  readonly patchType?: "JSONPatch";
  readonly patch?: string;
  readonly auditAnnotations?: Readonly<Record<string, string>>;
}

/** `would-deny` is a denial that warn-only mode held back. `failed` is our own failure, whatever came of it. */
export type Outcome = "allowed" | "denied" | "would-deny" | "mutated" | "skipped" | "failed";

export interface Answer {
  readonly outcome: Outcome;
  readonly findings: readonly Finding[];
  readonly response: AdmissionResponse;
}

/** One of the two webhooks, with no knowledge of HTTP. */
export interface Webhook {
  readonly name: "validate" | "mutate";
  /** Admit with a warning when `answer` fails, rather than leave it to the API server's failure policy. */
  readonly failsOpen: boolean;
  /** `waitUntil`, on the clock of `performance.now()`, ends the time that may go on waiting for the cache. */
  answer(request: ReviewRequest, signal: AbortSignal, waitUntil: number): Promise<Answer>;
}

export const skipped: Answer = { outcome: "skipped", findings: [], response: { allowed: true } };

export const admitted = (warnings: readonly string[]): AdmissionResponse =>
  warnings.length > 0 ? { allowed: true, warnings } : { allowed: true };

/** kubectl hides the message of a status with reason Invalid or with details, so everything goes in a plain 403. */
export const denied = (message: string, warnings: readonly string[]): AdmissionResponse => ({
  ...admitted(warnings),
  allowed: false,
  status: failureStatus(403, message),
});

export const codesOf = (findings: readonly Finding[]): string[] => [...new Set(findings.map(({ code }) => code))];

/** What the API server's audit log records under the webhook's name. */
export const auditAnnotationsOf = ({ outcome, findings }: Answer): Record<string, string> =>
  findings.length > 0 ? { outcome, codes: codesOf(findings).join(",") } : { outcome };
