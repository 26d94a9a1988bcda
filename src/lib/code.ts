export type Severity = "error" | "warning" | "info";

export type Category = "gateway" | "envoy" | "reference" | "conflict" | "drain" | "guardrail" | "advice" | "unverified";

export interface CodeInfo {
  /** The severity of a fault that a change newly brings about, where no verdict rule says otherwise. */
  readonly severity: Severity;
  readonly category: Category;
  /** For a guardrail's code, the name by which an exception lifts the rule. */
  readonly rule?: string;
  readonly title: string;
  /** A sentence or two for `patchwarden explain`: when it is reported and what follows from it. */
  readonly detail: string;
  /** Envoy's schema alone decides it, so it holds of a value wherever that lands. */
  readonly bySchema?: boolean;
  /** It speaks of making the change, or of other objects that get verdicts of their own, so the audit leaves it out. */
  readonly admissionOnly?: boolean;
  /** A later change could cure it, so it is an error only where the whole result is known, as in a pull request. */
  readonly failsWholeResult?: boolean;
  /** It would bury the reason for a denial: for any denial (`admitted`), or for one that is no guardrail's (`correct`). */
  readonly shownOnlyIf?: "admitted" | "correct";
}

/** Codes are `PW` and three digits. A released code keeps its meaning for good. */
export type CodeTable = Readonly<Record<`PW${number}`, CodeInfo>>;

export interface Code extends CodeInfo {
  readonly id: string;
}

export type Codes<Id extends string = string> = Readonly<Record<Id, Code>>;

export const defineCodes = <Id extends `PW${number}`>(table: Readonly<Record<Id, CodeInfo>>): Codes<Id> =>
  Object.fromEntries(Object.entries<CodeInfo>(table).map(([id, info]) => [id, { id, ...info }])) as Codes<Id>;
