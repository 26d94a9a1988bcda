import { isList, isObject, type Json, type JsonList, type JsonObject } from "../../lib/json.js";
import { JsonPathError } from "./error.js";

export class ListLiteral {
  constructor(readonly items: readonly Value[]) {}
}

export class RegexLiteral {
  constructor(readonly pattern: string) {}
}

/** ojg tells integers from fractions, so here a bigint is Go's int64 and a number its float64. */
export type Value =
  undefined | null | boolean | bigint | number | string | symbol | JsonList | JsonObject | ListLiteral | RegexLiteral;

/** What a path that matches no node yields. */
export const nothing = undefined;

export const fromJson = (json: Json): Value =>
  typeof json === "number" && Number.isInteger(json) && Math.abs(json) < 2 ** 63 ? BigInt(json) : json;

export const isNumeric = (value: Value): value is bigint | number =>
  typeof value === "bigint" || typeof value === "number";

export function containerKind(value: Value): "list" | "object" | undefined {
  if (isList(value) || value instanceof ListLiteral) return "list";
  return isObject(value) && !(value instanceof RegexLiteral) ? "object" : undefined;
}

/** Go's `==` on two interface values, which panics when both are slices or both are maps. */
export function identical(left: Value, right: Value): boolean {
  const kind = containerKind(left);
  if (!kind || kind !== containerKind(right)) return left === right;
  throw new JsonPathError("panic", `a filter compares two ${kind}s`, "compare a string, number or boolean inside them");
}
