import { Ajv, type ErrorObject, type ValidateFunction } from "ajv";
import formats from "ajv-formats";
import { RE2JS } from "re2js";
import type { KubeObject } from "../../kube/object.js";
import { messageOf } from "../../lib/errors.js";
import { objectAt, stringAt, stringsAt, type Json, type JsonObject } from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import { clip, listed, quoted } from "../../lib/text.js";
import { ExpansionError } from "../problem.js";

function compile(template: KubeObject): ValidateFunction {
  // Tenants choose the text that a pattern runs on, so matching must take linear time.
  const regExp = (pattern: string): { test(text: string): boolean; toString(): string } => {
    const compiled = RE2JS.compile(pattern);
    return { test: (text) => compiled.matcher(text).find(), toString: () => pattern };
  };
  const ajv = new Ajv({
    useDefaults: true,
    allowUnionTypes: true,
    logger: false,
    code: { regExp: Object.assign(regExp, { code: "re2js" }) },
  });
  formats.default(ajv);
  try {
    const schema = objectAt(template, "spec", "parameters");
    // It would make the validator answer with a promise.
    if (schema?.$async !== undefined) throw new Error("$async is not supported");
    return ajv.compile({ type: "object", additionalProperties: false, ...schema });
  } catch (error) {
    throw unusable(template, error);
  }
}

const validatorOf = memoised(compile);

function unusable(template: KubeObject, error: unknown): ExpansionError {
  const cause = `its parameters are not a usable JSON Schema: ${clip(messageOf(error), 300)}`;
  return new ExpansionError(`${templatePlace(template)}.parameters`, cause, "correct the schema");
}

export const templatePlace = ({ metadata }: KubeObject): string => `PatchTemplate ${metadata.name} spec`;

export const parameterNames = (template: KubeObject): string[] =>
  Object.keys(objectAt(template, "spec", "parameters", "properties") ?? {}).sort();

/** The first thing wrong with `values`, which get their defaults. Throws ExpansionError for a fault of the schema's. */
export function faultIn(values: Json, template: KubeObject): ErrorObject | undefined {
  const validate = validatorOf(template);
  try {
    return validate(values) ? undefined : validate.errors?.[0];
  } catch (error) {
    // A schema that refers to itself compiles, and then overflows the stack.
    throw unusable(template, error);
  }
}

function describe({ instancePath, message, params, keyword }: ErrorObject, template: KubeObject): [string, string] {
  const subject = instancePath ? `parameter ${instancePath.slice(1).replaceAll("/", ".")}` : "the parameters";
  const details = params as JsonObject;
  const see = `see spec.parameters of the PatchTemplate ${template.metadata.name}`;
  if (keyword === "enum")
    return [`${subject} ${message}`, `use one of: ${listed(stringsAt(details, "allowedValues"), 10) || see}`];
  if (keyword !== "additionalProperties") return [`${subject} ${message}`, see];
  const known = instancePath ? see : `use one of: ${listed(parameterNames(template), 12)}`;
  return [`${subject} cannot have ${quoted(stringAt(details, "additionalProperty") ?? "")}`, known];
}

/** The values that `given` stands for, with the template's defaults filled in. */
export function valuesFor(template: KubeObject, given: Json, place: string): JsonObject {
  const values = structuredClone(given ?? {});
  const error = faultIn(values, template);
  if (error) throw new ExpansionError(place, ...describe(error, template));
  return objectAt(values) ?? {};
}
