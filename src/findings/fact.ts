import type { Drain } from "../envoy/drains.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { apiGroup } from "../kube/object.js";
import type { Code, Severity } from "../lib/code.js";
import type { Premise } from "./premises.js";

/** Why a fault is not held against the change under review. */
export type Excuse =
  /** It was there before. */
  | "already-stored"
  /** Nothing refers to the resource, so Envoy does not load it yet. */
  | "not-loaded"
  /** A delete, or a change to another kind, makes a stored patch miss. */
  | "side-effect"
  /** Only somebody else can fix it. */
  | "not-own"
  /** The policy's Gateway does not exist yet. */
  | "awaits-target";

/** The terms of the guardrail that a fact is a violation of. */
export interface Enforcement {
  readonly name: string;
  readonly action?: "Deny" | "Warn" | "Audit";
  readonly severities?: Readonly<Record<string, Severity | "ignore">>;
  readonly failurePolicy?: "Fail" | "Ignore";
  /** A rule for a policy's own operations refuses what it cannot verify, so no doubt lowers it. */
  readonly strict?: boolean;
}

/** What helps to trace a fault in translated config back to a field of the object under review. */
export interface Clue {
  /** Equal for faults of one sort, wherever they are. */
  readonly content: string;
  /** The offending text. It can be a secret, and is never shown. */
  readonly value?: string;
  /** In Envoy's terms, so it helps only where the author wrote `value` themselves. */
  readonly fix?: string;
}

/** What a check or a guardrail rule has found to be so. It has no severity until `grade` gives it one. */
export interface Fact {
  readonly code: Code;
  readonly gateway?: GatewayId;
  /** `namespace/name` of the patch policy concerned, which is not always the object under review. */
  readonly owner?: string;
  /** In the author's terms, such as `spec.jsonPatches[0].operation.path`. */
  readonly place: string;
  /** A clause with no full stop. It never shows a secret or another tenant's config. */
  readonly cause: string;
  /** An instruction with no full stop. */
  readonly fix?: string;
  /** For an author under the restricted profile, which forbids `fix`. */
  readonly tenantFix?: string;
  /** It holds whatever else is in doubt. */
  readonly restsOn: readonly Premise[];
  readonly excuse?: Excuse;
  /** Something is missing that a later change may bring. */
  readonly targetMayCome?: boolean;
  /** Another object of the same commit may cure it. */
  readonly commitMayFix?: boolean;
  /** It is grave enough to deny a delete. */
  readonly deniesDelete?: boolean;
  /** The policy reaches config that is not its namespace's, so whatever else is said of the result may reveal that config. */
  readonly trespass?: boolean;
  /** It adds nothing to an error at the same place that waiting cannot cure. */
  readonly secondary?: boolean;
  /** It rests on what an operation that does not apply may do later, so any other fault says more. */
  readonly presumed?: boolean;
  /** It says only that the stored policy `owner` suffers, or that one which a guardrail requires does. */
  readonly aboutStored?: "affected" | "required";
  readonly guardrail?: Enforcement;
  /** Tells it from others of its code on its gateway, whoever reads it, where `place` does not. */
  readonly identity?: string;
  /** The key of the object that it is about, such as `HTTPRoute shop/cart`. */
  readonly about?: string;
  readonly clue?: Clue;
  /** The drain that it announces. */
  readonly drain?: Drain;
}

/** The same for one fact in two simulations. */
export const keyOfFact = ({ gateway, code, guardrail, identity, place }: Fact): string =>
  JSON.stringify([gateway, code.id, guardrail?.name, identity ?? place]);

/** Whether it says that Envoy would newly fail. */
export const isRulesRefusal = ({ code, excuse }: Fact): boolean =>
  code.category === "envoy" && code.severity === "error" && !excuse;

/** What is said, without where. */
export type Remark = Pick<Fact, "code" | "cause" | "fix" | "tenantFix">;

/** For a fact that a policy may wait on, when this one does not. */
export const withAwaitHint = (fix: string): Pick<Fact, "fix" | "tenantFix"> => ({
  fix: `${fix}. If its target is yet to come, set the annotation ${apiGroup}/await-target: "true"`,
  tenantFix: `${fix}. If its target is yet to come, create that first`,
});

/** Tenants cannot patch a listener. */
export const askForFilter = "drop it, or ask the cluster's operator for that filter";
