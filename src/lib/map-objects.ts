import { isList, isObject, type Json, type JsonObject, type Path } from "./json.js";

/** Rewrites each object in `root`, innermost first. `path` is valid only during the call. What is left alone stays shared. */
export function mapObjects(root: JsonObject, rewrite: (node: JsonObject, path: Path) => JsonObject): JsonObject {
  const path: (string | number)[] = [];

  function member(key: string | number, value: Json): Json {
    if (!isList(value) && !isObject(value)) return value;
    path.push(key);
    const mapped = isList(value) ? list(value) : object(value);
    path.pop();
    return mapped;
  }

  function list(items: readonly Json[]): Json {
    const mapped = items.map((item, index) => member(index, item));
    return mapped.every((item, index) => item === items[index]) ? items : mapped;
  }

  function object(node: JsonObject): JsonObject {
    const mapped = Object.entries(node).map(([key, value]) => [key, member(key, value)] as const);
    return rewrite(mapped.every(([key, value]) => value === node[key]) ? node : Object.fromEntries(mapped), path);
  }

  return object(root);
}
