// The operators of ojg (jp/script.go). None short-circuits, and an operand of the wrong type is never an error.
import { Buffer } from "node:buffer";
import type { Budget } from "../../lib/budget.js";
import { isList, isObject } from "../../lib/json.js";
import type { Dialect } from "./dialect.js";
import type { Search } from "./regex.js";
import {
  identical,
  isNumeric,
  itemsOf,
  sameNumber,
  sameValue,
  ListLiteral,
  nothing,
  RegexLiteral,
  type Value,
} from "./value.js";

export interface Evaluation {
  readonly budget: Budget;
  readonly search: Search;
  readonly dialect: Dialect;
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

const equals = (left: Value, right: Value, { dialect, budget }: Evaluation): boolean =>
  dialect.standard ? sameValue(left, right, budget) : identical(left, right) || sameNumber(left, right);

/** With a fraction on the left, the older dialects answer true only against an integer. */
const differs: Apply = (left, right, evaluation) =>
  !equals(left, right, evaluation) &&
  (evaluation.dialect.standard || typeof left !== "number" || typeof right === "bigint");

const orEquals =
  (isOrdered: (order: number) => boolean): Apply =>
  (left, right, evaluation) =>
    isOrdered(order(left, right)) || (evaluation.dialect.standard && equals(left, right, evaluation));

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

function sizeOf(value: Value, { budget, dialect }: Evaluation): bigint | undefined {
  if (typeof value === "string") return BigInt(dialect.standard ? [...value].length : Buffer.byteLength(value));
  if (value instanceof ListLiteral) return BigInt(value.items.length);
  if (isList(value)) return BigInt(value.length);
  if (value instanceof RegexLiteral || !isObject(value)) return nothing;
  const size = Object.keys(value).length;
  budget.spend(size);
  return BigInt(size);
}

const isIn: Apply = (left, right, { budget, dialect }) => {
  const items = itemsOf(right) ?? [];
  budget.spend(items.length);
  return items.some((item) => (dialect.standard ? sameValue(left, item, budget) : identical(left, item)));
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

/** ojg's `dotNotCR`: as in RFC 9485, a dot outside a class matches no carriage return. */
const withStrictDots = (pattern: string, text: string): string =>
  !text.includes("\r") || /\(\?|\\Q|\[:|\[\^?\]/.test(pattern)
    ? pattern
    : pattern.replace(/\\.|\[(?:\\.|[^\]])*|\./gs, (token) => (token === "." ? "[^\\n\\r]" : token));

const searches: Apply = (left, right, { search, dialect }) => {
  if (typeof left !== "string" || typeof right !== "string") return nothing;
  if (dialect.standard) return search(withStrictDots(right, left), left);
  return right ? search(right, left) : nothing;
};

/** The older dialects put no group around the pattern, so there `a|b` means "starts with a or ends with b". */
const matches: Apply = (left, right, { search, dialect }) => {
  if (typeof left !== "string" || typeof right !== "string") return nothing;
  if (dialect.standard)
    return search(right, "") === undefined ? nothing : search(`^(?:${withStrictDots(right, left)})$`, left);
  return right ? search(`${right.startsWith("^") ? "" : "^"}${right}${right.endsWith("$") ? "" : "$"}`, left) : nothing;
};

const comparison = (apply: Apply): Definition => ({ precedence: 3, arity: 2, apply });

const definitions = {
  "(": { precedence: 0, arity: 1, apply: (left) => left },
  "!": { precedence: 0, arity: 1, logical: true, apply: (left) => !left },
  length: { precedence: 0, arity: 1, apply: (left, _, evaluation) => sizeOf(left, evaluation) },
  count: { precedence: 0, arity: 1, apply: (left) => (isList(left) ? BigInt(left.length) : nothing) },
  match: { precedence: 0, arity: 2, apply: matches },
  search: { precedence: 0, arity: 2, apply: searches },
  "*": { precedence: 1, arity: 2, apply: product },
  "/": { precedence: 1, arity: 2, apply: divide },
  "+": { precedence: 2, arity: 2, apply: plus },
  "-": { precedence: 2, arity: 2, apply: difference },
  "==": comparison(equals),
  "!=": comparison(differs),
  "<": comparison((left, right) => order(left, right) < 0),
  "<=": comparison(orEquals((order) => order <= 0)),
  ">": comparison((left, right) => order(left, right) > 0),
  ">=": comparison(orEquals((order) => order >= 0)),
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

export const precedenceOf = (operator: Operator, { standard }: Dialect): number =>
  operators[operator].precedence + Number(standard && operator === "||");

const isOperator = (token: string): token is Operator => Object.hasOwn(operators, token);

/** ojg also takes `a ! b`, and drops `b`. */
export const isInfix = (token: string): token is Operator =>
  isOperator(token) && (operators[token].precedence > 0 || token === "!");

/** Any operator that is a word can be called, as in `has(@.name, true)`. */
export const isFunction = (word: string): word is Operator => isOperator(word) && /^[a-z]/.test(word);
