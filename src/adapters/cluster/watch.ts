import { Watch, type KubeConfig } from "@kubernetes/client-node";
import type { KubeObject } from "../../kube/object.js";
import { numberAt, stringAt } from "../../lib/json.js";
import { ApiError } from "./errors.js";

export interface WatchRequest {
  readonly path: string;
  readonly query: Readonly<Record<string, string | undefined>>;
  /** How long the server is asked to keep the watch open. */
  readonly seconds: number;
  readonly signal: AbortSignal;
  /** `type` is ADDED, MODIFIED, DELETED or BOOKMARK. */
  readonly onEvent: (type: string, object: KubeObject) => void;
}

/** The connection is open, but nothing comes through it. */
export class SilentWatch extends Error {}

/**
 * Resolves when the server ends the watch, and rejects when it fails. A connection that a NAT or a load balancer forgot
 * looks just like a quiet cluster, so a watch that outlasts its time by half counts as failed.
 */
export async function watch(
  kubeConfig: KubeConfig,
  { path, query, seconds, signal, onEvent }: WatchRequest,
): Promise<void> {
  signal.throwIfAborted();
  let end: (error?: unknown) => void = () => {};
  let ended = false;
  const outcome = new Promise<unknown>((resolve) => {
    end = (error) => {
      ended = true;
      resolve(error);
    };
  });
  const receive = (type: string, object: KubeObject): void => {
    if (ended) return;
    if (type === "ERROR") return end(new ApiError(numberAt(object, "code") ?? 500, stringAt(object, "message") ?? ""));
    try {
      onEvent(type, object);
    } catch (error) {
      // The library would swallow it, and the event with it.
      end(error);
    }
  };

  const timer = setTimeout(() => end(new SilentWatch("the watch went silent")), seconds * 1500);
  const cancel = (): void => end(signal.reason);
  signal.addEventListener("abort", cancel);
  const parameters = { ...query, allowWatchBookmarks: true, timeoutSeconds: seconds };
  const connection = new Watch(kubeConfig).watch(path, parameters, receive, end).catch(end);

  const error = await outcome;
  clearTimeout(timer);
  signal.removeEventListener("abort", cancel);
  void connection.then((controller) => controller?.abort());
  if (error instanceof Error) throw error;
}
