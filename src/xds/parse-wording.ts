import type { DescMessage } from "@bufbuild/protobuf";
import { isObject, numberAt, valueAt, type Json } from "../lib/json.js";
import { byNearness, listed, nearest, quoted, sortOf } from "../lib/text.js";
import { durationFromUnits } from "./duration.js";
import type { ParseError } from "./parse-error.js";
import { typeNameOf, typeUrl } from "./resource.js";
import type { Schema } from "./schema.js";

export interface Wording {
  readonly cause: string;
  readonly fix: string;
}

export function unknownField(name: string, message: DescMessage): Wording {
  const names = message.fields.map((field) => field.name);
  const meant = nearest(name, names);
  const close = byNearness(name, names).map((candidate) => candidate.name);
  return {
    cause: `${message.name} has no field ${quoted(name)}`,
    fix: meant ? `write ${meant}` : names.length > 0 ? `use one of its fields: ${listed(close)}` : "remove it",
  };
}

/** `mayQuote` is false where the refused value is not the author's own text. */
export function describeParseProblem({ path, problem }: ParseError, schema: Schema, mayQuote = true): Wording {
  const field = path.findLast((key) => typeof key === "string") ?? "the value";
  const subject = typeof path.at(-1) === "number" ? `item ${path.at(-1)} of ${field}` : field;
  const given = (found: Json): string =>
    !mayQuote || typeof found === "object" ? sortOf(found) : typeof found === "string" ? quoted(found) : String(found);
  switch (problem.kind) {
    case "unknown-field":
      return unknownField(problem.name, problem.message);
    case "both-spellings":
      return {
        cause: `${problem.field.name} is already set, and ${problem.field.jsonName} is the same field again`,
        fix: `write ${problem.field.name}: Envoy Gateway patches the snake_case form`,
      };
    case "oneof":
      return {
        cause: `${problem.field.parent.name} takes only one of ${problem.other.name} and ${problem.field.name}`,
        fix: `replace the whole ${problem.field.parent.name} in one operation, with just one of them`,
      };
    case "missing-type":
      return {
        cause: `${subject} has no "@type"`,
        fix: 'add "@type": type.googleapis.com/<the full name of its message type>',
      };
    case "unknown-type":
      return {
        cause: `Envoy Gateway ${schema.version} knows no type ${quoted(typeNameOf(problem.url))}`,
        fix: typeFix(typeNameOf(problem.url), schema),
      };
    case "enum": {
      const names = problem.enum.values.map((value) => value.name);
      const meant = typeof problem.found === "string" ? nearest(problem.found, names) : undefined;
      return {
        cause: `${subject} has no value ${given(problem.found)}`,
        fix: meant ? `write ${meant}` : `use one of ${listed(names, 12)}`,
      };
    }
    case "duration":
      return {
        cause: `${subject} takes seconds as a string, not ${given(problem.found)}`,
        fix: `write ${(mayQuote && durationMeant(problem.found)) || 'a duration such as "1.5s"'}`,
      };
    case "value":
      return {
        cause: `${subject} must be ${problem.expected}, not ${given(problem.found)}`,
        fix: (mayQuote && valueFix(problem.found, problem.expected)) || `give it ${problem.expected}`,
      };
  }
}

function typeFix(name: string, schema: Schema): string {
  const names = schema.messageNames();
  const sameName = names.filter((known) => known.endsWith(name.slice(name.lastIndexOf("."))));
  const meant =
    byNearness(name, sameName)[0]?.name ?? byNearness(name, names).find(({ distance }) => distance <= 3)?.name;
  return meant
    ? `write ${typeUrl(meant)}`
    : "use a v3 type from Envoy's API, or wrap a private extension's config in xds.type.v3.TypedStruct";
}

function durationMeant(found: Json): string | undefined {
  const seconds = numberAt(found) ?? numberAt(found, "seconds");
  const meant = durationFromUnits(seconds === undefined && typeof found === "string" ? found : `${seconds}s`);
  return meant && `"${meant}"`;
}

function valueFix(found: Json, expected: string): string | undefined {
  if (found === null) return "leave no gaps or nulls in a list: append with /-";
  if (expected === "a list") return "put it in a list, or append it with a path that ends in /-";
  if (expected === "an object" && typeof found === "string" && /[:{]/.test(found))
    return "write the value as nested YAML, not as a block of text";
  if (expected === "a string" && typeof found !== "object") return `quote it: "${String(found)}"`;
  if (expected === "true or false" && (found === "true" || found === "false")) return `write ${found} without quotes`;
  return isObject(found) && valueAt(found, "value") !== undefined
    ? "write the bare value, without {value: …} around it"
    : undefined;
}
