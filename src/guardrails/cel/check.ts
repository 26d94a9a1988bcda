import type { CelEnv, CelType, parse } from "@bufbuild/cel";
import { unknownName } from "../../lib/json-schema.js";
import { bool, dyn, listOf, mapOf, string, type Type } from "./types.js";

/* The library's own checker handles only constants and names. This one follows CEL's rules, with the library's overloads. */

export type Expr = ReturnType<typeof parse>["expr"];
type Kind<Case> = Extract<Expr["exprKind"], { case: Case }>["value"];
type Scope = ReadonlyMap<string, Type>;

export class CelTypeError extends Error {
  constructor(
    cause: string,
    readonly fix?: string,
  ) {
    super(cause);
  }
}

function refuseName(noun: string, name: string, known: Iterable<string>): never {
  const { cause, fix } = unknownName(noun, name, [...known]);
  throw new CelTypeError(cause, fix);
}

const typeNames = ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];
const numbers = ["int", "uint", "double"];

const fits = (type: Type, { name }: Type | CelType): boolean =>
  type.name === "dyn" || name === "dyn" || type.name === name;

const isComparable = (a: Type, b: Type): boolean =>
  fits(a, b) || [a, b].some(({ name }) => name === "null_type") || [a, b].every(({ name }) => numbers.includes(name));

const common = (types: readonly Type[]): Type =>
  types[0] &&
  types.every((type) => type === types[0] || (type.name === types[0]?.name && !type.element && !type.fields))
    ? types[0]
    : dyn;

export function expectBool(type: Type, what: string): void {
  if (!fits(type, bool)) throw new CelTypeError(`${what} must be a bool, not ${type.name}`);
}

/** The library looks a zone up only when the rule runs, which may be months later. */
function expectTimeZone(operand: Expr | undefined): void {
  const constant = operand?.exprKind.case === "constExpr" ? operand.exprKind.value.constantKind : undefined;
  if (constant?.case !== "stringValue" || /^[+-]?\d\d:\d\d$/.test(constant.value)) return;
  try {
    new Intl.DateTimeFormat("en-US", { timeZone: constant.value });
  } catch {
    refuseName("time zone", constant.value, Intl.supportedValuesOf("timeZone"));
  }
}

function member(type: Type, name: string): Type {
  const fields = type.fields?.();
  if (fields) return (Object.hasOwn(fields, name) && fields[name]) || refuseName("field", name, Object.keys(fields));
  if (!fits(type, mapOf(dyn))) throw new CelTypeError(`${type.name} has no fields, such as ${name}`);
  return type.element ?? dyn;
}

/** Throws CelTypeError. Adds the variables that the expression reads to `used`. */
export function typeOf(root: Expr, variables: Scope, { funcs }: CelEnv, used: Set<string>): Type {
  function overloaded(name: string, target: Type | undefined, args: readonly Type[]): Type {
    const overloads = funcs.find(name) ?? refuseName("function", name, new Set([...funcs].map((func) => func.name)));
    const results = [...overloads]
      .filter((func) => (target && func.target ? fits(target, func.target) : !target && !func.target))
      .filter((func) => func.arguments.length === args.length)
      .filter((func) => func.arguments.every((wanted, at) => fits(args[at] ?? dyn, wanted)))
      .map(({ result }): Type => ({ name: result.name }));
    if (results.length > 0) return common(results);
    const given = [...(target ? [target] : []), ...args].map((type) => type.name).join(", ");
    throw new CelTypeError(`${name.replace(/^[_@]|_$/g, "")} does not apply to (${given})`);
  }

  function call({ function: name, target, args: operands }: Kind<"callExpr">, scope: Scope): Type {
    const args = operands.map((operand) => visit(operand, scope));
    const [first = dyn, second = dyn, third = dyn] = args;
    const qualified = target?.exprKind.case === "identExpr" ? `${target.exprKind.value.name}.${name}` : "";
    if (funcs.find(qualified)) return overloaded(qualified, undefined, args);
    if (/^get[A-Z]/.test(name)) expectTimeZone(operands[0]);
    switch (name) {
      case "_&&_":
      case "_||_":
      case "@not_strictly_false":
        for (const arg of args) expectBool(arg, "a condition");
        return bool;
      case "_?_:_":
        expectBool(first, "a condition");
        // The step of `filter` keeps the list that it has built so far, or adds to it.
        return second.name === "list" && third.name === "list" && !third.element ? second : common([second, third]);
      case "_[_]":
        if (
          !["list", "map", "dyn"].includes(first.name) ||
          (first.name === "list" && !isComparable(second, { name: "int" }))
        )
          throw new CelTypeError(`${first.name} cannot be indexed by ${second.name}`);
        return first.element ?? dyn;
      case "_+_":
        if (first.name === "list" && second.name === "list") return first.element ? common([first, second]) : second;
        break;
      case "_==_":
      case "_!=_":
      case "@in": {
        const other = name !== "@in" ? second : second.name === "list" ? (second.element ?? dyn) : dyn;
        if (!isComparable(first, other)) throw new CelTypeError(`${first.name} is never equal to ${other.name}`);
      }
    }
    return overloaded(name, target && visit(target, scope), args);
  }

  function loop(fold: Kind<"comprehensionExpr">, scope: Scope): Type {
    const range = visit(fold.iterRange, scope);
    if (!["list", "map", "dyn"].includes(range.name))
      throw new CelTypeError(`${range.name} has no items to go through`);
    const item = range.name === "list" ? (range.element ?? dyn) : range.element || range.fields ? string : dyn;
    const start = new Map(scope).set(fold.accuVar, visit(fold.accuInit, scope));
    const end = visit(fold.loopStep, new Map(start).set(fold.iterVar, item));
    return visit(fold.result, start.set(fold.accuVar, end));
  }

  function visit(expr: Expr | undefined, scope: Scope): Type {
    const kind = expr?.exprKind;
    switch (kind?.case) {
      case "constExpr":
        return {
          name: (kind.value.constantKind.case ?? "dyn").replace(/(64)?Value$/, "").replace("null", "null_type"),
        };
      case "identExpr": {
        const { name } = kind.value;
        const type = scope.get(name) ?? (typeNames.includes(name) ? { name: "type" } : undefined);
        if (type === variables.get(name)) used.add(name);
        return type ?? refuseName("variable", name, scope.keys());
      }
      case "selectExpr": {
        const type = member(visit(kind.value.operand, scope), kind.value.field);
        return kind.value.testOnly ? bool : type;
      }
      case "listExpr": {
        const items = kind.value.elements.map((item) => visit(item, scope));
        return items.length > 0 ? listOf(common(items)) : { name: "list" };
      }
      case "structExpr":
        if (kind.value.messageName) throw new CelTypeError("messages cannot be built here", "write a map");
        for (const { keyKind, value } of kind.value.entries) {
          if (keyKind.case === "mapKey") visit(keyKind.value, scope);
          visit(value, scope);
        }
        return { name: "map" };
      case "callExpr":
        return call(kind.value, scope);
      case "comprehensionExpr":
        return loop(kind.value, scope);
      default:
        return dyn;
    }
  }

  return visit(root, variables);
}
