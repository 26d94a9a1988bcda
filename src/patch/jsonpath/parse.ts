// The grammar of ojg (jp/parse.go), which differs from RFC 9535 in many small ways.
import type { Dialect } from "./dialect.js";
import { readFilter } from "./parse-filter.js";
import { Scanner } from "./scanner.js";
import type { Query, Segment } from "./syntax.js";

const bareName = /[\w#%;?^{|}~\u0080-\uffff]+/y;
const standardName = /[\w#%;?^{}~\u0080-\uffff]+/y;
const standardSlice =
  /(?:(-?\d+)[ \t\r\n]*)?:[ \t\r\n]*(?:(-?\d+)[ \t\r\n]*)?(?::[ \t\r\n]*(?:(-?\d+)[ \t\r\n]*)?)?\]/y;
const slice = /(?:(-?\d+) *)?:(?: *(-?\d+)(?::(-?\d+)?)?| *:(-?\d+)?)?\]/y;
/** ojg marks an omitted slice bound with this number, so writing it out omits the bound too. */
const omitted = 2 ** 31 - 1;
const useBrackets = "put a name that holds punctuation in brackets, as in ['@type'] or ['x-id']";

export function parse(expression: string, dialect: Dialect): Query {
  const scanner = new Scanner(expression, dialect);
  const query = readQuery(scanner);
  if (scanner.next) scanner.unexpected('".", "[" or the end', useBrackets);
  return query;
}

/** The text of the anchor, and then of each segment. */
export function splitSegments(expression: string, dialect: Dialect): string[] {
  const ends: number[] = [];
  readQuery(new Scanner(expression, dialect), ends);
  return ends.map((end, index) => expression.slice(ends[index - 1], end));
}

function readQuery(scanner: Scanner, ends?: number[]): Query {
  const anchor = scanner.take("$") ? "$" : scanner.take("@") ? "@" : undefined;
  const segments: Segment[] = [];
  ends?.push(scanner.position);
  let segment = readSegment(scanner, anchor === undefined);
  while (segment) {
    segments.push(segment);
    ends?.push(scanner.position);
    segment = readSegment(scanner, segment.kind === "descent");
  }
  // ojg swallows a stray anchor and ends the path there.
  scanner.match(/[$@]/y);
  return { anchor, segments };
}

function readSegment(scanner: Scanner, dotIsOptional: boolean): Segment | undefined {
  const { standard } = scanner.dialect;
  if (standard && !dotIsOptional) scanner.match(/[ \t\r\n]+(?=[.[])/y);
  if (scanner.take("..")) return { kind: "descent" };
  if (scanner.match(/\.?\*/y)) return { kind: "wildcard" };
  if (scanner.take("[")) return readBracket(scanner.skipSpaces());
  const dotted = scanner.take(".");
  const name = dotted || dotIsOptional ? scanner.match(standard ? standardName : bareName)?.[0] : undefined;
  if (name) return { kind: "keys", keys: [name] };
  return dotted ? scanner.unexpected("a name", useBrackets) : undefined;
}

function readBracket(scanner: Scanner): Segment {
  const bounds = scanner.match(scanner.dialect.standard ? standardSlice : slice);
  if (bounds) {
    const [start, end, step] = [bounds[1], bounds[2], bounds[3] ?? bounds[4]].map((digits) => bound(digits, scanner));
    return { kind: "slice", start, end, step };
  }
  const segment = readSelector(scanner);
  scanner.close("]");
  return segment;
}

function readSelector(scanner: Scanner): Segment {
  if (scanner.take("*")) return { kind: "wildcard" };
  if (scanner.take("?")) return { kind: "filter", script: readFilter(scanner, readQuery) };
  const keys = [readKey(scanner)];
  while (scanner.skipSpaces().take(",")) keys.push(readKey(scanner.skipSpaces()));
  if (scanner.next === ":") scanner.fail("a slice is malformed", "write it alone and without spaces, as in [1:3]");
  return { kind: "keys", keys };
}

function readKey(scanner: Scanner): string | number {
  const digits = scanner.match(/-?\d+/y)?.[0];
  if (digits) return integer(digits, scanner);
  return (
    scanner.quoted() ??
    scanner.unexpected("a quoted name, a position, a slice, * or ?", "write ['name'], [0], [1:3], [*] or [?(…)]")
  );
}

function integer(digits: string, scanner: Scanner): number {
  const wrapped = BigInt.asIntN(64, BigInt(digits));
  if (scanner.dialect.standard && wrapped !== BigInt(digits))
    scanner.fail(`${digits} is not a 64-bit integer`, "write a smaller number");
  return Number(wrapped);
}

function bound(digits: string | undefined, scanner: Scanner): number | undefined {
  const value = digits === undefined ? omitted : integer(digits, scanner);
  return value === omitted ? undefined : value;
}
