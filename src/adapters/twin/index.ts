import type { Controller } from "../../kube/controller.js";
import { equal } from "../../lib/json.js";
import type { BaseSource } from "../../review/ports.js";
import { isContainerConfinement } from "../confinement.js";
import { Bases } from "./bases.js";
import { BaseCache, type Setup } from "./cache.js";
import type { TwinOptions } from "./options.js";
import { childHost } from "./process/child.js";
import { containerHost } from "./process/container.js";
import { sidecarHost } from "./process/sidecar.js";
import { Supervisor } from "./supervisor.js";
import { Translator } from "./translator.js";
import { withAssumedClasses } from "./view/assumed-classes.js";

export type { TwinOptions } from "./options.js";

export interface TwinHealth {
  readonly ready: boolean;
  /** It has been down for longer than a restart takes. A sidecar's liveness probe fails on this. */
  readonly stuck: boolean;
  /** Of the Envoy Gateway that runs as the twin, such as `v1.9.0`. Absent while it is down, or if it does not say. */
  readonly version?: string;
  readonly restarts: number;
  readonly rounds: number;
  readonly failedRounds: number;
  readonly sharedRounds: number;
  /** Reviews that wait for their turn. */
  readonly queued: number;
  /** Gateways whose cached base is behind the stored objects. */
  readonly staleBases: number;
  readonly lastTranslationSeconds: number;
}

export interface Twin extends BaseSource {
  health(): TwinHealth;
  close(): Promise<void>;
}

/** Changes come in bursts, and one refresh can cover a burst. */
const refreshDelayMs = 20;
/** For what no change announces: a refresh to try again, a new gateway to warm, new settings. */
const tickMs = 1000;
const largestGroup = 256;

const sameSettings = (a: Controller, b: Controller): boolean =>
  a.namespace === b.namespace && equal(a.config, b.config);

/** With a binary, resolves once it answers and rejects if it cannot start. A sidecar is not waited for. */
export async function startTwin(options: TwinOptions): Promise<Twin> {
  const { run, objects } = options;
  const host =
    "binary" in run
      ? await (isContainerConfinement() ? containerHost : childHost)(run.binary, options.log)
      : sidecarHost(run.sidecarDir, run.readLog);
  const store = options.assumeClasses ? withAssumedClasses(objects, options.controller) : objects;
  const controller = options.controller();
  const supervisor = new Supervisor(host, controller, options);
  if ("binary" in run) {
    await supervisor.started().catch(async (error: unknown) => {
      await supervisor.close();
      throw error;
    });
  }

  const translator = new Translator(supervisor, options);
  const setupNow = (): Setup => {
    const { version, schema, crds } = options.release();
    return {
      controller: options.controller(),
      schema,
      crds,
      version: supervisor.version ?? version,
      build: supervisor.build,
    };
  };
  let cache = new BaseCache(store, { ...setupNow(), controller }, translator.translate);
  // While a sidecar restarts from another image, the bases of the last one still serve.
  const currentCache = (): BaseCache => {
    const [was, now] = [cache.setup, setupNow()];
    if (!sameSettings(was.controller, now.controller)) supervisor.reconfigure(now.controller);
    else if (was.schema === now.schema && was.crds === now.crds && was.build === now.build) return cache;
    return (cache = new BaseCache(store, now, translator.translate));
  };
  // What a hook does with one route may depend on any other.
  const groupLimit = options.callExtensionServers ? 1 : largestGroup;
  const bases = new Bases({ store, cache: currentCache, warm: options.warm, groupLimit });

  const wake = (): void => bases.dispatcher.wake();
  const tick = setInterval(wake, tickMs).unref();
  const soon = setTimeout(wake, refreshDelayMs).unref();
  const unsubscribe = objects.subscribe((change) => {
    if (cache.notice(change)) soon.refresh();
  });

  return {
    current: (gateway, signal) => bases.current(gateway, signal),
    whatIf: (changes, gateways, signal) => bases.whatIf(changes, gateways, signal),
    health: () => ({
      ready: supervisor.ready,
      stuck: supervisor.stuck,
      version: supervisor.ready ? supervisor.version : undefined,
      restarts: supervisor.restarts,
      rounds: translator.rounds,
      failedRounds: translator.failedRounds,
      sharedRounds: bases.dispatcher.sharedRounds,
      queued: bases.dispatcher.queued,
      staleBases: cache.lagging,
      lastTranslationSeconds: translator.lastTranslationMs / 1000,
    }),
    close() {
      unsubscribe();
      clearInterval(tick);
      clearTimeout(soon);
      return supervisor.close();
    },
  };
}
