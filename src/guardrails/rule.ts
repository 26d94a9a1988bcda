import type { Context } from "../checks/context.js";
import type { Impact, Simulated } from "../checks/impact.js";
import type { Fact } from "../findings/fact.js";
import type { GatewayId } from "../kube/gateway-id.js";
import type { Codes } from "../lib/code.js";
import type { Json, JsonObject } from "../lib/json.js";
import type { Environment } from "../patch/environment.js";
import type { Applied } from "../patch/operation.js";
import type { Patch, Policy } from "../patch/policy.js";
import type { Replay, Run, Step } from "../patch/replay.js";
import type { Address } from "../xds/address.js";
import type { Schema } from "../xds/schema.js";
import type { Difference } from "./difference.js";
import type { Spec } from "./spec.js";

/** What a rule has against a change. It becomes a fact unless an exception lifts it. */
export interface Violation
  extends Omit<Fact, "place" | "restsOn" | "gateway" | "guardrail">, Partial<Pick<Fact, "place" | "restsOn">> {
  /** The names by which an exception lifts it, where that is not its code's rule alone. The last is the one shown. */
  readonly rules?: readonly string[];
  /** For an operation, where it is and what is put there, by which it is known again in another run. */
  readonly address?: Address;
  readonly after?: Json;
}

/** One policy's run on one gateway. */
export interface PolicyRun extends Environment {
  readonly gateway: GatewayId;
  readonly replay: Replay;
  readonly run: Run;
  readonly bootstrap: JsonObject | undefined;
}

/**
 * One operation and what it did. Each is judged alone, since Envoy Gateway applies each alone: one that a later
 * operation undoes stays in force on the day that the later one fails.
 */
export interface Edit {
  readonly step: Step<Applied>;
  readonly differences: readonly Difference[];
}

/** The policy that is being created or updated. */
export interface Submission {
  readonly policy: Policy;
  /** Its run with and without the change. Absent where that cannot be computed. */
  readonly policyRun?: PolicyRun;
  readonly storedRun?: PolicyRun;
  /** Whether the operation only sets what a guardrail requires of this gateway, which anyone may do. */
  readonly isRequired: (patch: Patch) => boolean;
  /** Whether any rule of the guardrail judges what the policy does. */
  readonly judgedByEffect: boolean;
}

/**
 * One guardrail rule: its codes, and a function for each thing that it wants to see. It never sets a severity. What it
 * says is withheld from a policy that reaches another namespace's config, unless it is marked `objectAlone`.
 */
export interface Rule {
  readonly codes: Codes;
  /** The least profile that has it, or the settings that switch it on. */
  readonly enabledBy: "baseline" | "restricted" | ((spec: Spec) => boolean);
  /** For each operation, even one that fails. A message holds no value from the config, which a `copy` may have taken from anyone. */
  readonly step?: (step: Step, policyRun: PolicyRun) => readonly Violation[];
  /** For each operation that applies. Under a profile, that leaves out Secrets, which have a rule of their own. */
  readonly edit?: (edit: Edit, policyRun: PolicyRun, spec: Spec) => readonly Violation[];
  /** Its `step` and `edit` speak only of the value that an operation writes. */
  readonly judgesValueAlone?: boolean;
  /** For the submitted policy. It may throw LimitExceeded. */
  readonly policy?: (submission: Submission, spec: Spec, context: Context) => readonly Violation[];
  /** Whether `policy` needs the policy's run. */
  readonly needsRun?: (spec: Spec, schema: Schema) => boolean;
  /** Once for a change or a delete of any kind by an author that the guardrail selects, whether or not it alters a config. */
  readonly object?: (spec: Spec, context: Context) => readonly Violation[] | Promise<readonly Violation[]>;
  /** For a change of any kind to a gateway that the guardrail selects. */
  readonly gateway?: (impact: Impact, spec: Spec, context: Context) => readonly Violation[];
  /**
   * For a change or a delete of any kind by an author that the guardrail selects, on the final config, which has every
   * policy in it. A violation denies a delete only with `deniesDelete`. It may throw LimitExceeded.
   */
  readonly outcome?: (
    impact: Simulated,
    spec: Spec,
    context: Context,
  ) => readonly Violation[] | Promise<readonly Violation[]>;
}

export const violationsAmong = (
  differences: readonly Difference[],
  judge: (difference: Difference) => Violation | undefined,
): Violation[] =>
  differences.flatMap((difference) => {
    const violation = judge(difference);
    const { address, after, kind } = difference;
    return violation ? { ...violation, address, after: kind === "reordered" ? kind : after } : [];
  });

export const askOperator = "remove it, or ask the cluster's operator for an exception";
