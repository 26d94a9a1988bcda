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
  if (typeof value !== "object" || value === null) return undefined;
  if (isList(value)) return typeof key === "number" ? value[key] : undefined;
  // All that an object inherits is a function, apart from `__proto__`.
  const member: unknown = value[key];
  return typeof member === "function" || (key === "__proto__" && !Object.hasOwn(value, key))
    ? undefined
    : (member as Json | undefined);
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
  if (isList(a)) return isList(b) && a.length === b.length && equalItems(a, b);
  if (!isObject(a) || !isObject(b)) return false;
  let count = 0;
  for (const key in a) {
    if (!equal(a[key], child(b, key))) return false;
    count++;
  }
  return count === Object.keys(b).length;
}

function equalItems(a: JsonList, b: JsonList): boolean {
  const { start, tail } = sharedEnds(a, b);
  for (let index = start; index < a.length - tail; index++) if (!equal(a[index], b[index])) return false;
  return true;
}

/** The span in which two lists differ by identity: `start` items at the front and `tail` at the back are shared. */
export interface SharedEnds {
  readonly start: number;
  readonly tail: number;
}

const longList = 256;

/** Every check of an edited route table asks about the same two long lists in turn. */
let lastCompared: { readonly a: JsonList; readonly b: JsonList; readonly ends: SharedEnds } | undefined;

export function sharedEnds(a: JsonList, b: JsonList): SharedEnds {
  const shortest = Math.min(a.length, b.length);
  if (lastCompared && (lastCompared.a === a ? lastCompared.b === b : lastCompared.a === b && lastCompared.b === a))
    return lastCompared.ends;
  let start = 0;
  while (start < shortest && a[start] === b[start]) start++;
  let tail = 0;
  while (tail < shortest - start && a[a.length - 1 - tail] === b[b.length - 1 - tail]) tail++;
  const ends = { start, tail };
  if (shortest >= longList) lastCompared = { a, b, ends };
  return ends;
}

/** Recurses no deeper than `limit`, so it is safe on any input. */
export function nestsDeeperThan(value: Json | undefined, limit: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (limit === 0) return true;
  if (isList(value)) return value.some((item) => nestsDeeperThan(item, limit - 1));
  for (const key in value) if (nestsDeeperThan(value[key], limit - 1)) return true;
  return false;
}

/** Without its null members at any depth, which the API server drops. */
export function withoutNulls(value: Json): Json {
  if (isList(value)) return value.map(withoutNulls);
  if (!isObject(value)) return value;
  const members = Object.entries(value).filter(([, member]) => member !== null);
  return Object.fromEntries(members.map(([key, member]) => [key, withoutNulls(member)]));
}

/** The RFC 6901 form of a path. */
export const toPointer = (path: Path): string =>
  path.map((key) => `/${String(key).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");

/** Text that is the same for values that are `equal`. */
export const canonicalText = (value: unknown): string =>
  JSON.stringify(value, (_key, member: unknown) =>
    isObject(member) ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1))) : member,
  );

export const without = (node: JsonObject, ...fields: readonly string[]): JsonObject =>
  Object.fromEntries(Object.entries(node).filter(([field]) => !fields.includes(field)));
