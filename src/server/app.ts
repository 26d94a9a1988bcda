import { finished } from "node:stream";
import express, {
  type ErrorRequestHandler,
  type Express,
  type Request,
  type RequestHandler,
  type Response,
} from "express";
import type { Logger } from "pino";
import type { Registry } from "prom-client";
import type { Change } from "../kube/object.js";
import { bodyReader } from "./body.js";
import { catchUp } from "./catch-up.js";
import { requireClientCertificate, requirePathToken } from "./clients.js";
import { failureStatus, HttpError } from "./errors.js";
import { admissionHandler, sendJson } from "./handler.js";
import { defaultLimits, type Limits } from "./limits.js";
import { reviewMetrics, type ReviewMetrics } from "./metrics.js";
import { mutator, type AnswerReview, type Mutate } from "./mutator.js";
import type { PathTokens } from "./path-tokens.js";
import { Readings } from "./readings.js";
import { Scheduler } from "./scheduler.js";
import { validator, type Validate } from "./validator.js";

export interface AppOptions {
  readonly validate: Validate;
  readonly mutate: Mutate;
  readonly answerReview?: AnswerReview;
  /** Told of each admitted change that is not a dry run. */
  readonly admitted: (change: Change) => void;
  /** Why reviews should go to another replica, if they should. */
  readonly notReady: () => string | undefined;
  /** Whether the stored objects may be out of date. */
  readonly isStale?: () => boolean;
  /** A warning for every verdict, about patchwarden itself. */
  readonly notice?: () => string | undefined;
  /** Whether the twin is translating. */
  readonly twinReady?: () => boolean;
  /** Whether the twin's container should be restarted. */
  readonly twinStuck?: () => boolean;
  readonly log: Logger;
  readonly registry: Registry;
  readonly warnOnly?: boolean;
  /** Demands a verified client certificate for reviews, with one of these common names unless the list is empty. */
  readonly clientNames?: readonly string[];
  /** Demands a token in the path of each review. */
  readonly tokens?: Pick<PathTokens, "accepts">;
  /** A change that has nothing to do with any gateway is admitted at once. */
  readonly isUnrelated?: (change: Change) => boolean;
  readonly limits?: Limits;
  /** For a caller with other work that should take turns with reviews. */
  readonly scheduler?: Scheduler;
}

/** Answers at once, but ends only when the caller stops sending: a close before that is a reset, which loses the answer. */
function refuse(request: Request, response: Response, { status, message }: HttpError): void {
  const body = Buffer.from(JSON.stringify(failureStatus(status, message)));
  response.writeHead(status, { "content-type": "application/json", "content-length": body.length }).write(body);
  finished(request.resume(), () => response.end());
}

const errorHandler =
  (log: Logger, metrics: ReviewMetrics): ErrorRequestHandler =>
  (error: unknown, request, response, _next) => {
    if (!(error instanceof HttpError)) {
      log.error({ err: error }, "request failed");
      if (!response.headersSent) sendJson(response, 500, failureStatus(500, "internal error"));
      return;
    }
    metrics.refused(error.status);
    log.warn({ status: error.status, reason: error.message, from: request.socket.remoteAddress }, "request refused");
    // The API server retries a 429 only when it is told when.
    if (error.status === 429) response.setHeader("retry-after", "1");
    refuse(request, response, error);
  };

const probe =
  (problem?: (request: Request) => string | undefined): RequestHandler =>
  (request, response) => {
    const reason = problem?.(request);
    response.status(reason ? 503 : 200).type("text");
    response.send(`${reason ?? "ok"}\n`);
  };

export function createApp(options: AppOptions): Express {
  const { validate, mutate, admitted, log, registry, clientNames, warnOnly = false, limits = defaultLimits } = options;
  const { scheduler = new Scheduler(limits), isStale = () => false, notice = () => undefined } = options;
  const { tokens, isUnrelated = () => false } = options;
  const metrics = reviewMetrics(registry);
  const readings = new Readings(registry);
  readings.gauge("reviews_pending", "Reviews that are waiting or running.", () => scheduler.pending);
  readings.gauge("ready", "1 while this replica takes reviews.", () => options.notReady() === undefined);
  const context = { readBody: bodyReader(limits), isUnrelated, scheduler, catchUp: catchUp(isStale), metrics, log };
  const guards = clientNames ? [requireClientCertificate(clientNames)] : [];

  const app = express().disable("x-powered-by").disable("etag");
  const webhooks = [
    validator({ validate, admitted, notice, warnOnly, maxDepth: limits.depth }),
    mutator(mutate, limits.depth, options.answerReview),
  ];
  for (const webhook of webhooks) {
    app
      .route(tokens ? `/${webhook.name}{/:token}` : `/${webhook.name}`)
      .post(...guards, ...(tokens ? [requirePathToken(webhook.name, tokens)] : []), admissionHandler(webhook, context))
      .all((_request, response) => {
        response.setHeader("allow", "POST");
        throw new HttpError(405, "an AdmissionReview must be sent by POST");
      });
  }
  // The API server calls a webhook here until a replica has given it a path, which this refusal has it do at once.
  if (tokens) app.post("/", requirePathToken("validate", tokens));
  app.get("/healthz", probe());
  const lacksTwin = ({ query }: Request) => ("twin" in query && !options.twinReady?.() ? "no twin" : undefined);
  app.get(
    "/readyz",
    probe((request) => options.notReady() ?? lacksTwin(request)),
  );
  const twinProblem = () => (options.twinStuck?.() ? "the twin is stuck" : undefined);
  app.get("/twinz", probe(twinProblem));
  app.get("/metrics", async (_request, response) => {
    const text = await registry.metrics();
    response.setHeader("content-type", registry.contentType).end(text);
  });
  app.use(() => {
    throw new HttpError(
      404,
      "the routes are POST /validate and /mutate, and GET /healthz, /readyz, /twinz and /metrics",
    );
  });
  return app.use(errorHandler(log, metrics));
}
