import type { Drain } from "../checks/drains.js";
import type { Finding } from "../findings/finding.js";
import type { Change } from "../kube/object.js";
import type { Requester } from "../kube/requester.js";
import type { ObjectStore } from "../kube/store.js";

export interface ReviewRequest {
  readonly change: Change;
  /** Absent in the background audit, and in `check` without `--as`. */
  readonly requester?: Requester;
  readonly dryRun?: boolean;
  /** The objects whose faults count as already stored, where those are not the world's. */
  readonly settled?: ObjectStore;
  /** The object is already stored, and is judged as if it were new. */
  readonly stored?: boolean;
}

export interface Verdict {
  readonly allowed: boolean;
  /** Errors first. */
  readonly findings: readonly Finding[];
  readonly drains: readonly Drain[];
}
