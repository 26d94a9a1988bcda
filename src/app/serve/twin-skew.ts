import type { Logger } from "pino";
import type { Cluster } from "../../adapters/cluster/index.js";
import { defaultLeaseTiming, holdingLease } from "../../adapters/cluster/lease.js";
import { TwinPod } from "../../adapters/cluster/twin-pod.js";
import type { Twin } from "../../adapters/twin/index.js";
import type { ServeFlags } from "./settings.js";
import { TwinFollower, type FollowState, type TwinState } from "./twin-follower.js";

/** Whether the twin is another release of Envoy Gateway than the controller. */
export interface TwinSkew {
  /** Absent while the two agree. Fit to show to the author of a change. */
  warning(): string | undefined;
  /** The twin is about to be replaced by the controller's release. */
  following(): boolean;
  close(): Promise<void>;
}

/** `state` is absent where the twin is not made to follow. */
export function skewWarning(twin?: string, controller?: string, state?: FollowState): string | undefined {
  const differ = twin !== undefined && controller !== undefined && twin !== controller;
  if (!differ && state !== "failed") return undefined;
  const outlook =
    state === "following"
      ? "patchwarden is changing to it, so try again in a minute"
      : "Fix: have the operator read patchwarden's log and set twin.image to the controller's image";
  const [ours, theirs] = differ ? [`Envoy Gateway ${twin}`, controller] : ["one image of Envoy Gateway", "another"];
  return `this verdict may be wrong: it rests on ${ours}, and the cluster runs ${theirs}. ${outlook}`;
}

function followerOf(cluster: Cluster, twin: Twin, namespace: string, pod: string, log: Logger): TwinFollower {
  const { api } = cluster;
  const lease = { api, namespace, name: "patchwarden-twin", identity: pod, timing: defaultLeaseTiming, log };
  return new TwinFollower({
    pod: new TwinPod(api, namespace, pod),
    controller: () => ({ image: cluster.controllerImage(), version: cluster.controller().version }),
    twin: () => twin.health(),
    exclusively: (work, signal) => holdingLease(lease, work, signal),
    log,
  });
}

export function watchTwinSkew(cluster: Cluster, twin: Twin, { namespace, twinPod }: ServeFlags, log: Logger): TwinSkew {
  const follower = twinPod === undefined ? undefined : followerOf(cluster, twin, namespace, twinPod, log);
  const health = (): TwinState => twin.health();
  return {
    warning: () => skewWarning(follower?.version ?? health().version, cluster.controller().version, follower?.state),
    following: () => follower?.state === "following",
    close: async () => follower?.close(),
  };
}
