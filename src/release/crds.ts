import { groupOf } from "../kube/kinds.js";
import { nameOf, type KubeObject } from "../kube/object.js";
import { isList, isObject, setMember, type Json, type JsonList, type JsonObject, type Path } from "../lib/json.js";
import { fieldPath, isRfc3339 } from "../lib/text.js";

/** An object that the API server would refuse to store. The message names the object and the field. */
export class InvalidObject extends Error {
  constructor(
    object: KubeObject,
    readonly path: Path,
    readonly problem: string,
  ) {
    super(`${object.kind} ${nameOf(object)}: ${fieldPath(path)} ${problem}`);
  }
}

/** One node of a CRD's schema. Numbers are positions in `Crds.shapes`. */
export interface Shape {
  readonly type?: keyof typeof types;
  readonly format?: string;
  readonly pattern?: string;
  readonly default?: Json;
  /** Unknown fields are kept. */
  readonly open?: boolean;
  readonly fields?: Readonly<Record<string, number>>;
  /** The items of a list, or the values of a map. */
  readonly each?: number;
  readonly required?: readonly string[];
  readonly enum?: readonly Json[];
  /** The bounds of a number, or of the size of a string, list or map. */
  readonly min?: number;
  readonly max?: number;
  /** No two items of the list may agree in these fields. With none, no two may be equal. */
  readonly unique?: readonly string[];
  readonly allOf?: readonly number[];
  readonly anyOf?: readonly number[];
  readonly oneOf?: readonly number[];
  readonly not?: number;
  /** Positions in `Crds.rules`. */
  readonly rules?: readonly number[];
}

/** An entry of `x-kubernetes-validations`. */
export interface CrdRule {
  readonly rule: string;
  readonly message?: string;
}

/** The CRDs of one release, and the built-in kinds as far as the twin is shown them. */
export interface Crds {
  /** By `group/Kind`, the position of its shape. */
  readonly kinds: Readonly<Record<string, number>>;
  /** By `group/Kind`, the API versions that its CRD serves, the stored one first. */
  readonly served: Readonly<Record<string, readonly string[]>>;
  /** By `group/version/Kind`, the shape of each served version that differs from the one in `kinds`. */
  readonly versions: Readonly<Record<string, number>>;
  readonly shapes: readonly Shape[];
  readonly rules: readonly CrdRule[];
}

export const rootShapeOf = ({ apiVersion, kind }: KubeObject, { kinds, versions }: Crds): number | undefined =>
  versions[`${apiVersion}/${kind}`] ?? kinds[`${groupOf(apiVersion)}/${kind}`];

const types = {
  object: { name: "an object", fits: isObject },
  array: { name: "a list", fits: isList },
  string: { name: "a string", fits: (value: Json) => typeof value === "string" },
  boolean: { name: "true or false", fits: (value: Json) => typeof value === "boolean" },
  number: { name: "a number", fits: (value: Json) => Number.isFinite(value) },
  integer: { name: "an integer", fits: (value: Json) => Number.isSafeInteger(value) },
  "int-or-string": {
    name: "an integer or a string",
    fits: (value: Json) => typeof value === "string" || Number.isSafeInteger(value),
  },
};

/**
 * The object as the API server would store it: defaults filled in, nulls and unknown fields dropped. Nodes that need no
 * change are shared. Throws InvalidObject for a value of the wrong type; `refusalsOf` checks the other rules.
 * An object of an unknown kind is returned as it is. `prune: false` keeps the fields of a newer release.
 */
export const withCrdDefaults = (object: KubeObject, crds: Crds, { prune = true } = {}): KubeObject =>
  read(object, crds, () => !prune);

/** Whether the CRD of one of Envoy Gateway's own kinds has a field. A key that follows a list is looked up in its items. */
export function hasField({ kinds, shapes }: Crds, kind: string, path: Path): boolean {
  const shapeAt = (index: number | undefined): Shape | undefined => (index === undefined ? undefined : shapes[index]);
  const step = (shape: Shape | undefined, key: string | number): Shape | undefined => {
    if (shape?.each === undefined) return shapeAt(shape?.fields?.[key]);
    return shape.type === "array" && typeof key === "string" ? step(shapeAt(shape.each), key) : shapeAt(shape.each);
  };
  return path.reduce(step, shapeAt(kinds[`gateway.envoyproxy.io/${kind}`])) !== undefined;
}

export interface UnknownField {
  readonly path: Path;
  /** The fields that the CRD has in that place. */
  readonly known: readonly string[];
}

export function unknownFields(object: KubeObject, crds: Crds): UnknownField[] {
  const found: UnknownField[] = [];
  read(object, crds, (field) => found.push(field) > 0);
  return found;
}

function read(object: KubeObject, crds: Crds, keeps: (field: UnknownField) => boolean): KubeObject {
  const { shapes } = crds;
  const root = rootShapeOf(object, crds);
  if (root === undefined) return object;
  const path: (string | number)[] = [];

  const visitAt = (key: string | number, value: Json, index: number): Json => {
    path.push(key);
    const result = visit(value, shapes[index] ?? {});
    path.pop();
    return result;
  };

  const visitList = (list: JsonList, each: number): JsonList => {
    const items = list.map((item, position) => visitAt(position, item, each));
    return items.every((item, position) => item === list[position]) ? list : items;
  };

  const visitObject = (value: JsonObject, { fields = {}, each, open }: Shape): JsonObject => {
    const members: Record<string, Json> = {};
    for (const [key, member] of Object.entries(value)) {
      const index = Object.hasOwn(fields, key) ? fields[key] : each;
      if (index === undefined && (open || keeps({ path: [...path, key], known: Object.keys(fields) })))
        setMember(members, key, member);
      else if (index !== undefined && member !== null) setMember(members, key, visitAt(key, member, index));
    }
    for (const [key, index] of Object.entries(fields)) {
      const fallback = shapes[index]?.default;
      if (fallback !== undefined && !Object.hasOwn(members, key)) members[key] = visitAt(key, fallback, index);
    }
    const keys = Object.keys(members);
    return keys.length === Object.keys(value).length && keys.every((key) => members[key] === value[key])
      ? value
      : members;
  };

  const visit = (value: Json, shape: Shape): Json => {
    const expected = unmet(value, shape);
    if (expected) throw new InvalidObject(object, [...path], `must be ${expected}, not ${describe(value)}`);
    if (isList(value)) return shape.each === undefined ? value : visitList(value, shape.each);
    return isObject(value) ? visitObject(value, shape) : value;
  };

  return visit(object, shapes[root] ?? {}) as KubeObject;
}

/** What the value should have been, if it does not fit. */
function unmet(value: Json, { type, format, pattern }: Shape): string | undefined {
  if (type && !types[type].fits(value)) return types[type].name;
  if (typeof value === "number" && format === "int32" && value !== (value | 0)) return "a 32-bit integer";
  if (typeof value !== "string") return undefined;
  if (format === "date-time" && !(isRfc3339(value) && Date.parse(value) >= 0))
    return "a time such as 2026-01-31T12:00:00Z";
  // Go refuses a quantity while decoding it.
  return type === "int-or-string" && pattern && !new RegExp(pattern).test(value)
    ? "a quantity such as 32Ki"
    : undefined;
}

export function describe(value: Json): string {
  if (isList(value)) return "a list";
  if (isObject(value)) return "an object";
  return JSON.stringify(typeof value === "string" && value.length > 40 ? `${value.slice(0, 40)}…` : value);
}
