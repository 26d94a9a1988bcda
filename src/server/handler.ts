import type { RequestHandler, Response } from "express";
import type { Level, Logger } from "pino";
import type { ReviewRequest } from "../checks/context.js";
import { subjectOf, type Change } from "../kube/object.js";
import { DeadlineMissed, enforceDeadline } from "../lib/deadline.js";
import { admitted, auditAnnotationsOf, codesOf, skipped, type Answer, type Outcome, type Webhook } from "./answer.js";
import type { BodyReader } from "./body.js";
import type { CatchUp } from "./catch-up.js";
import { failureStatus, HttpError } from "./errors.js";
import { graceMs, timeAllowed } from "./limits.js";
import type { ReviewMetrics } from "./metrics.js";
import { admissionRequestOf, reviewRequestOf, type AdmissionRequest } from "./request.js";
import type { Scheduler } from "./scheduler.js";
import { queueKeyOf } from "./turns.js";

export interface HandlerContext {
  readonly readBody: BodyReader;
  readonly isUnrelated: (change: Change) => boolean;
  readonly scheduler: Scheduler;
  readonly catchUp: CatchUp;
  readonly metrics: ReviewMetrics;
  readonly log: Logger;
}

/** Any ConfigMap of the cluster may be sent, and skipped. */
const logLevels: Partial<Record<Outcome, Level>> = { failed: "error", skipped: "debug" };

/** How much of a review's time may go on waiting for the cache. */
const waitingShare = 0.6;

/** `error` is set when the answer stands in for one that we failed to give. */
type FinalAnswer = Answer & { readonly error?: unknown };

/** Spares the content negotiation and ETag of `response.json`. */
export function sendJson(response: Response, status: number, body: unknown): void {
  response.statusCode = status;
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify(body));
}

/** An unforeseen error may quote another tenant's config, so it goes to the log alone. */
const failureMessage = (error: unknown, uid: string): string =>
  error instanceof DeadlineMissed
    ? `patchwarden could not review this: ${error.message}`
    : `patchwarden could not review this: internal error, logged with uid ${JSON.stringify(uid)}`;

function failureAnswer(error: unknown, { uid }: AdmissionRequest): FinalAnswer {
  if (error instanceof HttpError) throw error;
  return { outcome: "failed", findings: [], response: admitted([failureMessage(error, uid)]), error };
}

function logLine(request: AdmissionRequest, review: ReviewRequest | undefined, answer: FinalAnswer): object {
  const subject = review && subjectOf(review.change);
  return {
    uid: request.uid,
    operation: request.operation,
    kind: subject?.kind,
    namespace: subject?.metadata.namespace ?? request.namespace,
    name: subject?.metadata.name ?? request.name,
    user: request.userInfo?.username,
    dryRun: request.dryRun === true,
    outcome: answer.outcome,
    codes: codesOf(answer.findings),
    err: answer.error,
  };
}

/** The one place where a webhook meets HTTP: scheduling, deadline, uid, log line and metrics. */
export function admissionHandler(
  webhook: Webhook,
  { readBody, isUnrelated, scheduler, catchUp, metrics, log }: HandlerContext,
): RequestHandler {
  function answerInTime(review: ReviewRequest, bytes: number, ms: number, response: Response): Promise<Answer> {
    const controller = new AbortController();
    response.once("close", () => response.writableEnded || controller.abort());
    const namespace = queueKeyOf(review);
    const waitUntil = performance.now() + ms * waitingShare;
    const work = scheduler.run(namespace, bytes, async () => {
      const stale = catchUp(ms * waitingShare);
      if (stale) await scheduler.after(namespace, stale);
      if (controller.signal.aborted) throw new DeadlineMissed("it waited too long behind others in its namespace");
      return webhook.answer(review, controller.signal, waitUntil);
    });
    return enforceDeadline({ ms, graceMs }, controller, work);
  }

  return async (httpRequest, response) => {
    const start = performance.now();
    const { json, bytes } = await readBody(httpRequest);
    const request = admissionRequestOf(json);
    const review = reviewRequestOf(request);
    const ms = Math.max(0, Math.round(timeAllowed(httpRequest.url) - (performance.now() - start)));
    const answer: FinalAnswer =
      review && !isUnrelated(review.change)
        ? await answerInTime(review, bytes, ms, response).catch((error: unknown) => failureAnswer(error, request))
        : skipped;

    if (answer.outcome === "failed" && !webhook.failsOpen) {
      // An HTTP error, so that the failure policy of the calling webhook configuration decides.
      const status = answer.error instanceof DeadlineMissed ? 504 : 500;
      sendJson(response, status, failureStatus(status, failureMessage(answer.error, request.uid)));
    } else {
      sendJson(response, 200, {
        apiVersion: "admission.k8s.io/v1",
        kind: "AdmissionReview",
        response: { uid: request.uid, ...answer.response, auditAnnotations: auditAnnotationsOf(answer) },
      });
    }

    const elapsed = performance.now() - start;
    const kind = review ? subjectOf(review.change).kind : "other";
    metrics.reviewed({ webhook: webhook.name, kind, operation: request.operation }, answer, elapsed / 1000);
    const line = { webhook: webhook.name, ...logLine(request, review, answer), ms: Math.round(elapsed * 100) / 100 };
    log[logLevels[answer.outcome] ?? "info"](line, "review");
  };
}
