import { LimitExceeded, type Budget } from "../../lib/budget.js";
import type { Json, Path } from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import type { Dialect } from "./dialect.js";
import { JsonPathError } from "./error.js";
import { locateAll } from "./evaluate.js";
import { parse } from "./parse.js";
import { meteredSearch } from "./regex.js";
import type { Segment } from "./syntax.js";

export { dialectOf } from "./dialect.js";
export { JsonPathError };

export const maxExpressionLength = 4096;
const cacheSize = 512;
const parsedIn = memoised((_dialect: Dialect) => new Map<string, readonly Segment[]>());

/** The nodes that Envoy Gateway would patch, in its order. Throws `JsonPathError` or `LimitExceeded`. */
export function locate(expression: string, document: Json, dialect: Dialect, budget: Budget): Path[] {
  budget.spend(expression.length);
  return locateAll(segmentsOf(expression, dialect), document, { budget, dialect, search: meteredSearch(budget) });
}

/** For an expression that matches nothing: the nodes that it last reaches, and the member that it then asks for, if any. */
export function lastMatches(
  expression: string,
  document: Json,
  dialect: Dialect,
  budget: Budget,
): { paths: Path[]; key?: string } {
  const segments = segmentsOf(expression, dialect);
  const evaluation = { budget, dialect, search: meteredSearch(budget) };
  for (let count = segments.length - 1; count >= 0; count--) {
    const paths = locateAll(segments.slice(0, count), document, evaluation);
    const next = segments[count];
    const key = next?.kind === "keys" ? next.keys[0] : undefined;
    if (paths.length > 0) return { paths, key: typeof key === "string" ? key : undefined };
  }
  return { paths: [] };
}

/** Throws what `locate` would throw for every document. */
export function checkSyntax(expression: string, dialect: Dialect): void {
  segmentsOf(expression, dialect);
}

/** A string literal for a filter or a bracket. */
export function quote(text: string): string {
  const escaped = text
    .replace(/['\\]/g, "\\$&")
    .replace(/\p{Cc}/gu, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return `'${escaped}'`;
}

/** Throws `JsonPathError` or `LimitExceeded`. */
export function segmentsOf(expression: string, dialect: Dialect): readonly Segment[] {
  const parsed = parsedIn(dialect);
  let segments = parsed.get(expression);
  if (!segments) {
    segments = parseTopLevel(expression, dialect);
    if (parsed.size >= cacheSize) parsed.clear();
    parsed.set(expression, segments);
  }
  return segments;
}

function parseTopLevel(expression: string, dialect: Dialect): readonly Segment[] {
  if (expression.length > maxExpressionLength) {
    throw new LimitExceeded(`the JSONPath is longer than ${maxExpressionLength} characters`);
  }
  const { anchor, segments } = parse(expression, dialect);
  // ojg parses a leading @, but Envoy Gateway cannot turn its matches into pointers.
  if (anchor === "@") throw new JsonPathError("syntax", "at character 1, @ stands outside a filter", "start with $");
  if (segments.length > 0) return segments;
  const cause = anchor ? "$ alone is not allowed" : "the expression is empty";
  throw new JsonPathError(anchor ? "root" : "syntax", cause, "leave jsonPath out and give only path");
}
