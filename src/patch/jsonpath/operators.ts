// The operators of ojg v1.28.4 (jp/script.go). None short-circuits, and an operand of the wrong type is never an error.
import { Buffer } from "node:buffer";
import type { Budget } from "../../lib/budget.js";
import { isList, isObject } from "../../lib/json.js";
import type { Search } from "./regex.js";
import { fromJson, identical, isNumeric, ListLiteral, nothing, RegexLiteral, type Value } from "./value.js";

export interface Evaluation {
  readonly budget: Budget;
  readonly search: Search;
}

type Apply = (left: Value, right: Value, evaluation: Evaluation) => Value;

interface Definition {
  /** Lower binds tighter. */
  readonly precedence: number;
  readonly arity: 1 | 2;
  /** Operands count as true when they are `true`, or a path that matched any value at all. */
  readonly logical?: true;
  readonly apply: Apply;
}

const equals = (left: Value, right: Value): boolean =>
  identical(left, right) ||
  (isNumeric(left) && isNumeric(right) && typeof left !== typeof right && Number(left) === Number(right));

/** With a fraction on the left, ojg answers true only against an integer. */
const differs: Apply = (left, right) => !equals(left, right) && (typeof left !== "number" || typeof right === "bigint");

/** Negative, zero or positive; NaN for values that have no order. Go orders strings by their UTF-8 bytes. */
function order(left: Value, right: Value): number {
  if (typeof left === "string" && typeof right === "string") return Buffer.from(left).compare(Buffer.from(right));
  if (!isNumeric(left) || !isNumeric(right)) return NaN;
  if (left < right) return -1;
  if (left > right) return 1;
  return left >= right ? 0 : NaN;
}

const arithmetic =
  (integers: (a: bigint, b: bigint) => bigint, fractions: (a: number, b: number) => number): Apply =>
  (left, right) => {
    if (typeof left === "bigint" && typeof right === "bigint") return BigInt.asIntN(64, integers(left, right));
    return isNumeric(left) && isNumeric(right) ? fractions(Number(left), Number(right)) : nothing;
  };

const sum = arithmetic(
  (a, b) => a + b,
  (a, b) => a + b,
);
const difference = arithmetic(
  (a, b) => a - b,
  (a, b) => a - b,
);
const product = arithmetic(
  (a, b) => a * b,
  (a, b) => a * b,
);
const quotient = arithmetic(
  (a, b) => a / b,
  (a, b) => a / b,
);

const plus: Apply = (left, right, evaluation) =>
  typeof left === "string" && typeof right === "string" ? left + right : sum(left, right, evaluation);

const divide: Apply = (left, right, evaluation) =>
  right === 0 || right === 0n ? nothing : quotient(left, right, evaluation);

function sizeOf(value: Value, { budget }: Evaluation): bigint | undefined {
  if (typeof value === "string") return BigInt(Buffer.byteLength(value));
  if (value instanceof ListLiteral) return BigInt(value.items.length);
  if (isList(value)) return BigInt(value.length);
  if (value instanceof RegexLiteral || !isObject(value)) return nothing;
  const size = Object.keys(value).length;
  budget.spend(size);
  return BigInt(size);
}

const isIn: Apply = (left, right, { budget }) => {
  const items = right instanceof ListLiteral ? right.items : isList(right) ? right.map(fromJson) : [];
  budget.spend(items.length);
  return items.some((item) => identical(left, item));
};

const isEmpty: Apply = (left, right, evaluation) => {
  const size = sizeOf(left, evaluation);
  return size !== nothing && right === (size === 0n);
};

const exists: Apply = (left, right) => right === (left !== nothing);

const finds: Apply = (left, right, { search }) => {
  const pattern = right instanceof RegexLiteral ? right.pattern : right;
  return typeof left === "string" && typeof pattern === "string" && search(pattern, left) === true;
};

const regexFunction =
  (prepare: (pattern: string) => string): Apply =>
  (left, right, { search }) =>
    typeof left === "string" && typeof right === "string" && right ? search(prepare(right), left) : nothing;

/** There is no group around the pattern, so `a|b` means "starts with a or ends with b". */
const anchored = (pattern: string): string =>
  `${pattern.startsWith("^") ? "" : "^"}${pattern}${pattern.endsWith("$") ? "" : "$"}`;

const comparison = (apply: Apply): Definition => ({ precedence: 3, arity: 2, apply });

const definitions = {
  "(": { precedence: 0, arity: 1, apply: (left) => left },
  "!": { precedence: 0, arity: 1, logical: true, apply: (left) => !left },
  length: { precedence: 0, arity: 1, apply: (left, _, evaluation) => sizeOf(left, evaluation) },
  count: { precedence: 0, arity: 1, apply: (left) => (isList(left) ? BigInt(left.length) : nothing) },
  match: { precedence: 0, arity: 2, apply: regexFunction(anchored) },
  search: { precedence: 0, arity: 2, apply: regexFunction((pattern) => pattern) },
  "*": { precedence: 1, arity: 2, apply: product },
  "/": { precedence: 1, arity: 2, apply: divide },
  "+": { precedence: 2, arity: 2, apply: plus },
  "-": { precedence: 2, arity: 2, apply: difference },
  "==": comparison(equals),
  "!=": comparison(differs),
  "<": comparison((left, right) => order(left, right) < 0),
  "<=": comparison((left, right) => order(left, right) <= 0),
  ">": comparison((left, right) => order(left, right) > 0),
  ">=": comparison((left, right) => order(left, right) >= 0),
  "=~": comparison(finds),
  "~=": comparison(finds),
  in: comparison(isIn),
  empty: comparison(isEmpty),
  has: comparison(exists),
  exists: comparison(exists),
  "&&": { precedence: 4, arity: 2, logical: true, apply: (left, right) => left && right },
  "||": { precedence: 4, arity: 2, logical: true, apply: (left, right) => left || right },
} satisfies Record<string, Definition>;

export type Operator = keyof typeof definitions;

export const operators: Readonly<Record<Operator, Definition>> = definitions;

const isOperator = (token: string): token is Operator => Object.hasOwn(operators, token);

/** ojg also takes `a ! b`, and drops `b`. */
export const isInfix = (token: string): token is Operator =>
  isOperator(token) && (operators[token].precedence > 0 || token === "!");

/** Any operator that is a word can be called, as in `has(@.name, true)`. */
export const isFunction = (word: string): word is Operator => isOperator(word) && /^[a-z]/.test(word);
