import { canonicalText, isObject, valueAt, type JsonObject } from "../lib/json.js";
import type { Fault } from "./rule.js";

/**
 * The value that must be unchanged for a fault to count as the one that was stored. A parser stops at its first error,
 * so that error says nothing of the rest of a script, a pattern or a TypedStruct: a second one may hide behind it.
 */
export function judgedText({ code, path }: Fault, resource: JsonObject | undefined): string {
  // Each command of a format string is reported by itself.
  if (code === "PW207") return "";
  if (code === "PW202") {
    const holders = path.map((_, end) => valueAt(resource, ...path.slice(0, end)));
    return canonicalText(holders.findLast((holder) => isObject(holder) && "type_url" in holder) ?? null);
  }
  const value = valueAt(resource, ...path);
  return typeof value === "string" ? value : "";
}
