import type { ErrorObject, ValidateFunction } from "ajv";
import { clip, listed, quoted } from "../../checks/wording/text.js";
import type { KubeObject } from "../../kube/object.js";
import { objectAt, stringAt, stringsAt, type Json, type JsonObject } from "../../xds/json.js";
import { ExpansionError } from "../problem.js";

const validators = new WeakMap<KubeObject, Promise<ValidateFunction>>();

async function compile(template: KubeObject): Promise<ValidateFunction> {
  const [{ Ajv }, formats, { RE2JS }] = await Promise.all([import("ajv"), import("ajv-formats"), import("re2js")]);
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
  formats.default.default(ajv);
  try {
    return ajv.compile({ type: "object", additionalProperties: false, ...objectAt(template, "spec", "parameters") });
  } catch (error) {
    const cause = `its parameters are not a usable JSON Schema: ${clip(error instanceof Error ? error.message : "", 300)}`;
    throw new ExpansionError(`${templatePlace(template)}.parameters`, cause, "correct the schema");
  }
}

export const templatePlace = ({ metadata }: KubeObject): string => `PatchTemplate ${metadata.name} spec`;

export const parameterNames = (template: KubeObject): string[] =>
  Object.keys(objectAt(template, "spec", "parameters", "properties") ?? {}).sort();

/** Throws ExpansionError when the template's schema does not compile. */
export function validatorOf(template: KubeObject): Promise<ValidateFunction> {
  const validator = validators.get(template) ?? compile(template);
  validators.set(template, validator);
  return validator;
}

function describe({ instancePath, message, params, keyword }: ErrorObject, template: KubeObject): [string, string] {
  const subject = instancePath ? `parameter ${instancePath.slice(1).replaceAll("/", ".")}` : "the parameters";
  const details = params as JsonObject;
  const see = `see "kubectl get patchtemplate ${template.metadata.name} -o yaml"`;
  if (keyword === "enum")
    return [`${subject} ${message}`, `use one of: ${listed(stringsAt(details, "allowedValues"), 10) || see}`];
  if (keyword !== "additionalProperties") return [`${subject} ${message}`, see];
  const known = instancePath ? see : `use one of: ${listed(parameterNames(template), 12)}`;
  return [`${subject} cannot have ${quoted(stringAt(details, "additionalProperty") ?? "")}`, known];
}

/** The values that `given` stands for, with the template's defaults filled in. */
export async function valuesFor(template: KubeObject, given: Json, place: string): Promise<JsonObject> {
  const validate = await validatorOf(template);
  const values = structuredClone(given ?? {});
  const [error] = validate(values) ? [] : (validate.errors ?? []);
  if (error) throw new ExpansionError(place, ...describe(error, template));
  return objectAt(values) ?? {};
}
