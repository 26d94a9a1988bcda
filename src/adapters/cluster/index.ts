import { setMaxListeners } from "node:events";
import type { KubeConfig } from "@kubernetes/client-node";
import type { Logger } from "pino";
import { controllerOf, type Controller } from "../../kube/controller.js";
import { knownKinds } from "../../kube/kinds.js";
import { nameOf, type KubeObject } from "../../kube/object.js";
import { MemoryStore } from "../../kube/store.js";
import { within } from "../../lib/deadline.js";
import { messageOf } from "../../lib/errors.js";
import type { JsonObject } from "../../lib/json.js";
import { KubeApi } from "./api.js";
import { ConfigMapLoader } from "./config-maps.js";
import { deploymentIn, imageOf, readController, rolledOut, settingsIn } from "./controller.js";
import { ClusterError, hasStatus, MissingRights } from "./errors.js";
import { defaultTiming, Informer, type Timing } from "./informer.js";
import { loadKubeConfig } from "./kubeconfig.js";
import { Scope, type ScopedStore } from "./scope.js";
import { slim } from "./slim.js";

export interface ClusterOptions {
  readonly log: Logger;
  /** A file. By default, what kubectl would use, or else the pod's service account. */
  readonly kubeconfig?: string;
  readonly context?: string;
  /** In place of those two, for a caller that has already connected. */
  readonly api?: KubeApi;
  readonly controllerNamespace?: string;
  /** An `EnvoyGateway` document to use in place of the controller's ConfigMap. */
  readonly controllerConfig?: JsonObject;
  readonly timing?: Timing;
}

export interface Staleness {
  /** The controller's settings and version count as the kind `EnvoyGateway`. */
  readonly kinds: readonly string[];
  /** Fit to show to the author of a change. */
  readonly reason: string;
}

export interface Cluster {
  readonly kubeConfig: KubeConfig;
  readonly api: KubeApi;
  /** The objects of `knownKinds` that Envoy Gateway watches, cut down as slim.ts says. */
  readonly objects: ScopedStore;
  /** The same object until the controller's settings or version change. */
  controller(): Controller;
  /** Calls `listener` after each such change, until the returned function is called. */
  onControllerChange(listener: (controller: Controller) => void): () => void;
  controllerImage(): string | undefined;
  /** Which kinds may be out of date, and why. */
  staleness(): Staleness | undefined;
  /**
   * True once `objects` holds, for these kinds, all that was stored before the call, however late the watches are.
   * False if that is not sure by the time the signal fires. Never rejects.
   */
  catchUp(kinds: readonly string[], signal: AbortSignal): Promise<boolean>;
  /** Whether a stored object, or one that was just reviewed, refers to this ConfigMap. `objects` has no others. */
  isReferenced(configMap: KubeObject): boolean;
  /** Brings these ConfigMaps into `objects` for a minute. Absent if there is nothing to wait for; false if it failed. */
  loadConfigMaps(names: readonly string[]): Promise<boolean> | undefined;
  /** Since the API server last confirmed the least recently confirmed kind. It reaches 30 in a quiet cluster. */
  ageSeconds(): number;
  close(): Promise<void>;
}

