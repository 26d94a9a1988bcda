import type { KubeObject } from "../../kube/object.js";
import { isList, isObject, listAt, valueAt, type Json, type JsonObject } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import type { Schema } from "../../xds/schema.js";
import { planTemplate } from "../expand.js";
import { ExpansionError } from "../problem.js";
import { faultIn, parameterNames } from "./parameters.js";
import { directives, itemName } from "./substitute.js";

function checkDirective(node: JsonObject, names: readonly string[], place: string): void {
  const used = Object.keys(directives).filter((directive) => directive in node);
  const expected = used.flatMap((directive) => [directive, ...(directives[directive] ?? [])]);
  const standsAlone = used.some((directive) => directive !== "$if");
  const stray = Object.keys(node).find((key) => (standsAlone || key.startsWith("$")) && !expected.includes(key));
  const missing = expected.find((key) => !(key in node));
  if (stray)
    throw new ExpansionError(
      place,
      `${quoted(stray)} has no meaning here`,
      "use $param, $if, $switch with $cases, or $each with $item",
    );
  if (missing) throw new ExpansionError(place, `it lacks ${missing}`, "add it");
  for (const directive of used) {
    const reference = node[directive];
    if (typeof reference === "string" && names.includes(reference.split(".")[0] ?? "")) continue;
    throw new ExpansionError(
      `${place}.${directive}`,
      "it does not name a declared parameter",
      "declare it under spec.parameters.properties",
    );
  }
}

function checkNode(node: Json | undefined, names: readonly string[], place: string): void {
  if (isList(node)) node.forEach((item, index) => checkNode(item, names, `${place}[${index}]`));
  if (!isObject(node)) return;
  checkDirective(node, names, place);
  for (const [key, member] of Object.entries(node))
    checkNode(member, key === "$item" ? [...names, itemName] : names, `${place}.${key}`);
}

/** Tries the template on its schema's `examples`, and on no parameters if it takes that. Throws ExpansionError. */
export function checkTemplate(template: KubeObject, schema: Schema): void {
  const needsParameters = faultIn({}, template) !== undefined;
  const bodies = ["merges", "jsonPatches"].filter((key) => listAt(template, "spec", key).length > 0);
  if (bodies.length === 0) throw new ExpansionError("spec", "the template is empty", "give merges or jsonPatches");
  for (const key of bodies) checkNode(valueAt(template, "spec", key), parameterNames(template), `spec.${key}`);
  for (const [index, example] of listAt(template, "spec", "parameters", "examples").entries())
    planTemplate(template, example, `spec.parameters.examples[${index}]`, schema);
  if (!needsParameters) planTemplate(template, {}, "spec.parameters", schema);
}
