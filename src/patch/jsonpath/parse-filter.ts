import type { Dialect } from "./dialect.js";
import { isFunction, isInfix, operators, precedenceOf, type Operator } from "./operators.js";
import { regexFault } from "./regex.js";
import type { Scanner } from "./scanner.js";
import type { Instruction, Operand, Query, Script } from "./syntax.js";
import { ListLiteral, nothing, RegexLiteral, type Value } from "./value.js";

interface Operation {
  readonly kind: "operation";
  readonly operator: Operator;
  readonly left: Term;
  readonly right?: Term;
  /** Precedence has been applied throughout. */
  readonly settled?: true;
}
type Term = Operand | Operation;
type ReadQuery = (scanner: Scanner) => Query;

const literal = (value: Value): Operand => ({ kind: "literal", value });
const keywords = new Map<string, Value>([
  ["true", true],
  ["false", false],
  ["null", null],
  ["Nothing", nothing],
]);

export function readFilter(scanner: Scanner, readQuery: ReadQuery): Script {
  let term = settle(readChain(scanner, readQuery), scanner.dialect);
  while (term.kind === "operation" && term.operator === "(") term = term.left;
  const script: Instruction[] = [];
  emit(term, script);
  return script;
}

/** Reads operands and operators into a tree that leans right, whatever their precedence. */
function readChain(scanner: Scanner, readQuery: ReadQuery): Term {
  return scanner.nested(() => {
    const left = readOperand(scanner.skipSpaces(), readQuery);
    if (["", ",", ")", "]"].includes(scanner.skipSpaces().next)) return left;
    return { kind: "operation", operator: readInfix(scanner), left, right: readChain(scanner, readQuery) };
  });
}

function readInfix(scanner: Scanner): Operator {
  const start = scanner.position;
  // ojg takes every character that can begin an operator, so `==-1` and `&&!` were single, unknown, operators.
  const greedy = /(?:exists|empty|has|in)?[!&*+\-/<=>ehi|~]*/y;
  const beforeSign = /(?:&&|\|\|)(?=!)|(?:exists|empty|has|in|[=!<>~]=|=~|&&|\|\||[!<>*/+-])(?=-\d)/y;
  const token = ((scanner.dialect.standard && scanner.match(beforeSign)) || scanner.match(greedy))?.[0] ?? "";
  if (isInfix(token)) return token;
  const fix = "use ==, !=, <, <=, >, >=, =~, in, has, exists, empty, && or ||, with a space on each side";
  return token ? scanner.fail(`"${token}" is not an operator`, fix, start) : scanner.unexpected("an operator", fix);
}

function readOperand(scanner: Scanner, readQuery: ReadQuery): Term {
  const readTerm = (): Term => readChain(scanner, readQuery);
  if (scanner.next === "@" || scanner.next === "$") return { kind: "query", query: readQuery(scanner) };
  // `!` reads all that follows it, not just the next operand.
  if (scanner.take("!")) return { kind: "operation", operator: "!", left: readTerm() };
  if (scanner.take("(")) {
    const left = readTerm();
    scanner.close(")");
    return { kind: "operation", operator: "(", left };
  }
  if (scanner.take("[")) return literal(readList(scanner, readTerm));
  if (scanner.next === "/") return literal(readRegex(scanner));
  const value = readNumber(scanner) ?? scanner.quoted();
  return value === undefined ? readWord(scanner, readTerm) : literal(value);
}

function readWord(scanner: Scanner, readTerm: () => Term): Term {
  const start = scanner.position;
  const word = scanner.match(/Nothing|[a-z]+/y)?.[0];
  const fix = "write @.field, a quoted string, a number, true, false, null, or length, count, match or search(…)";
  if (word === undefined) return scanner.unexpected("a value", fix);
  if (keywords.has(word)) return literal(keywords.get(word));
  if (!isFunction(word) || !scanner.take("(")) return scanner.fail(`"${word}" is not a value or function`, fix, start);
  const left = readTerm();
  const right = scanner.skipSpaces().take(",") ? readTerm() : undefined;
  scanner.close(")");
  return { kind: "operation", operator: word, left, right };
}

/** Nothing inside a list is evaluated: an operation counts as null, and a path equals no value. */
function readList(scanner: Scanner, readTerm: () => Term): ListLiteral {
  const items: Value[] = [];
  do {
    const item = readTerm();
    if (item.kind === "literal") items.push(item.value);
    else items.push(item.kind === "operation" ? null : Symbol("path"));
  } while (scanner.skipSpaces().take(","));
  scanner.close("]");
  return new ListLiteral(items);
}

function readRegex(scanner: Scanner): RegexLiteral {
  const start = scanner.position;
  const pattern = scanner.match(/\/((?:[^\\/]|\\.)*)\//sy)?.[1];
  if (pattern === undefined) return scanner.fail("the regular expression never ends", "close it with /");
  const fault = regexFault(pattern);
  if (fault) scanner.fail(fault, "use RE2 syntax, which has no look-around or back-references", start);
  return new RegexLiteral(pattern);
}

function readNumber(scanner: Scanner): bigint | number | undefined {
  const start = scanner.position;
  const token = scanner.match(/[-\d]\d*(?:\.\d*)?(?:[eE][+-]?\d*)?/y)?.[0];
  if (token === undefined) return undefined;
  // ojg ignores errors in a fraction, so `1e` is zero.
  if (/[.eE]/.test(token)) return Number(token) || 0;
  if (token !== "-" && BigInt.asIntN(64, BigInt(token)) === BigInt(token)) return BigInt(token);
  return scanner.fail(`${token} is not a 64-bit integer`, "write a smaller number, or quote it", start);
}

/**
 * Applies precedence by rotating the tree, as ojg does. A second argument is rotated like any right operand, so
 * `match(@.a, 'x' || 'y')` means `match(@.a, 'x') || 'y'`.
 */
function settle(term: Term, dialect: Dialect): Term {
  if (term.kind !== "operation" || term.settled) return term;
  const left = settle(term.left, dialect);
  const isLogical = left.kind === "operation" && (left.operator === "&&" || left.operator === "||");
  if (dialect.standard && term.operator === "!" && isLogical)
    return { ...left, left: settle({ ...term, left: left.left }, dialect) };
  const yieldsTo = (right: Term | undefined): right is Operation =>
    right?.kind === "operation" && precedenceOf(term.operator, dialect) <= precedenceOf(right.operator, dialect);
  const right = term.right && (yieldsTo(term.right) ? term.right : settle(term.right, dialect));
  if (!yieldsTo(right)) return { ...term, left, right, settled: true };
  return settle({ ...right, settled: undefined, left: { ...term, left, right: right.left } }, dialect);
}

function emit(term: Term, script: Instruction[]): void {
  const instruction: Instruction = term.kind === "operation" ? { kind: "operator", operator: term.operator } : term;
  const previous = script.at(-1);
  const counted = previous?.kind === "operator" && previous.operator === "count";
  if (!counted) script.push(instruction);
  else script.push(term.kind === "query" ? { kind: "nodes", query: term.query } : literal(null));
  if (term.kind !== "operation") return;
  emit(term.left, script);
  if (operators[term.operator].arity === 2) emit(term.right ?? literal(null), script);
}
