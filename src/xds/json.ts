/** Config and Kubernetes objects are plain JSON that is never changed in place, so identity implies equality. */
export type Json = null | boolean | number | string | JsonList | JsonObject;
export type JsonList = readonly Json[];
export interface JsonObject {
  readonly [key: string]: Json;
}
/** Member names and list positions, from the outside in. */
export type Path = readonly (string | number)[];

export const isList = (value: unknown): value is JsonList => Array.isArray(value);

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** A member or an item. Inherited names such as `constructor` are absent, as they are in Go. */
export function child(value: Json | undefined, key: string | number): Json | undefined {
  if (isList(value)) return typeof key === "number" ? value[key] : undefined;
  return isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/** Assignment for an object under construction, which treats `__proto__` as an ordinary key. */
export function setMember(target: Record<string, Json>, key: string, value: Json): void {
  if (key !== "__proto__") target[key] = value;
  else Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
}

export function valueAt(value: Json | undefined, ...path: Path): Json | undefined {
  for (const key of path) value = child(value, key);
  return value;
}

export function objectAt(value: Json | undefined, ...path: Path): JsonObject | undefined {
  const found = valueAt(value, ...path);
  return isObject(found) ? found : undefined;
}

export function stringAt(value: Json | undefined, ...path: Path): string | undefined {
  const found = valueAt(value, ...path);
  return typeof found === "string" ? found : undefined;
}

/** Also reads the decimal strings that protojson writes for 64-bit integers. */
export function numberAt(value: Json | undefined, ...path: Path): number | undefined {
  const found = valueAt(value, ...path);
  if (typeof found === "string" && /^-?\d+$/.test(found)) return Number(found);
  return typeof found === "number" ? found : undefined;
}

const none: JsonList = Object.freeze([]);

/** An absent list is an empty one, as in protobuf. */
export function listAt(value: Json | undefined, ...path: Path): JsonList {
  const found = valueAt(value, ...path);
  return isList(found) ? found : none;
}

export const objectsAt = (value: Json | undefined, ...path: Path): readonly JsonObject[] =>
  listAt(value, ...path).filter(isObject);

export const stringsAt = (value: Json | undefined, ...path: Path): readonly string[] =>
  listAt(value, ...path).filter((item) => typeof item === "string");

/** Deep equality that ignores member order and does not descend into shared nodes. */
export function equal(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (isList(a)) return isList(b) && a.length === b.length && a.every((item, index) => equal(item, b[index]));
  if (!isObject(a) || !isObject(b)) return false;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => equal(a[key], child(b, key)));
}

/** The span in which two lists differ by identity: `start` items at the front and `tail` at the back are shared. */
export function sharedEnds(a: JsonList, b: JsonList): { start: number; tail: number } {
  const shortest = Math.min(a.length, b.length);
  let start = 0;
  while (start < shortest && a[start] === b[start]) start++;
  let tail = 0;
  while (tail < shortest - start && a[a.length - 1 - tail] === b[b.length - 1 - tail]) tail++;
  return { start, tail };
}

/** The RFC 6901 form of a path. */
export const toPointer = (path: Path): string =>
  path.map((key) => `/${String(key).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
