import type { Budget } from "../../lib/budget.js";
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

export const sameNumber = (left: Value, right: Value): boolean =>
  isNumeric(left) && isNumeric(right) && typeof left !== typeof right && Number(left) === Number(right);

export const itemsOf = (value: Value): readonly Value[] | undefined =>
  value instanceof ListLiteral ? value.items : isList(value) ? value.map(fromJson) : undefined;

const membersOf = (value: Value): ReadonlyMap<string, Value> =>
  new Map(
    itemsOf(value)?.map((item, position) => [String(position), item]) ??
      Object.entries(value as JsonObject).map(([key, member]) => [key, fromJson(member)]),
  );

/** ojg's `scriptEqual`, which compares lists and objects by their members. */
export function sameValue(left: Value, right: Value, budget: Budget): boolean {
  const kind = containerKind(left);
  if (!kind || kind !== containerKind(right)) return left === right || sameNumber(left, right);
  const [mine, theirs] = [membersOf(left), membersOf(right)];
  budget.spend(mine.size + theirs.size);
  return (
    mine.size === theirs.size &&
    [...mine].every(([key, member]) => theirs.has(key) && sameValue(member, theirs.get(key), budget))
  );
}
