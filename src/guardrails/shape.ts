import { child, isList, isObject, type Json } from "../lib/json.js";
import { nearest, quoted, sortOf } from "../lib/text.js";

/** The part of OpenAPI that the CRD uses. Guardrails from files meet no API server, and ajv is too slow to load for them. */
export interface Shape {
  readonly type: "object" | "array" | "string" | "integer" | "boolean";
  readonly description?: string;
  readonly properties?: Readonly<Record<string, Shape>>;
  readonly additionalProperties?: Shape;
  readonly "x-kubernetes-preserve-unknown-fields"?: true;
  readonly required?: readonly string[];
  readonly items?: Shape;
  readonly maxItems?: number;
  readonly enum?: readonly string[];
  readonly minLength?: number;
  readonly maxLength?: number;
  readonly minimum?: number;
  readonly format?: "date-time";
}

/** Something wrong with a guardrail. */
export interface Fault {
  readonly place: string;
  readonly cause: string;
  readonly fix?: string;
}

const types = {
  object: ["an object", isObject],
  array: ["a list", isList],
  string: ["a string", (value: Json) => typeof value === "string"],
  integer: ["an integer", Number.isSafeInteger],
  boolean: ["true or false", (value: Json) => typeof value === "boolean"],
} as const;

const isTime = (text: string): boolean =>
  /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/.test(text) && !Number.isNaN(Date.parse(text));

function unmet(value: Json, shape: Shape): string | undefined {
  const [name, fits] = types[shape.type];
  if (!fits(value)) return `must be ${name}, not ${sortOf(value)}`;
  if (typeof value === "number" && value < (shape.minimum ?? -Infinity)) return `must be at least ${shape.minimum}`;
  if (isList(value) && value.length > (shape.maxItems ?? Infinity)) return `has more than ${shape.maxItems} items`;
  if (typeof value !== "string") return undefined;
  if (shape.enum && !shape.enum.includes(value)) return `must be one of ${shape.enum.join(", ")}`;
  if (shape.format && !isTime(value)) return "must be a time such as 2027-01-31T12:00:00Z";
  if (value.length > (shape.maxLength ?? Infinity)) return `is longer than ${shape.maxLength} characters`;
  return value.length < (shape.minLength ?? 0) ? "must not be empty" : undefined;
}

export function misfits(value: Json, shape: Shape, place: string): Fault[] {
  const problem = unmet(value, shape);
  if (problem) return [{ place, cause: `it ${problem}` }];
  const { items, properties, additionalProperties, required = [] } = shape;
  if (isList(value) && items) return value.flatMap((item, index) => misfits(item, items, `${place}[${index}]`));
  if (!isObject(value) || !(properties ?? additionalProperties)) return [];
  const missing = required.filter((key) => (child(value, key) ?? null) === null);
  return [
    ...missing.map((key) => ({ place: `${place}.${key}`, cause: "it is missing" })),
    ...Object.entries(value).flatMap(([key, member]) => {
      const inner = properties && Object.hasOwn(properties, key) ? properties[key] : additionalProperties;
      if (inner) return member === null ? [] : misfits(member, inner, `${place}.${key}`);
      return [{ place: `${place}.${key}`, ...unknown("field", key, Object.keys(properties ?? {})) }];
    }),
  ];
}

export function unknown(noun: string, name: string, known: readonly string[]): Omit<Fault, "place"> {
  const guess = nearest(name, known);
  return { cause: `there is no ${noun} ${quoted(name)}`, fix: guess && `write ${guess}` };
}
