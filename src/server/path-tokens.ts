import { createHash, randomBytes } from "node:crypto";
import type { Logger } from "pino";
import type { KubeApi, Resource } from "../adapters/cluster/api.js";
import { hasStatus } from "../adapters/cluster/errors.js";
import { sleep, within } from "../lib/deadline.js";
import { messageOf } from "../lib/errors.js";
import { objectAt, objectsAt, stringAt, type JsonObject } from "../lib/json.js";
import type { Webhook } from "./answer.js";
import { webhookConfigurations } from "./registrations.js";

/** All in milliseconds. */
export interface TokenTiming {
  /** The API server shows a webhook's URL to the client whose request it could not deliver, so a token must not last. */
  readonly lifetime: number;
  /** How long a token that was replaced is still taken, while the API servers learn of the next. */
  readonly grace: number;
  readonly poll: number;
  /** The least time between reads, however many callers come with a token that is not known. */
  readonly gap: number;
}

const defaultTiming: TokenTiming = { lifetime: 300_000, grace: 60_000, poll: 5000, gap: 250 };

/** How long a caller with an unknown token waits for the configurations to be read. */
const lookupTimeoutMs = 3000;

export interface TokenOptions {
  readonly api: Pick<KubeApi, "get" | "update">;
  /** The name of both webhook configurations. */
  readonly configuration: string;
  readonly log: Pick<Logger, "warn">;
  readonly timing?: TokenTiming;
}

type Route = Webhook["name"];

/** Paths are compared by their hashes, so that the time of a lookup says nothing about a token. */
const digest = (path: string): string => createHash("sha256").update(path).digest("base64");

const pathOf = (hook: JsonObject): string => stringAt(hook, "clientConfig", "service", "path") ?? "";

/** A token starts with the time of its making, so that the replicas agree on when it is due. */
const newPath = (route: Route): string => `/${route}/${Date.now()}-${randomBytes(16).toString("hex")}`;

const ageOf = (path: string): number => Math.abs(Date.now() - Number(/^\/\w+\/(\d+)-[\da-f]{32}$/.exec(path)?.[1]));

function withPath(hook: JsonObject, path: string): JsonObject {
  const service = objectAt(hook, "clientConfig", "service");
  return service
    ? { ...hook, clientConfig: { ...objectAt(hook, "clientConfig"), service: { ...service, path } } }
    : hook;
}

/**
 * Tells the API server from other callers, though it presents no credentials: the replicas write a random token into the
 * path of each webhook, where only those who may read webhook configurations find it. It is kept nowhere else, and
 * manifests leave the path out, so it works however the chart is rendered and whoever issues the certificates.
 */
export class PathTokens {
  /** Whether both configurations existed when they were last read. */
  registered = true;

  readonly #timing: TokenTiming;
  /** For each route, when each path stops being taken. */
  readonly #accepted = { validate: new Map<string, number>(), mutate: new Map<string, number>() };
  readonly #stop = new AbortController();
  readonly #polling: Promise<void>;
  #lastRefresh: Promise<unknown> = Promise.resolve();
  #nextRefresh: Promise<void> | undefined;
  #lastFailure = "";

  constructor(private readonly options: TokenOptions) {
    this.#timing = options.timing ?? defaultTiming;
    this.#polling = this.#poll();
  }

  /** A token that is not known may be one that another replica has just written. */
  async accepts(route: Route, token: string): Promise<boolean> {
    const isKnown = (): boolean => (this.#accepted[route].get(digest(`/${route}/${token}`)) ?? 0) > performance.now();
    if (!isKnown()) await within(this.refresh(), new AbortController().signal, lookupTimeoutMs);
    return isKnown();
  }

  /** Reads the configurations after the call, and gives them a new token if they need one. Never rejects. */
  refresh(): Promise<void> {
    if (this.#nextRefresh) return this.#nextRefresh;
    const refresh = this.#lastRefresh.then(() => {
      this.#nextRefresh = undefined;
      return this.#reconcileAll();
    });
    this.#lastRefresh = refresh.then(() => sleep(this.#timing.gap, this.#stop.signal));
    return (this.#nextRefresh = refresh);
  }

  close(): Promise<void> {
    this.#stop.abort();
    return this.#polling;
  }

  async #poll(): Promise<void> {
    const { signal } = this.#stop;
    while (!signal.aborted) {
      await within(this.refresh(), signal);
      await sleep(this.#timing.poll, signal);
    }
  }

  async #reconcileAll(): Promise<void> {
    try {
      const { validate, mutate } = webhookConfigurations;
      const found = await Promise.all([this.#reconcile("validate", validate), this.#reconcile("mutate", mutate)]);
      this.registered = found.every(Boolean);
      this.#report(this.registered ? "" : "a configuration is missing, so changes go unreviewed");
    } catch (error) {
      this.#report(messageOf(error));
    }
  }

  /** False if there is no such configuration. */
  async #reconcile(route: Route, resource: Resource): Promise<boolean> {
    const { api, configuration: name } = this.options;
    const configuration = await api.get(resource, undefined, name);
    const webhooks = objectsAt(configuration, "webhooks");
    const paths = webhooks.filter((hook) => objectAt(hook, "clientConfig", "service")).map(pathOf);
    this.#accept(route, paths);
    if (!configuration) return false;
    if (paths.every((path) => ageOf(path) < this.#timing.lifetime)) return true;
    const path = newPath(route);
    try {
      await api.update(resource, { ...configuration, webhooks: webhooks.map((hook) => withPath(hook, path)) });
    } catch (error) {
      if (hasStatus(error, 409)) return this.#reconcile(route, resource);
      throw error;
    }
    this.#accept(route, [path]);
    return true;
  }

  /** The present paths have no end, so that they outlast a time in which the API server cannot be read. */
  #accept(route: Route, present: readonly string[]): void {
    const [accepted, now] = [this.#accepted[route], performance.now()];
    for (const [path, until] of accepted) {
      if (until <= now) accepted.delete(path);
      else accepted.set(path, Math.min(until, now + this.#timing.grace));
    }
    for (const path of present) accepted.set(digest(path), Infinity);
  }

  #report(reason: string): void {
    const { log, configuration } = this.options;
    if (reason && reason !== this.#lastFailure) log.warn({ configuration, reason }, "cannot register the webhooks");
    this.#lastFailure = reason;
  }
}
