import { overlap, type Premise } from "../findings/premises.js";
import { Redactor } from "../findings/redactor.js";
import type { FalseCondition } from "../kube/condition.js";
import type { GatewayId } from "../kube/gateway-id.js";
import type { Policy } from "../patch/policy.js";
import type { Replay } from "../patch/replay.js";
import type { Simulation } from "../patch/simulation.js";
import type { Targeting } from "../patch/targets.js";
import type { Proxies } from "../xds/proxy.js";
import type { Snapshot } from "../xds/snapshot.js";
import type { Write } from "./writes.js";

/** A reason to think that some of what a review was given is not what the cluster has. */
export interface Doubt {
  /** Completes "this was judged against …". */
  readonly source: string;
  readonly unsettles: readonly Premise[];
}

interface OnGateway {
  readonly gateway: GatewayId;
  /** The policy that is being created or updated, if it names this gateway. */
  readonly submitted?: Policy;
  readonly live: Proxies;
  readonly doubts: readonly Doubt[];
}

export interface Simulated extends OnGateway {
  readonly kind: "simulated";
  readonly simulation: Simulation;
  readonly redactor: Redactor;
  /** Whether the base has real endpoints rather than stand-ins. */
  readonly realEndpoints: boolean;
  /** Whether the proxies may have been read before a recent change reached them. */
  readonly proxiesMayLag: boolean;
  /** Where a commit alters both policies and the base: the stored policies on the stored base. */
  readonly beforeCommit?: Replay;
  /** Envoy Gateway serves the gateway no more after the change. */
  readonly removed?: boolean;
  readonly writes?: readonly Write[];
  /** Those that the change newly causes. */
  readonly conditions?: readonly FalseCondition[];
}

/** Envoy Gateway publishes no config for the gateway after the change. */
interface Stopped {
  readonly kind: "stopped";
  /** In Envoy Gateway's words, which can name other tenants' objects. */
  readonly reason: string;
  /** The object that it lacks, if that is all. */
  readonly missing?: string;
  /** Translating it again would restart the twin. */
  readonly restarts?: boolean;
  readonly wasStopped: boolean;
  /** The base that it last published. */
  readonly running?: Snapshot;
}

export type Unsimulated = OnGateway &
  (
    | { readonly kind: "absent" }
    | Stopped
    | { readonly kind: "unknown"; readonly reason: string; readonly fix?: string }
    | { readonly kind: "over-limit"; readonly reason: string }
    | { readonly kind: "unpatchable"; readonly targeting: Targeting }
  );

/** What a change does to one gateway, or why that is not known. */
export type Impact = Simulated | Unsimulated;

export const simulationOf = (impact: Impact): Simulation | undefined =>
  impact.kind === "simulated" ? impact.simulation : undefined;

export const isInDoubt = ({ doubts }: Impact, premises: readonly Premise[]): boolean =>
  doubts.some(({ unsettles }) => overlap(unsettles, premises));
