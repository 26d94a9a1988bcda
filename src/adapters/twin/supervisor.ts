import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Controller } from "../../kube/controller.js";
import { messageOf } from "../../lib/errors.js";
import { readVersion } from "./admin.js";
import { Rounds } from "./barrier/rounds.js";
import { Connection } from "./connection.js";
import type { TwinOptions } from "./options.js";
import type { Host } from "./process/host.js";

/** The twin is not running, so nothing was shown to it. */
export class TwinDown extends Error {}

export interface Session {
  readonly connection: Connection;
  readonly rounds: Rounds;
}

const adminRetryMs = 50;
const startupMs = 60_000;
/** A restart takes a second or two. Past this, nobody waits for it any more and the kubelet is asked to help. */
const stuckAfterMs = 10_000;
const longestBackoffMs = 10_000;

/** Keeps a twin running: whenever a connection ends, it opens the next. */
export class Supervisor {
  restarts = 0;
  /** Of the twin that runs, or ran last. */
  version: string | undefined;
  /** Changes whenever the twin may have become another program, as a sidecar does with its image. */
  build = "";
  readonly #events = new EventEmitter();
  readonly #closing = new AbortController();
  readonly #running: Promise<void>;
  #connection: Connection | undefined;
  #session: Session | undefined;
  #downSince = performance.now();
  #problem = "it has not started yet";

  constructor(
    private readonly host: Host,
    private controller: Controller,
    private readonly options: TwinOptions,
  ) {
    this.#running = this.#supervise();
  }

  get ready(): boolean {
    return this.#session !== undefined;
  }

  get stuck(): boolean {
    return !this.ready && performance.now() - this.#downSince > stuckAfterMs;
  }

  /** Rejects if the first start fails. */
  async started(): Promise<void> {
    await once(this.#events, "change");
    if (!this.ready) throw new TwinDown(`Envoy Gateway could not start: ${this.#problem}`);
  }

  /** Waits out a restart. */
  async session(): Promise<Session> {
    while (!this.#session) {
      if (this.stuck || this.#closing.signal.aborted) throw new TwinDown(`the twin is down: ${this.#problem}`);
      await once(this.#events, "change", { signal: AbortSignal.timeout(500) }).catch(() => undefined);
    }
    return this.#session;
  }

  reconfigure(controller: Controller): void {
    this.controller = controller;
    this.#connection?.end("the controller's settings changed");
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#connection?.end("it was closed");
    await this.#running;
    await this.host.close();
  }

  async #supervise(): Promise<void> {
    const { signal } = this.#closing;
    for (let failures = 0; !signal.aborted; this.restarts++) {
      const connection = new Connection(this.host, this.controller, this.options.callExtensionServers ?? false);
      this.#connection = connection;
      connection.signal.addEventListener("abort", () => this.#lost(messageOf(connection.signal.reason)));
      failures = (await this.#start(connection)) ? 0 : failures + 1;
      if (!connection.signal.aborted) await once(connection.signal, "abort");
      await connection.close();
      const backoff = Math.min(250 * (2 ** failures - 1), longestBackoffMs);
      await sleep(backoff, undefined, { signal }).catch(() => undefined);
    }
  }

  async #start(connection: Connection): Promise<boolean> {
    const timer = setTimeout(() => connection.end(`it did not answer within ${startupMs / 1000} s`), startupMs);
    try {
      const rounds = new Rounds(connection);
      const [opening, warming] = [connection.open(), rounds.warmUp()];
      await Promise.allSettled([opening.catch((error) => connection.end(messageOf(error))), warming]);
      const version = await this.#introduce(connection);
      if (connection.signal.aborted) return false;
      this.version = rounds.version = version;
      this.build = version ?? connection.name;
      this.#session = { connection, rounds };
      this.options.log.info({ version }, "the twin is ready");
      this.#events.emit("change");
      return true;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Reads the twin's version and its counts so far. Its admin and metrics servers are the last to start. */
  async #introduce(connection: Connection): Promise<string | undefined> {
    while (!connection.signal.aborted) {
      try {
        await connection.newFailures();
        return (await readVersion(this.host, connection.signal)) ?? (await this.host.version?.());
      } catch {
        await sleep(adminRetryMs);
      }
    }
    return undefined;
  }

  #lost(reason: string): void {
    if (this.#session) this.#downSince = performance.now();
    this.#session = undefined;
    this.#problem = reason;
    if (!this.#closing.signal.aborted) this.options.log.warn({ reason }, "the twin is down");
    this.#events.emit("change");
  }
}
