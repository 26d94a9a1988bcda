import type { Replay } from "../patch/replay.js";
import type { Policy } from "../patch/policy.js";
import type { Budget } from "../xds/budget.js";
import type { JsonObject } from "../xds/json.js";
import type { ResourceType } from "../xds/resource.js";
import type { Schema } from "../xds/schema.js";
import type { ResourceChange, Snapshot } from "../xds/snapshot.js";

/** One gateway without and with the change under review: what every check reads. */
export interface Simulation {
  readonly gateway: string;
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
  readonly bootstrap: JsonObject | undefined;
  /** Shared by the checks of this simulation. */
  readonly budget: Budget;
}
