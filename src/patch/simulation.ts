import type { GatewayId } from "../kube/gateway-id.js";
import type { BootstrapPorts } from "../kube/proxy-settings.js";
import type { Budget } from "../lib/budget.js";
import type { JsonObject } from "../lib/json.js";
import { memoised } from "../lib/memo.js";
import type { Build } from "../release/build.js";
import type { ResourceType } from "../xds/resource.js";
import type { Schema } from "../xds/schema.js";
import type { ResourceChange, Snapshot } from "../xds/snapshot.js";
import type { Policy } from "./policy.js";
import type { Replay, Run, Step } from "./replay.js";

/** One gateway without and with the change under review: what every check reads. */
export interface Simulation {
  readonly gateway: GatewayId;
  /** A gateway that does not exist has an empty base and no runs. */
  readonly before: Replay;
  readonly after: Replay;
  /** The config whose faults count as already stored, where that is not `before`: among several changes, the one before them all. */
  readonly settled?: Snapshot;
  /** What the proxies should hold now, where that is not `before`. */
  readonly running?: Snapshot;
  /** The served resources that differ between the two. */
  readonly changes: readonly ResourceChange[];
  /** The policy being created or updated, which is among `after.runs`. Absent for deletes and other kinds. */
  readonly submitted?: Policy;
  /** The namespace of the object under review. Messages name only what it may see. */
  readonly namespace?: string;
  /** Types that the base says nothing about. */
  readonly unlisted: readonly ResourceType[];
  readonly schema: Schema;
  /** The Envoy that the gateway runs. */
  readonly build: Build;
  readonly bootstrap: JsonObject | undefined;
  /** What the bootstrap would hold, where no proxy or dump shows it. */
  readonly ports?: BootstrapPorts;
  /** The rules' faults that give way to the real Envoy's answer, by `keyOfFault`. */
  readonly answered?: ReadonlySet<string>;
  /** Shared by the checks of this simulation. */
  readonly budget: Budget;
}

export const submittedRun = ({ after, submitted }: Simulation): Run | undefined =>
  submitted && after.runs.findLast((run) => run.policy === submitted);

export const submittedSteps = (simulation: Simulation): readonly Step[] => submittedRun(simulation)?.steps ?? [];

const runsByPolicy = memoised(({ runs }: Replay) => new Map(runs.map((run) => [run.policy, run])));

/** The same policy's run without the change. */
export const earlierRun = ({ before }: Simulation, { policy }: Run): Run | undefined =>
  runsByPolicy(before).get(policy);
