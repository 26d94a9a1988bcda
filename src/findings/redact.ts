import { Buffer } from "node:buffer";
import { unlimited } from "../lib/budget.js";
import { child, isList, isObject, stringAt, type Json, type JsonObject, type Path } from "../lib/json.js";
import { isSensitive } from "../xds/fields.js";
import type { ResourceType } from "../xds/resource.js";
import { fieldOf, snakeCase, type Schema } from "../xds/schema.js";
import { walk } from "../xds/walk.js";

export const mark = "[redacted]";

/** Whether it is a header, a variable or a matcher that is named for a credential. */
export const namesCredential = (node: Json | undefined): boolean =>
  /authorization|cookie|token|secret|password|api[-_]?key/i.test(stringAt(node, "key") ?? stringAt(node, "name") ?? "");

/** Whether this member holds what such a header or parameter is compared with. */
export const matchesCredential = (node: Json | undefined, key: string | number): boolean =>
  String(key).endsWith("_match") && namesCredential(node);

export function blank(value: Json, key: string): Json {
  if (typeof value === "string")
    return key === "@type" ? value : snakeCase(key) === "inline_bytes" ? Buffer.from(mark).toString("base64") : mark;
  if (isList(value)) return value.map((item) => blank(item, key));
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).map(([name, member]) => [name, blank(member, name)]))
    : value;
}

/** A path through a TypedStruct is in normal form, which its author may not have written. */
function blankAt(node: Json, [key, ...rest]: Path, holder = ""): Json {
  if (key === undefined) return blank(node, holder);
  if (isList(node)) return node.map((item, index) => (index === key ? blankAt(item, rest, holder) : item));
  if (!isObject(node)) return node;
  const written =
    child(node, key) === undefined ? Object.keys(node).find((name) => snakeCase(name) === key) : String(key);
  return written === undefined ? node : { ...node, [written]: blankAt(node[written] ?? null, rest, written) };
}

/** The resource without the values that Envoy would hide in a config dump. Other nodes stay shared. */
export function redacted(resource: JsonObject, type: ResourceType, schema: Schema): JsonObject {
  let result: Json = resource;
  walk(resource, schema.resource(type), { schema, budget: unlimited() }, ({ node, message, path }) => {
    for (const key of Object.keys(node)) {
      const field = fieldOf(message, key);
      if (field && isSensitive(field, schema)) result = blankAt(result, [...path, key]);
    }
  });
  return result;
}
