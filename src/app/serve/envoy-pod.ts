import type { Logger } from "pino";
import { hasStatus } from "../../adapters/cluster/errors.js";
import { versionIn } from "../../adapters/cluster/images.js";
import { RemoteEnvoy } from "../../adapters/envoy/pod/client.js";
import { runnerPort } from "../../adapters/envoy/pod/runner.js";
import { InputError } from "../../adapters/files/text.js";
import { watchedPods } from "../../adapters/proxies/pod-watch.js";
import { portForward } from "../../adapters/proxies/port-forward.js";
import { commonestEnvoyVersion } from "../../adapters/proxies/versions.js";
import { sleep } from "../../lib/deadline.js";
import { messageOf } from "../../lib/errors.js";
import { minorOf, printedBuild } from "../../release/version.js";
import type { RealEnvoy } from "../../review/ports.js";
import type { Sources } from "../sources.js";
import { EnvoyFollower } from "./envoy-follower.js";
import type { ServeFlags } from "./settings.js";

const pollMs = 10_000;

/** The chart's pod that gives the second opinion. */
export interface EnvoyPod {
  readonly envoy: RealEnvoy;
  isReady(): boolean;
  /** Whether it answers as another minor version of Envoy than most gateways run. */
  isSkewed(): boolean;
  close(): Promise<void>;
}

/** Keeps up what reviews know of the pod, and has it follow the proxies if its image is given. */
export function watchEnvoyPod(name: string, sources: Sources, flags: ServeFlags, log: Logger): EnvoyPod {
  const { cluster } = sources;
  if (!cluster) throw new InputError("--envoy-pod needs a cluster: leave out --config-dump, --base and --resources");
  const { namespace, envoyImage: image, portForward: mayListPods } = flags;
  const envoy = new RemoteEnvoy(() => portForward(cluster.kubeConfig, { namespace, name, port: runnerPort }));
  const stop = new AbortController();
  const findPods = mayListPods === false ? undefined : watchedPods(cluster.api, log, stop.signal);
  const follower = image === undefined ? undefined : new EnvoyFollower(cluster.api, { namespace, name, image }, log);
  let [wanted, lastFailure]: (string | undefined)[] = [];

  async function follow(): Promise<void> {
    const world = sources.world();
    const pods = await findPods?.(world.controller.namespace, {}).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
    });
    wanted = commonestEnvoyVersion(pods ?? [], world);
    await follower?.follow(wanted, performance.now());
  }

  function complain(error: unknown): void {
    const reason = messageOf(error);
    if (reason !== lastFailure && !stop.signal.aborted) log.warn({ reason }, "the Envoy pod cannot follow the proxies");
    lastFailure = reason;
  }

  async function poll(): Promise<void> {
    for (const { signal } = stop; !signal.aborted; await sleep(pollMs, signal)) {
      const before = JSON.stringify(envoy.identity);
      await envoy.refresh(signal);
      if (JSON.stringify(envoy.identity) !== before) log.info(envoy.identity, "the Envoy pod has changed");
      await follow().catch(complain);
    }
  }

  const polling = poll();
  return {
    envoy,
    isReady: () => envoy.identity.kind === "found",
    isSkewed() {
      const own = envoy.identity.kind === "found" ? versionIn(printedBuild(envoy.identity.build).version) : undefined;
      return own !== undefined && wanted !== undefined && minorOf(own) !== minorOf(wanted);
    },
    close() {
      stop.abort();
      return polling;
    },
  };
}
