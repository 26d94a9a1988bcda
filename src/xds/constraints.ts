import { Buffer } from "node:buffer";
import {
  getOption,
  hasOption,
  toJson,
  type DescField,
  type DescMessage,
  type DescOneof,
  type Message,
} from "@bufbuild/protobuf";
import type { Budget } from "../lib/budget.js";
import { child, isList, isObject, listAt, objectAt, type Json, type JsonObject, type Path } from "../lib/json.js";
import { memoised } from "../lib/memo.js";
import { durationNanos } from "./duration.js";
import { scalarKinds } from "./scalars.js";
import type { Schema } from "./schema.js";
import { walk } from "./walk.js";
import { anyType } from "./well-known.js";

/** A broken protoc-gen-validate rule. `demand` completes "<field> …", as in "must be at least 1". */
export interface Violation {
  readonly path: Path;
  readonly field: string;
  readonly demand: string;
}

/** Gives the demand that a value fails. */
type Test = (value: Json) => string | undefined;
type Check = (node: JsonObject) => readonly Violation[];

const none: readonly Violation[] = [];

/** The `validate.rules` option of a field, as JSON. */
export function rulesOf(field: DescField, schema: Schema): JsonObject | undefined {
  const option = schema.registry.getExtension("validate.rules");
  if (!option?.message || !field.proto.options || !hasOption(field, option)) return undefined;
  return toJson(option.message, getOption(field, option) as Message, { useProtoFieldName: true }) as JsonObject;
}

