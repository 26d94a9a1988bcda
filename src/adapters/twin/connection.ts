import { randomBytes } from "node:crypto";
import { once, setMaxListeners } from "node:events";
import { createServer } from "node:http";
import type { Controller } from "../../kube/controller.js";
import { withTimeout } from "../../lib/deadline.js";
import { facadeUrl, ports } from "./addresses.js";
import { readFailureCounts, readVersion, type FailureCounts } from "./admin.js";
import { Statuses } from "./barrier/statuses.js";
import { newIdentity } from "./identity.js";
import { DiscoveryClient } from "./discovery/client.js";
import { relayExtensionServer } from "./extension-relay.js";
import { Facade } from "./facade.js";
import { servedKinds } from "./kinds.js";
import { grpcTarget, settingsFile, type Files, type Host } from "./process/host.js";
import { awaitLogged, decodeErrorIn, type LogReader } from "./process/log.js";
import { twinSettings } from "./settings.js";

/** client-go waits up to 1.6 s before it lists again. */
const relistMs = 2500;

/**
 * One life of one Envoy Gateway, with all that we serve to it. Nothing is repaired: at the first doubt the connection
 * ends, and the next has a name of its own, so that no cache or snapshot of this one can pass for its own.
 */
export class Connection {
  readonly name = `patchwarden-${randomBytes(8).toString("hex")}`;
  readonly facade: Facade;
  readonly client: DiscoveryClient;
  readonly statuses = new Statuses(this.name);
  /** Once the connection has ended: why the twin could not decode an object, if that is what ended it. */
  decodeError: Promise<string | undefined> = Promise.resolve(undefined);
  #failureCounts: FailureCounts = { panics: 0, failures: 0 };
  #hookFailure: string | undefined;
  readonly #identity = newIdentity();
  readonly #life = new AbortController();
  readonly #exit = new AbortController();
  readonly #closers: (() => unknown)[] = [];

  constructor(
    readonly host: Host,
    readonly controller: Controller,
    private readonly callExtensionServers: boolean,
  ) {
    // Each fetch of a round listens.
    setMaxListeners(0, this.signal);
    this.facade = new Facade(servedKinds(controller), `/${this.name}`, {
      onWatchLost: () => this.#watchLost(),
      onStatus: (object) => this.statuses.record(object),
    });
    this.client = new DiscoveryClient(grpcTarget(host.endpoint(ports.xds)), this.#identity);
    this.#closers.push(() => this.client.close());
  }

  /** Fires when the connection ends, with an Error as the reason. */
  get signal(): AbortSignal {
    return this.#life.signal;
  }

  end(reason: string): void {
    this.#life.abort(new Error(reason));
  }

  /** Why a call to an extension server failed, if one has since this was last asked. */
  takeHookFailure(): string | undefined {
    const failure = this.#hookFailure;
    this.#hookFailure = undefined;
    return failure;
  }

  async open(): Promise<void> {
    const server = createServer({ noDelay: true }, this.facade.handle);
    await once(server.listen(this.host.endpoint(ports.facade)), "listening");
    this.#closers.push(() => new Promise((resolve) => server.close(resolve).closeAllConnections()));

    const called = this.callExtensionServers ? this.controller.extensionServers : [];
    for (const [index, settings] of called.entries()) {
      const listen = grpcTarget(this.host.endpoint(ports.firstExtension + index));
      const onFailure = (reason: string): void => void (this.#hookFailure = reason);
      this.#closers.push(await relayExtensionServer(settings, { listen, privateName: this.name, onFailure }));
    }

    const stop = await this.host.launch({
      files: this.#files(),
      controllerNamespace: this.controller.namespace,
      served: [ports.facade, ...called.map((_, index) => ports.firstExtension + index)],
      onExit: (reason) => {
        this.#exit.abort();
        this.end(reason);
      },
    });
    this.#closers.push(stop);
  }

  /** Whether a panic has dropped a translation since `newFailures` was last called. */
  async hasPanicked(): Promise<boolean> {
    return (await readFailureCounts(this.host, this.signal)).panics > this.#failureCounts.panics;
  }

  /** What the twin has counted since this was last called. A sidecar's counts go on from one connection to the next. */
  async newFailures(): Promise<FailureCounts> {
    const [before, now] = [this.#failureCounts, await readFailureCounts(this.host, this.signal)];
    this.#failureCounts = now;
    return { panics: now.panics - before.panics, failures: now.failures - before.failures };
  }

  async close(): Promise<void> {
    this.end("it was closed");
    await this.decodeError;
    for (const close of this.#closers.splice(0).reverse()) await close();
  }

  /**
   * The twin logs why only when it lists the kind again, so it is left running until then. One that has exited is not
   * waited for: a sidecar must have its next files before the kubelet restarts it, since a change during its start ends it.
   */
  #watchLost(): void {
    if (this.signal.aborted) return;
    const since = new Date();
    const { readLog } = this.host;
    const whileAlive: LogReader | undefined =
      readLog && ((from, signal) => readVersion(this.host, signal).then(() => readLog(from, signal)));
    this.decodeError = withTimeout(relistMs, this.#exit.signal, (signal) =>
      awaitLogged(whileAlive, decodeErrorIn, since, signal),
    );
    this.end("it dropped its connection");
  }

  #files(): Files {
    const { certificate, key } = this.#identity;
    const kubeconfig = {
      apiVersion: "v1",
      kind: "Config",
      "current-context": "twin",
      contexts: [{ name: "twin", context: { cluster: "twin" } }],
      clusters: [{ name: "twin", cluster: { server: facadeUrl(`/${this.name}`) } }],
    };
    const settings = twinSettings(this.controller, this.callExtensionServers);
    return {
      "ca.crt": certificate,
      "tls.crt": certificate,
      "tls.key": key,
      kubeconfig: JSON.stringify(kubeconfig),
      // The name makes the file differ from the last, which is what has a sidecar start anew.
      [settingsFile]: `# ${this.name}\n${JSON.stringify(settings)}\n`,
    };
  }
}
