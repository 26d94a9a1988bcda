import { getOption, type DescField, type DescMessage, type DescOneof } from "@bufbuild/protobuf";
import { rulesOf } from "../../../src/xds/constraints.js";
import { typeUrl } from "../../../src/xds/resource.js";
import { errs, type Context } from "./context.js";
import { extensionType, usableFields } from "./extensions.js";
import { duration, enumValue, scalar } from "./scalars.js";
import { text } from "./strings.js";

/** The fields on the way to a value, each as `Message.field`. */
export type Trail = readonly string[];

export const step = (field: DescField) => `${field.parent.name}.${field.name}`;

const lastTwo = (trail: Trail) => trail.slice(-2).join(" ");
/** Some messages require themselves, by way of others. */
const deepest = 12;

/** A value for a whole field. */
export function fieldValue(field: DescField, outer: Trail, context: Context) {
  if (field.fieldKind !== "list" && field.fieldKind !== "map") return itemValue(field, outer, context);
  const items = Array.from({ length: context.random.pick([1, 1, 1, 2, 2, 3]) }, () => itemValue(field, outer, context));
  if (field.fieldKind === "list") return errs(context) ? [...items, items[0]] : items;
  return Object.fromEntries(items.map((item) => [mapKey(field, item, context), item]));
}

export function mapKey(field: DescField, value, context: Context): string {
  const type = value?.["@type"]?.split("/").at(-1);
  if (field.name === "typed_extension_protocol_options" && !errs(context)) return type;
  if (field.name === "typed_per_filter_config") return `envoy.filters.http.${type?.split(".")[4]}`;
  return String(scalar(field.mapKey, "key", undefined, context));
}

/** A value for a singular field, or one item or entry of a list or map. */
export function itemValue(field: DescField, outer: Trail, context: Context) {
  const trail = [...outer, step(field)];
  const all = rulesOf(field, context.schema);
  const rules = all?.repeated?.items ?? all?.map?.values ?? all;
  if (field.enum) return enumValue(field.enum, context);
  if (!field.message) return scalar(field.scalar, lastTwo(trail), rules, context);
  const wellKnown = /^google\.protobuf\.(\w+)$/.exec(field.message.typeName)?.[1];
  switch (wellKnown) {
    case undefined:
      return messageValue(field.message, trail, context);
    case "Any":
      return anyValue(trail, context);
    case "Duration":
      return duration(lastTwo(trail), rules, context);
    case "Struct":
    case "Value":
      return { key: text("Struct.value", context) };
    case "ListValue":
      return ["alpha"];
    case "Timestamp":
      return "2030-01-01T00:00:00Z";
    case "FieldMask":
      return "alpha";
    default:
      return wellKnown.endsWith("Value")
        ? scalar(field.message.field.value.scalar, lastTwo(trail), rules, context)
        : {};
  }
}

function anyValue(trail: Trail, context: Context) {
  const type = extensionType(lastTwo(trail), context);
  // An extension's config is a new start, so that it is as full as a value near the top of a resource.
  const value = messageValue(type, trail.length < 4 ? [] : trail, context);
  if (context.random.chance(0.96)) return { "@type": typeUrl(type.typeName), ...value };
  return { "@type": typeUrl("xds.type.v3.TypedStruct"), type_url: typeUrl(type.typeName), value };
}

function isRequired(member: DescField | DescOneof, { schema }: Context) {
  if (member.kind === "oneof") return getOption(member, schema.registry.getExtension("validate.required")!) === true;
  const rules = Object.values(rulesOf(member, schema) ?? {});
  const demanding = rules.some(
    (rule) => rule.required || rule.min_items || rule.min_pairs || rule.min_len || rule.min_bytes,
  );
  const bounded = !member.message && rules.some((rule) => rule.gt !== undefined || Number(rule.gte) > 0 || rule.not_in);
  return (demanding || bounded) && !rules.some((rule) => rule.ignore_empty);
}

/** The schema leaves these optional, but config without them seldom gets far enough to be of interest. */
const customary =
  /^(name|typed_config|config_type|typed_extension_config|sds_config|specifier|address|host_identifier|lb_endpoints|endpoints|stat_prefix)$/;

/** A message with what its rules require, and a few other fields: fewer the deeper it lies. */
export function messageValue(message: DescMessage, trail: Trail, context: Context) {
  if (trail.length > deepest) return {};
  const { random } = context;
  const usable = usableFields(message);
  const extras = Math.min(0.6, 3 / (1 + trail.length / 2) / message.members.length) * (trail.length > 6 ? 0.2 : 1);
  const value = {};
  for (const member of message.members) {
    const needed = isRequired(member, context) || customary.test(member.name);
    if (needed ? errs(context) && random.chance(0.3) : !random.chance(extras)) continue;
    const options = (member.kind === "oneof" ? member.fields : [member]).filter((field) => usable.includes(field));
    const field = random.weighted(
      options.length > 0 ? options.map((field) => [weightOf(field), field]) : [[1, undefined]],
    );
    if (field) value[field.name] = fieldValue(field, trail, context);
  }
  return message.name === "ConfigSource" ? withFetchTimeout(value, context) : value;
}

const weightOf = ({ name }: DescField) =>
  /^(typed_config|socket_address|ads|envoy_grpc|inline_string|endpoint)$/.test(name) ? 5 : 1;

/** The runner cannot wait out Envoy's default of 15 s, so a source gives up at once or, on the ADS stream, never. */
const withFetchTimeout = (source: object, { random }: Context) => ({
  ...source,
  initial_fetch_timeout: "ads" in source && random.chance(0.3) ? "0s" : "0.050s",
});