const headerPatterns = {
  HTTP_HEADER_NAME: /^:?[0-9a-zA-Z!#$%&'*+-.^_|~`]+$/,
  // eslint-disable-next-line no-control-regex
  HTTP_HEADER_VALUE: /^[^\x00-\x08\x0a-\x1f\x7f]*$/,
};

const demand =
  (holds: (value: Json) => boolean, text: string): Test =>
  (value) =>
    holds(value) ? undefined : text;
const text = (value: Json): string => (typeof value === "string" ? value : JSON.stringify(value));
const count = (value: Json): number => (isList(value) ? value.length : isObject(value) ? Object.keys(value).length : 0);
const length = (value: Json, kind: string): number =>
  kind === "bytes" ? Buffer.byteLength(text(value), "base64") : [...text(value)].length;

function magnitude(value: Json, kind: string): number | bigint {
  if (kind === "duration") return durationNanos(value) ?? NaN;
  return kind.endsWith("64") && /^-?\d+$/.test(text(value)) ? BigInt(text(value)) : Number(value);
}

/** Each rule that applies to one value: `bound` is its argument, `kind` the rule group (`string`, `uint32`, …). */
const valueRules: Readonly<Record<string, (bound: Json, kind: string, group: JsonObject) => Test>> = {
  const: (bound) => demand((value) => value === bound, `must be ${text(bound)}`),
  in: (bound) =>
    demand((value) => listAt(bound).includes(value), `must be one of ${listAt(bound).map(text).join(", ")}`),
  not_in: (bound) =>
    demand((value) => !listAt(bound).includes(value), `must not be ${listAt(bound).map(text).join(" or ")}`),
  gt: (bound, kind) =>
    demand((value) => magnitude(value, kind) > magnitude(bound, kind), `must be greater than ${text(bound)}`),
  gte: (bound, kind) =>
    demand((value) => magnitude(value, kind) >= magnitude(bound, kind), `must be at least ${text(bound)}`),
  lt: (bound, kind) =>
    demand((value) => magnitude(value, kind) < magnitude(bound, kind), `must be less than ${text(bound)}`),
  lte: (bound, kind) =>
    demand((value) => magnitude(value, kind) <= magnitude(bound, kind), `must be at most ${text(bound)}`),
  min_len: (bound, kind) =>
    Number(bound) === 1
      ? demand((value) => value !== "", "must not be empty")
      : demand((value) => length(value, kind) >= Number(bound), `must have a length of at least ${text(bound)}`),
  max_len: (bound, kind) =>
    demand((value) => length(value, kind) <= Number(bound), `must have a length of at most ${text(bound)}`),
  max_bytes: (bound) =>
    demand((value) => Buffer.byteLength(text(value)) <= Number(bound), `must have at most ${text(bound)} bytes`),
  prefix: (bound) => demand((value) => text(value).startsWith(text(bound)), `must start with ${JSON.stringify(bound)}`),
  suffix: (bound) => demand((value) => text(value).endsWith(text(bound)), `must end with ${JSON.stringify(bound)}`),
  pattern: (bound) => {
    const pattern = new RegExp(text(bound));
    return demand((value) => pattern.test(text(value)), `must match ${text(bound)}`);
  },
  well_known_regex: (bound, _kind, group) => {
    if (group.strict === false)
      return demand((value) => !/[\0\r\n]/.test(text(value)), "must not hold a line break or NUL");
    const name = bound === "HTTP_HEADER_NAME";
    const pattern = name ? headerPatterns.HTTP_HEADER_NAME : headerPatterns.HTTP_HEADER_VALUE;
    return demand((value) => pattern.test(text(value)), `must be a valid header ${name ? "name" : "value"}`);
  },
  // The normal form names every defined value.
  defined_only: (bound) =>
    demand((value) => !bound || typeof value === "string", "must be one of the enum's defined values"),
  min_items: (bound) => demand((value) => count(value) >= Number(bound), `must have at least ${text(bound)} item(s)`),
  max_items: (bound) => demand((value) => count(value) <= Number(bound), `must have at most ${text(bound)} item(s)`),
  min_pairs: (bound) => demand((value) => count(value) >= Number(bound), `must have at least ${text(bound)} member(s)`),
  unique: (bound) =>
    demand((value) => !bound || new Set(listAt(value)).size === count(value), "must not repeat an item"),
};

/** Every rule name that is interpreted. A test holds the descriptors to it. */
export const interpretedRules: ReadonlySet<string> = new Set([
  ...Object.keys(valueRules),
  "required",
  "skip",
  "strict",
  "ignore_empty",
  "items",
  "keys",
  "values",
]);

/** An upper bound below the lower one asks for a value outside the two. */
function outsideTest(group: JsonObject, kind: string): Test | undefined {
  const [low, high] = [
    ["gt", "gte"],
    ["lt", "lte"],
  ].map((names) => Object.entries(group).find(([name]) => names.includes(name)));
  if (!low || !high || magnitude(high[1], kind) >= magnitude(low[1], kind)) return undefined;
  const tests = [high, low].map(([name, bound]) => valueRules[name]?.(bound, kind, group));
  return (value) => {
    const [tooHigh, tooLow] = tests.map((test) => test?.(value));
    return tooHigh && tooLow && `${tooHigh}, or ${tooLow.replace("must be ", "")}`;
  };
}

function valueTest(rules: JsonObject | undefined, field: DescField): Test {
  const tests = Object.entries(rules ?? {}).flatMap(([kind, group]) => {
    if (!isObject(group)) return [];
    const outside = outsideTest(group, kind);
    if (outside) return [outside];
    return Object.entries(group).flatMap(([name, bound]): Test[] => {
      const named =
        kind === "enum" && isList(bound)
          ? bound.map((number) => field.enum?.value[Number(number)]?.name ?? number)
          : bound;
      const test = valueRules[name]?.(named, kind, group);
      if (!test) return [];
      return [
        group.ignore_empty === true
          ? (value) => (value === "" || value === 0 || value === "0" ? undefined : test(value))
          : test,
      ];
    });
  });
  return (value) => {
    for (const test of tests) {
      const failed = test(value);
      if (failed) return failed;
    }
    return undefined;
  };
}

/** What the generated code reads from a field that is not set; undefined where it then checks nothing. */
function unsetValue(field: DescField): Json | undefined {
  if (field.fieldKind === "list") return [];
  if (field.fieldKind === "map") return {};
  if (field.message || field.oneof || field.proto.proto3Optional) return undefined;
  return field.enum ? field.enum.values[0]?.name : scalarKinds[field.scalar].zero;
}

function fieldCheck(field: DescField, rules: JsonObject): Check {
  const required = !field.oneof && Object.values(rules).some((group) => child(group, "required") === true);
  const unset = unsetValue(field);
  const whole = valueTest(rules, field);
  const inner = objectAt(rules, "repeated", "items") ?? objectAt(rules, "map", "values");
  const keys = objectAt(rules, "map", "keys");
  const [innerTest, keyTest] = [valueTest(inner, field), valueTest(keys, field)];
  const broken = (demand: string, ...at: Path): Violation => ({ path: [field.name, ...at], field: field.name, demand });

  return (node) => {
    const value = child(node, field.name) ?? unset;
    if (value === undefined) return required ? [broken("is required")] : none;
    const failed = whole(value);
    if (!inner && !keys) return failed ? [broken(failed)] : none;
    const violations = failed ? [broken(failed)] : [];
    for (const [key, entry] of isList(value) ? value.entries() : Object.entries(objectAt(value) ?? {})) {
      const [badKey, badEntry] = [keyTest(key), innerTest(entry)];
      if (badKey ?? badEntry)
        violations.push(broken(badKey ? `has a key that ${badKey}` : `has an entry that ${badEntry}`, key));
    }
    return violations;
  };
}

function oneofCheck(oneof: DescOneof, schema: Schema): Check[] {
  const option = schema.registry.getExtension("validate.required");
  if (!option || getOption(oneof, option) !== true) return [];
  const names = oneof.fields.map((field) => field.name);
  const violation = { path: [], field: `one of ${names.join(", ")}`, demand: "is required" };
  return [(node) => (names.some((name) => name in node) ? none : [violation])];
}

interface Compiled {
  readonly checks: readonly Check[];
  readonly skipped: ReadonlySet<DescField>;
}

const compile = memoised((message: DescMessage, schema: Schema): Compiled => {
  const checks = message.oneofs.flatMap((oneof) => oneofCheck(oneof, schema));
  const skipped = new Set<DescField>();
  for (const field of message.fields) {
    const rules = rulesOf(field, schema);
    if (!rules) continue;
    checks.push(fieldCheck(field, rules));
    // The generator writes no nested call for a field that has `any` rules, whatever the field's type.
    if (child(rules.message, "skip") === true || (rules.any && field.message?.typeName !== anyType)) skipped.add(field);
  }
  return { checks, skipped };
});

/** The rules that one message breaks, those of nested messages aside. */
export function violationsOf(node: JsonObject, message: DescMessage, schema: Schema): Violation[] {
  const violations: Violation[] = [];
  for (const check of compile(message, schema).checks) for (const violation of check(node)) violations.push(violation);
  return violations;
}

/** Whether validating a message leaves this field's own rules unchecked. */
export const isSkipped = (field: DescField, schema: Schema): boolean =>
  compile(field.parent, schema).skipped.has(field);

/** Go's generated `Validate()`, which stops at an Any. Nodes shared with `previous` are taken to be valid. */
export function firstViolation(
  root: JsonObject,
  type: DescMessage,
  options: { schema: Schema; budget: Budget; previous?: JsonObject },
): Violation | undefined {
  let first: Violation | undefined;
  walk(root, type, options, ({ node, message, path, field }) => {
    if (first || message.typeName === anyType || (field && isSkipped(field, options.schema))) return false;
    const [violation] = violationsOf(node, message, options.schema);
    if (violation) first = { ...violation, path: [...path, ...violation.path] };
    return !first;
  });
  return first;
}