/** Resolves once every kind is listed. Rejects with a `ClusterError` if there is no cluster, or no right to read it. */
export async function openCluster(options: ClusterOptions): Promise<Cluster> {
  const { log, timing = defaultTiming, controllerNamespace: namespace = controllerOf().namespace } = options;
  const api = options.api ?? new KubeApi(loadKubeConfig(options.kubeconfig, options.context));
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  const context = { api, log, timing, signal: stop.signal };

  const [all, own] = [new MemoryStore(), new MemoryStore()];
  const configMaps = new ConfigMapLoader(all, context);
  const listed = knownKinds.filter(({ kind }) => kind !== "ConfigMap");
  const informers = [configMaps.informer, ...listed.map((kind) => new Informer({ ...kind, slim }, all, context))];
  informers.push(new Informer(settingsIn(namespace), own, context));
  // Reviews can do without the controller's version, so the right to read Deployments is not required.
  const version = new Informer(deploymentIn(namespace), own, context);
  const forbidden = await listAll([...informers, version], api);
  if (!forbidden.delete(version)) informers.push(version);
  if (forbidden.size > 0) throw missingRights([...forbidden], api);
  await configMaps.start().catch((cause: unknown) => {
    throw unreadable(api, cause);
  });

  const sources = { objects: own, namespace, config: options.controllerConfig, log };
  let deployment = rolledOut(own);
  let controller = readController(sources, deployment);
  const scope = new Scope(all, controller);
  const listeners = new Set([(changed: Controller) => scope.follow(changed)]);
  own.subscribe(() => {
    const previous = controller;
    deployment = rolledOut(own, deployment);
    controller = readController(sources, deployment, previous);
    if (controller !== previous) for (const listener of listeners) listener(controller);
  });

  const following = Promise.all(informers.map((informer) => informer.follow()));
  return {
    kubeConfig: api.kubeConfig,
    api,
    objects: scope,
    controller: () => controller,
    controllerImage: () => imageOf(deployment),
    onControllerChange(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    staleness: () => stalenessOf(informers, timing),
    async catchUp(kinds, signal) {
      const wanted = informers.filter((informer) => kinds.includes(kindOf(informer)));
      const caughtUp = Promise.all(wanted.map(({ reader }) => reader.catchUp())).then(
        // What has just arrived may refer to more ConfigMaps.
        () => configMaps.load([]) ?? true,
        (error: unknown) => {
          log.debug({ reason: messageOf(error) }, "cannot catch up");
          return false;
        },
      );
      return (await within(caughtUp, signal)) ?? false;
    },
    isReferenced: (configMap) => configMaps.isReferenced(nameOf(configMap)),
    loadConfigMaps: (names) => configMaps.load(names),
    ageSeconds: () => (Date.now() - Math.min(...informers.map(({ confirmedAt }) => confirmedAt))) / 1000,
    async close() {
      stop.abort();
      api.cancel();
      await following;
    },
  };
}

function unreadable(api: KubeApi, cause: unknown): ClusterError {
  api.cancel();
  return new ClusterError(`cannot read the cluster at ${api.server}: ${messageOf(cause)}`, { cause });
}

/** Lists every kind for the first time, and gives the informers that were forbidden to. */
async function listAll(informers: readonly Informer[], api: KubeApi): Promise<Set<Informer>> {
  const forbidden = new Set<Informer>();
  const list = (informer: Informer): Promise<void> =>
    informer.list().catch((cause: unknown) => {
      if (hasStatus(cause, 403)) return void forbidden.add(informer);
      throw unreadable(api, cause);
    });
  await Promise.all(informers.map(list));
  return forbidden;
}

function missingRights(forbidden: readonly Informer[], { server }: KubeApi): MissingRights {
  const plurals = [...new Set(forbidden.map(({ subject }) => subject.plural))].sort();
  return new MissingRights(
    `this account may not list ${plurals.join(", ")} in all namespaces of the cluster at ${server}. ` +
      "Grant it list and watch on them, as patchwarden's ClusterRole does",
  );
}

/** Only the controller's own objects are read with a selection. */
const kindOf = ({ subject }: Informer): string => (subject.selection ? "EnvoyGateway" : subject.kind);

/** An outage counts once it has outlasted the first few tries, so that a routine reconnection raises no alarm. */
function stalenessOf(informers: readonly Informer[], { retry }: Timing): Staleness | undefined {
  const lasted = ({ outage }: Informer): number => (outage ? Date.now() - outage.since : 0);
  const lost = informers.filter((informer) => lasted(informer) > 20 * retry[0]);
  if (lost.length === 0) return undefined;
  const kinds = [...new Set(lost.map(kindOf))];
  const named = kinds.length > 3 ? `${kinds.length} kinds` : kinds.join(", ");
  const seconds = Math.ceil(Math.max(...lost.map(lasted)) / 1000);
  return { kinds, reason: `the API server has not reported changes to ${named} for ${seconds} s` };
}
