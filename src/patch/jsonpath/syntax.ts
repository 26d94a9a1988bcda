import type { Operator } from "./operators.js";
import type { Value } from "./value.js";

export interface Slice {
  readonly kind: "slice";
  readonly start?: number;
  readonly end?: number;
  readonly step?: number;
}

export type Segment =
  /** One name or position, or a union of several. */
  | { readonly kind: "keys"; readonly keys: readonly (string | number)[] }
  | { readonly kind: "wildcard" }
  | { readonly kind: "descent" }
  | Slice
  | { readonly kind: "filter"; readonly script: Script };

export interface Query {
  readonly anchor: "$" | "@" | undefined;
  readonly segments: readonly Segment[];
}

export type Operand =
  | { readonly kind: "literal"; readonly value: Value }
  /** `nodes` is the argument of count(), which takes all matches as one list. */
  | { readonly kind: "query" | "nodes"; readonly query: Query };

export type Instruction = Operand | { readonly kind: "operator"; readonly operator: Operator };

/** A filter in prefix notation, which is how ojg stores and runs it. */
export type Script = readonly Instruction[];
