import { Ajv, type DefinedError, type SchemaObject } from "ajv";
import { child, isList, objectAt, withoutNulls, type Json, type Path } from "./json.js";
import { memoised } from "./memo.js";
import { isRfc3339, nearest, quoted, sortOf } from "./text.js";

/** The part of JSON Schema that is also valid in a CRD, and that `schemaFaults` can put into words. */
export interface JsonSchema {
  readonly type: keyof typeof typeNames;
  readonly description?: string;
  /** As in a CRD, an object that lists its properties can have no others. */
  readonly properties?: Readonly<Record<string, JsonSchema>>;
  readonly additionalProperties?: JsonSchema;
  readonly "x-kubernetes-preserve-unknown-fields"?: true;
  readonly required?: readonly string[];
  readonly items?: JsonSchema;
  readonly maxItems?: number;
  readonly enum?: readonly string[];
  readonly minLength?: 1;
  readonly maxLength?: number;
  readonly minimum?: number;
  readonly maximum?: number;
  readonly format?: "date-time";
}

export interface SchemaFault {
  readonly path: Path;
  readonly cause: string;
  readonly fix?: string;
}

const typeNames = {
  object: "an object",
  array: "a list",
  string: "a string",
  integer: "an integer",
  boolean: "true or false",
} as const;

/** As plain JSON Schema, in which an object is open unless it says otherwise. */
export function closed(schema: JsonSchema): SchemaObject {
  const { properties, items, additionalProperties } = schema;
  return {
    ...schema,
    ...(items && { items: closed(items) }),
    ...(additionalProperties && { additionalProperties: closed(additionalProperties) }),
    ...(properties && {
      properties: Object.fromEntries(Object.entries(properties).map(([key, inner]) => [key, closed(inner)])),
      additionalProperties: false,
    }),
  };
}

const validatorOf = memoised((schema: JsonSchema) =>
  new Ajv({
    allErrors: true,
    verbose: true,
    ownProperties: true,
    keywords: ["x-kubernetes-preserve-unknown-fields"],
    formats: { "date-time": isRfc3339 },
  }).compile(closed(schema)),
);

function pathTo(pointer: string, root: Json): Path {
  let node: Json | undefined = root;
  return pointer
    .split("/")
    .slice(1)
    .map((token) => {
      const key = isList(node) ? Number(token) : token.replaceAll("~1", "/").replaceAll("~0", "~");
      node = child(node, key);
      return key;
    });
}

function causeOf(error: DefinedError): string {
  switch (error.keyword) {
    case "type":
      return `must be ${typeNames[error.params.type as JsonSchema["type"]]}, not ${sortOf(error.data as Json)}`;
    case "enum":
      return `must be one of ${error.params.allowedValues.join(", ")}`;
    case "minimum":
      return `must be at least ${error.params.limit}`;
    case "maximum":
      return `must be at most ${error.params.limit}`;
    case "maxItems":
      return `has more than ${error.params.limit} items`;
    case "maxLength":
      return `is longer than ${error.params.limit} characters`;
    case "minLength":
      return "must not be empty";
    case "format":
      return "must be a time such as 2027-01-31T12:00:00Z";
    default:
      return error.message ?? "is not valid";
  }
}

/** The cause and fix for a name that is none of the `known` ones. */
export function unknownName(noun: string, name: string, known: readonly string[]): Omit<SchemaFault, "path"> {
  const guess = nearest(name, known);
  return { cause: `there is no ${noun} ${quoted(name)}`, fix: guess && `write ${guess}` };
}

function faultOf(error: DefinedError, root: Json): SchemaFault {
  const path = pathTo(error.instancePath, root);
  if (error.keyword === "required") return { path: [...path, error.params.missingProperty], cause: "it is missing" };
  if (error.keyword !== "additionalProperties") return { path, cause: `it ${causeOf(error)}` };
  const field = error.params.additionalProperty;
  const known = Object.keys(objectAt(error.parentSchema, "properties") ?? {});
  return { path: [...path, field], ...unknownName("field", field, known) };
}

/** One fault for each place at which `value` does not fit. A null member counts as absent, as it does for the API server. */
export function schemaFaults(value: Json, schema: JsonSchema): SchemaFault[] {
  const validate = validatorOf(schema);
  const written = withoutNulls(value);
  if (validate(written)) return [];
  const faults = new Map<string, SchemaFault>();
  for (const error of validate.errors as DefinedError[]) {
    const fault = faultOf(error, written);
    const key = JSON.stringify(fault.path);
    if (!faults.has(key)) faults.set(key, fault);
  }
  return [...faults.values()];
}
