import { child, isList, isObject, stringsAt, valueAt, type Json } from "../../lib/json.js";
import { directives } from "./substitute.js";

/** Whether some parameters could make a template's node set this field. */
function maySet(node: Json | undefined, [key, ...rest]: readonly string[]): boolean {
  if (key === undefined || !isObject(node)) return key === undefined && node !== undefined;
  const isOpen = Object.keys(directives).some((directive) => directive !== "$if" && directive in node);
  return isOpen || maySet(child(node, key), rest);
}

function fragmentsIn(node: Json | undefined): Json[] {
  if (isList(node)) return node.flatMap(fragmentsIn);
  if (!isObject(node)) return [];
  return node.merge === undefined ? Object.values(node).flatMap(fragmentsIn) : [node.merge];
}

/**
 * A merge from a template, without the `replace` of each field that unset parameters have dropped. One that no
 * parameters would set is a typo, and stays to be refused.
 */
export function withoutUnsetReplaces(merge: Json, written: Json | undefined): Json {
  if (!isObject(merge) || !isList(merge.replace)) return merge;
  const unset = stringsAt(merge, "replace").filter((field) => {
    const path = field.split(".");
    return valueAt(merge.merge, ...path) === undefined && fragmentsIn(written).some((each) => maySet(each, path));
  });
  return { ...merge, replace: merge.replace.filter((field) => !unset.some((each) => each === field)) };
}
