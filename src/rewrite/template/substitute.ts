import type { Budget } from "../../lib/budget.js";
import { child, isList, isObject, listAt, stringAt, valueAt, type Json, type JsonObject } from "../../lib/json.js";
import { compact } from "../entries.js";

/** Each directive names a parameter, and takes these other members. `$if` stands among ordinary ones. */
export const directives: Readonly<Record<string, readonly string[]>> = {
  $param: [],
  $switch: ["$cases"],
  $each: ["$item"],
  $if: [],
};

/** Inside `$item`, the name of the current item. */
export const itemName = "item";

const isUnset = (value: Json | undefined): boolean => value === undefined || value === null || value === false;

/**
 * Puts parameter values in place of directives. A value takes the place of a whole node and is never read again, so it
 * cannot inject structure or directives. What an unset parameter leaves empty is dropped.
 */
export function substitute(node: Json | undefined, values: JsonObject, budget: Budget): Json | undefined {
  budget.spend();
  if (isList(node)) {
    const items = node.map((item) => substitute(item, values, budget)).filter((item) => item !== undefined);
    return items.length === 0 && node.length > 0 ? undefined : items;
  }
  if (!isObject(node)) return node;
  const given = (directive: string): Json | undefined =>
    valueAt(values, ...(stringAt(node, directive) ?? "").split("."));
  if ("$if" in node && isUnset(given("$if"))) return undefined;
  if ("$param" in node) return given("$param");
  if ("$switch" in node) return substitute(child(node.$cases, caseOf(given("$switch"))), values, budget);
  if ("$each" in node) {
    const items = listAt(given("$each")).map((item) => substitute(node.$item, { ...values, [itemName]: item }, budget));
    return items.length > 0 ? items.filter((item) => item !== undefined) : undefined;
  }
  const members = Object.entries(node).filter(([key]) => key !== "$if");
  const result = compact(Object.fromEntries(members.map(([key, member]) => [key, substitute(member, values, budget)])));
  return Object.keys(result).length === 0 && members.length > 0 && !("$if" in node) ? undefined : result;
}

const caseOf = (value: Json | undefined): string => (typeof value === "string" ? value : JSON.stringify(value ?? null));
