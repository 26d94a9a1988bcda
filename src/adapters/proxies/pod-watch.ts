import type { Logger } from "pino";
import type { KubeObject, Labels } from "../../kube/object.js";
import { MemoryStore } from "../../kube/store.js";
import { objectsAt, stringAt } from "../../lib/json.js";
import { pods, type KubeApi } from "../cluster/api.js";
import { defaultTiming, Informer } from "../cluster/informer.js";

/** Gives the proxy pods of a namespace that have these labels. */
export type PodFinder = (namespace: string, labels: Labels) => Promise<readonly KubeObject[]>;

/** As internal/infrastructure/kubernetes/proxy labels them. */
const proxyLabels = { "app.kubernetes.io/component": "proxy", "app.kubernetes.io/managed-by": "envoy-gateway" };

const selectorOf = (labels: Labels): string =>
  Object.entries({ ...proxyLabels, ...labels })
    .map((label) => label.join("="))
    .join();

export const listedPods =
  (api: KubeApi): PodFinder =>
  (namespace, labels) =>
    api.list(pods, { namespace, labelSelector: selectorOf(labels) });

function slim(pod: KubeObject): KubeObject {
  const { name, namespace = "", labels = {}, deletionTimestamp } = pod.metadata;
  const containers = objectsAt(pod, "spec", "containers").map(({ name = "", image = "", args = [] }) => ({
    name,
    image,
    args,
  }));
  return {
    apiVersion: pod.apiVersion,
    kind: pod.kind,
    metadata: { name, namespace, labels, ...(deletionTimestamp !== undefined && { deletionTimestamp }) },
    spec: { containers },
    status: { phase: stringAt(pod, "status", "phase") ?? "" },
  };
}

/** A namespace that nobody has asked about for this long is no longer watched. */
const idleMs = 900_000;

interface Watched {
  readonly store: MemoryStore;
  readonly informer: Informer;
  readonly listed: Promise<void>;
  readonly idle: NodeJS.Timeout;
  readonly stop: () => void;
}

/** For a server: one watch for each namespace that is asked about, until `signal` fires. */
export function watchedPods(api: KubeApi, log: Logger, signal: AbortSignal): PodFinder {
  const watches = new Map<string, Watched>();
  signal.addEventListener("abort", () => watches.forEach(({ stop }) => stop()));

  function start(namespace: string): Watched {
    const [store, end] = [new MemoryStore(), new AbortController()];
    const subject = { ...pods, slim, selection: { namespace, labelSelector: selectorOf({}) } };
    const informer = new Informer(subject, store, { api, log, timing: defaultTiming, signal: end.signal });
    const stop = (): void => {
      clearTimeout(watched.idle);
      end.abort();
      watches.delete(namespace);
    };
    const watched = { store, informer, stop, listed: informer.list(), idle: setTimeout(stop, idleMs).unref() };
    watched.listed.then(() => informer.follow(), stop);
    watches.set(namespace, watched);
    return watched;
  }

  return async (namespace, labels) => {
    signal.throwIfAborted();
    const { store, informer, listed, idle } = watches.get(namespace) ?? start(namespace);
    idle.refresh();
    await listed;
    if (informer.outage) return listedPods(api)(namespace, labels);
    const wanted = Object.entries(labels);
    return store
      .list(pods.kind)
      .filter(({ metadata }) => wanted.every(([key, value]) => metadata.labels?.[key] === value));
  };
}
