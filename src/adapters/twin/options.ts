import type { Logger } from "pino";
import type { Controller } from "../../kube/controller.js";
import type { WatchedStore } from "../../kube/store.js";
import type { Release } from "../../release/release.js";
import type { LogReader } from "./process/log.js";

export type Log = Pick<Logger, "debug" | "info" | "warn">;

export interface TwinOptions {
  readonly objects: WatchedStore;
  /** Asked before every answer. Other settings restart the twin. */
  readonly controller: () => Controller;
  /** Asked before every answer too. Its CRDs default the objects, and its schema decodes the config. */
  readonly release: () => Release;
  readonly log: Log;
  /** A child process, or a sidecar that has this folder mounted at /certs. Only its log says why a translation failed. */
  readonly run: { readonly binary: string } | { readonly sidecarDir: string; readonly readLog?: LogReader };
  /** Keeps the base of every gateway ready, not only of those that were asked for. */
  readonly warm?: boolean;
  /** A Gateway whose GatewayClass is not among the objects gets a plain one. */
  readonly assumeClasses?: boolean;
  /** Lets the twin call the controller's extension servers, for the hooks that run before patches. */
  readonly callExtensionServers?: boolean;
  /** How long a step may take, besides an allowance for the size of the view, before the twin counts as hung. */
  readonly roundTimeoutMs?: number;
}
