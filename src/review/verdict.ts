import type { Drain } from "../checks/drains.js";
import type { Finding } from "../checks/finding.js";
import type { Change } from "../kube/object.js";
import type { Requester } from "../kube/requester.js";

export interface ReviewRequest {
  readonly change: Change;
  /** Absent in the background audit, and in `check` without `--as`. */
  readonly requester?: Requester;
  readonly dryRun?: boolean;
}

export interface Verdict {
  readonly allowed: boolean;
  /** Errors first. */
  readonly findings: readonly Finding[];
  readonly drains: readonly Drain[];
}
