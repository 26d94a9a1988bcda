import { child, objectAt, stringAt, type Json, type JsonObject } from "../lib/json.js";
import { quoted } from "../lib/text.js";
import { mayHaveExtension, type Extension } from "../release/build.js";
import { payloadType } from "../xds/payload.js";
import { typeNameOf, typeUrl } from "../xds/resource.js";
import { isTypedStruct } from "../xds/well-known.js";
import { joined } from "./compose.js";
import type { Rule, RuleContext } from "./rule.js";

/** What Envoy does with the value of a field, beyond validating it as part of its parent. */
export interface Reading {
  /** It builds nothing from the value, and unpacks no Any in it. */
  readonly unread?: boolean;
  /** It unpacks the payload and does not validate it. */
  readonly unvalidated?: boolean;
  /** It builds the value only after this event, such as `a request needs it`. */
  readonly after?: string;
  /** It unpacks the payload as this other type. */
  readonly as?: string;
  /** What it asks of the payload in this place only. */
  readonly rule?: Rule;
}

/** A field that holds an extension, or that Envoy treats in a way of its own. `owner` is the message that has it. */
export type Slot = (value: JsonObject, owner: JsonObject, context: RuleContext) => Reading;

export const read: Reading = {};
export const unread: Reading = { unread: true };

/** The Any of an extension entry, or the value itself where that is an Any. */
export const anyOf = (value: JsonObject): JsonObject | undefined =>
  "@type" in value ? value : objectAt(value, "typed_config");

export const extensionType = (entry: Json | undefined): string => payloadType(child(entry, "typed_config"));

function onlyInOtherImages(name: string, { report }: RuleContext): void {
  const cause = `${quoted(name)} is not in the stock image, so only its schema is known`;
  report("PW832", [], cause, "try the patch on a test proxy first");
}

function explainMissing(category: string, entry: JsonObject, context: RuleContext): void {
  const { extensions } = context.build;
  const type = payloadType(anyOf(entry));
  if (type === "") {
    const named = extensions.all.find((known) => known.category === category && known.name === entry.name);
    const [example] = named?.types.filter((candidate) => !isPerRouteType(candidate)) ?? [];
    const fix = `give it a typed_config with ${example ? `"@type": "${typeUrl(example)}"` : 'an "@type"'}`;
    return context.report("PW203", [], "Envoy finds an extension by the type of its config, and there is none", fix);
  }
  const elsewhere = extensions.withType(type).map((known) => known.category);
  if (elsewhere.length === 0 && mayHaveExtension(context.build, context.schema.find(type)))
    return onlyInOtherImages(type, context);
  const [cause, fix] =
    elsewhere.length > 0
      ? [`belongs to ${joined(elsewhere, "and")}, and this place takes ${category}`, `use an extension of ${category}`]
      : [`selects no extension of ${category} in this build of Envoy`, "use another type, or an image that has it"];
  context.report("PW203", "typed_config" in entry ? ["typed_config"] : [], `${quoted(type)} ${cause}`, fix);
}

/** The extension that an entry selects by its type. Envoy skips an optional entry that selects none. */
export function lookUp(
  category: string,
  entry: JsonObject,
  context: RuleContext,
  optional = false,
): Extension | undefined {
  const type = payloadType(anyOf(entry));
  const extension = context.build.extensions.find(category, type);
  if (!extension && !optional) explainMissing(category, entry, context);
  if (extension && !context.build.stock.extensions.find(category, type)) onlyInOtherImages(type, context);
  return extension;
}

const isPerRouteType = (type: string): boolean => /PerRoute|Override$|\.CorsPolicy$/.test(type);

/** Both of a filter's types select it, and it then unpacks the config as the one that the place calls for. */
const readingAs = (wanted: string | undefined, entry: JsonObject): Reading =>
  wanted === undefined || wanted === payloadType(anyOf(entry)) ? read : { as: wanted };

/** An entry that Envoy looks up by type. One that comes over xDS has no type yet. */
export const extensionOf =
  (category: string, reading = read): Slot =>
  (entry, owner, context) => {
    if ("config_discovery" in entry) return read;
    const extension = lookUp(category, entry, context, entry.is_optional === true || owner.is_optional === true);
    if (!extension) return unread;
    const wanted = extension.types.length > 1 ? extension.types.find((type) => !isPerRouteType(type)) : undefined;
    return { ...reading, ...readingAs(wanted, entry) };
  };

/** For an entry that Envoy looks up by the `@type` as it stands, which therefore cannot be a TypedStruct. */
export const plainAny =
  (slot: Slot): Slot =>
  (entry, owner, context) => {
    if (!isTypedStruct(typeNameOf(stringAt(entry, "typed_config", "@type") ?? ""))) return slot(entry, owner, context);
    context.report("PW203", ["typed_config"], "Envoy takes no TypedStruct in this place", 'name the type in "@type"');
    return unread;
  };

/** An entry that Envoy looks up by its name, whatever its type. */
export const extensionNamed =
  (category: string, key = "name"): Slot =>
  (entry, _owner, context) => {
    const name = stringAt(entry, key) ?? "";
    if (context.build.extensions.hasName(category, name)) return read;
    const cause = `this build of Envoy has no extension of ${category} named ${quoted(name)}`;
    if (context.build.unlisted !== "none") onlyInOtherImages(name, context);
    else context.report("PW203", [key], cause, "correct the name, or use an image that has it");
    return unread;
  };

/** As `extensionNamed`, for an entry whose config is then unpacked as the type of that extension. */
export const extensionTypedByName =
  (category: string): Slot =>
  (entry, owner, context) => {
    const named = context.build.extensions.all.find(
      (known) => known.category === category && known.name === entry.name,
    );
    return named ? readingAs(named.types[0], entry) : extensionNamed(category)(entry, owner, context);
  };

/** The filters that take the same type on a route as in the filter list. */
const sameOnRoutes = new Set(
  `bandwidth_limit bandwidth_share csrf custom_response fault file_server file_system_buffer grpc_json_transcoder
  grpc_json_reverse_transcoder header_to_metadata json_to_metadata local_ratelimit set_filter_state set_metadata
  transform`
    .split(/\s+/)
    .map((name) => `envoy.filters.http.${name}`),
);

const wrapperType = "envoy.config.route.v3.FilterConfig";

function wrapped(wrapper: JsonObject, context: RuleContext): Reading {
  if (wrapper.disabled === true) return unread;
  if (!wrapper.config) context.report("PW216", [], "a FilterConfig needs config or disabled", "set one of them");
  return read;
}

/** PerFilterConfigs in source/common/router/per_filter_config.cc. The key plays no part in the look-up. */
export const perRouteConfig =
  (rules: Readonly<Record<string, Rule>>): Slot =>
  (any, owner, context) => {
    if (stringAt(any, "@type")?.endsWith(wrapperType)) return wrapped(any, context);
    if (owner.config === any && !("@type" in any)) return unread;
    const optional = owner.is_optional === true;
    const filter = lookUp("envoy.filters.http", any, context, optional);
    if (!filter) return unread;
    const isStock = context.build.stock.extensions.hasName(filter.category, filter.name);
    const own = filter.name.endsWith(".rate_limit_quota") ? undefined : filter.types.find(isPerRouteType);
    const wanted = own ?? (sameOnRoutes.has(filter.name) || !isStock ? filter.types[0] : undefined);
    if (wanted) return { ...readingAs(wanted, any), rule: rules[wanted] };
    if (!optional)
      context.report("PW204", [], `${filter.name} takes no config on a route`, "configure it in http_filters");
    return unread;
  };
