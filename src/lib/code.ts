export type Severity = "error" | "warning" | "info";

export type Category = "gateway" | "envoy" | "reference" | "conflict" | "drain" | "guardrail" | "advice" | "unverified";

export interface Entry {
  /** The severity when a change newly brings the fault about and nothing overrides it. */
  readonly severity: Severity;
  readonly category: Category;
  readonly title: string;
  /** A sentence or two for docs/codes.md: when it is reported and what follows from it. */
  readonly detail: string;
}

/** Codes are `PW` and three digits. A released code keeps its meaning for good. */
export type Entries = Readonly<Record<`PW${number}`, Entry>>;
