import type { DescEnum, DescField, DescMessage } from "@bufbuild/protobuf";
import type { Json, Path } from "../lib/json.js";

export type ParseProblem =
  | { readonly kind: "unknown-field"; readonly name: string; readonly message: DescMessage }
  | { readonly kind: "both-spellings"; readonly field: DescField }
  | { readonly kind: "oneof"; readonly field: DescField; readonly other: DescField }
  | { readonly kind: "missing-type" }
  | { readonly kind: "unknown-type"; readonly url: string }
  | { readonly kind: "enum"; readonly found: Json; readonly enum: DescEnum }
  | { readonly kind: "duration"; readonly found: Json }
  | { readonly kind: "value"; readonly found: Json; readonly expected: string };

/** Why protojson refuses a value, and where. The wording is left to the checks. */
export class ParseError extends Error {
  constructor(
    readonly path: Path,
    readonly problem: ParseProblem,
  ) {
    super(problem.kind);
  }
}
