import type { Change, KubeObject } from "../../../src/kube/object.js";
import type { Outcome as PatchOutcome } from "../recording.js";

/** What the real programs did with one change. */
export interface Outcome {
  readonly kind:
    | Exclude<PatchOutcome["kind"], "applied" | "gateway-rejects">
    | "loads"
    /** Envoy Gateway serves what it served before. */
    | "same-config"
    /** Nothing fails, but Envoy Gateway passes over what needs a missing Secret. A webhook cannot know that it is missing. */
    | "lacks-secret"
    | "gateway-stops"
    /** Either program already failed without the change, so neither verdict is wrong. */
    | "failed-before";
  readonly reason?: string;
}

export interface Case<Real = Outcome> {
  /** A number for a generated change, and a file's name for one of Envoy Gateway's test inputs. */
  readonly name: string;
  readonly about: string;
  readonly change: Change;
  readonly real: Real;
}

/** Changes, each of which is made to the same stored objects. Secrets are left out, as they are from a webhook. */
export interface Scenario<Real = Outcome> {
  readonly stored: readonly KubeObject[];
  readonly cases: Case<Real>[];
}

/** All that is needed to judge the cases again with only a twin. */
export interface Recording {
  readonly version: 1;
  readonly release: string;
  /** Where the changes came from, for the report. */
  readonly source: string;
  readonly scenarios: readonly Scenario[];
}
