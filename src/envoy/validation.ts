import { getOption, type DescEnumValue, type DescField, type DescMessage } from "@bufbuild/protobuf";
import { child, type JsonObject } from "../lib/json.js";
import { runtimeValue } from "../xds/bootstrap.js";
import { violationsOf } from "../xds/constraints.js";
import { all, strings, within } from "./compose.js";
import type { Rule, RuleContext } from "./rule.js";
import { durationInRange } from "./values/duration.js";

function reportDeprecated(used: DescField | DescEnumValue, subject: string, context: RuleContext): void {
  const { schema, bootstrap, report } = context;
  const option = schema.registry.getExtension(
    `envoy.annotations.disallowed_by_default${used.kind === "field" ? "" : "_enum"}`,
  );
  // An enum value is named as a sibling of its enum.
  const scope = used.kind === "field" ? used.parent.typeName : used.parent.typeName.replace(/\.\w+$/, "");
  const switches = [`envoy.deprecated_features:${scope}.${used.name}`, "envoy.features.enable_all_deprecated_features"];
  const allowed = switches.some((key) => runtimeValue(bootstrap, key) === true);
  const fix = "use what Envoy's API reference gives in its place";
  if (option && getOption(used, option) === true && !allowed)
    report("PW224", [], `Envoy no longer allows ${subject}`, fix);
  else report("PW700", [], `${subject} is deprecated`, fix);
}

function deprecation(field: DescField): Rule[] {
  const name = `${field.parent.name}.${field.name}`;
  const retired = field.fieldKind === "enum" ? field.enum.values.filter((value) => value.deprecated) : [];
  if (!field.deprecated && retired.length === 0) return [];
  return [
    (node, context) => {
      const given = child(node, field.name);
      const value = retired.find((known) => (given === undefined ? known.number === 0 : known.name === given));
      const subject = given === undefined ? `leaving ${name} unset` : `${value?.name} in ${name}`;
      if (value) reportDeprecated(value, subject, within(context, field.name));
      if (field.deprecated && given !== undefined) reportDeprecated(field, name, within(context, field.name));
    },
  ];
}

/** Envoy does not look at durations in maps. */
function durations(field: DescField): Rule[] {
  if (field.message?.typeName !== "google.protobuf.Duration" || field.fieldKind === "map") return [];
  const rule = strings(field.fieldKind === "list" ? `${field.name}.*` : field.name, durationInRange);
  return [(node, context) => (field.name in node ? rule(node, context) : undefined)];
}

const fieldRules = [deprecation, durations];
const compiled = new WeakMap<DescMessage, Rule>();

/** MessageUtil::validate for one message, those nested in it aside: deprecations, durations and constraints. */
export function validate(node: JsonObject, message: DescMessage, context: RuleContext): void {
  const rule = compiled.get(message) ?? all(...fieldRules.flatMap((rulesOf) => message.fields.flatMap(rulesOf)));
  compiled.set(message, rule);
  rule(node, context);
  for (const { path, field, demand } of violationsOf(node, message, context.schema))
    context.report("PW201", path, `in ${message.name}, ${field} ${demand}`, "give it a value that meets this");
}
