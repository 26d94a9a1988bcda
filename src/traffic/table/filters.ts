import { unlimited } from "../../lib/budget.js";
import { child, equal, isList, isObject, objectAt, objectsAt, stringAt, without } from "../../lib/json.js";
import type { Json, JsonObject } from "../../lib/json.js";
import { parseFilterName } from "../../xds/names.js";
import { payloadOf, payloadType } from "../../xds/payload.js";
import type { Schema } from "../../xds/schema.js";
import type { Filter } from "../walk.js";
import { policyNamedBy } from "./owners.js";
import type { RunningFilter } from "./types.js";

const wrapperType = "envoy.config.route.v3.FilterConfig";
const withMatcherType = "envoy.extensions.common.matching.v3.ExtensionWithMatcher";

/** Such as `jwt_authn`. Envoy tells a filter by the type of its config, whatever its name. */
export const familyOf = ({ type, name }: Pick<RunningFilter, "type" | "name">): string =>
  type === "" ? parseFilterName(name).family : (/^envoy\.extensions\.filters\.http\.(\w+)\./.exec(type)?.[1] ?? "");

/** The fields of an Any, through a TypedStruct too. */
export const bodyOf = (any: JsonObject | undefined, schema: Schema): JsonObject =>
  any ? without(payloadOf(any, schema, unlimited())?.body ?? any, "@type") : {};

/** Envoy's Lua filter runs the route's script, or the one that the route names, and only otherwise its own. */
function luaOn(
  { default_source_code, inline_code, source_codes, ...config }: JsonObject,
  { name, source_code, ...own }: JsonObject,
): JsonObject {
  const inline = inline_code === undefined ? undefined : { inline_string: inline_code };
  const script =
    source_code ?? (typeof name === "string" ? child(source_codes, name) : (default_source_code ?? inline));
  return { ...config, ...own, ...(script !== undefined && { script }) };
}

/**
 * A route that names a requirement gets that one, and the filter's rules do not count. If the filter lacks it,
 * `missing_requirement` is true. Envoy Gateway hashes a provider's settings into its name, so `providers` becomes a list
 * of those in use, and each `provider_name` a position in it.
 */
function jwtOn({ requirement_map, providers, rules, ...config }: JsonObject, own: JsonObject): JsonObject {
  const used: string[] = [];
  const numbered = (requirement: Json): Json =>
    JSON.parse(JSON.stringify(requirement), (key, value: Json) => {
      if (key !== "provider_name" || typeof value !== "string") return value;
      return used.includes(value) ? used.indexOf(value) : used.push(value) - 1;
    }) as Json;
  const named = (name: string): JsonObject => {
    const requirement = child(requirement_map, name);
    return requirement === undefined ? { missing_requirement: true } : { requirement: numbered(requirement) };
  };
  const ruleOf = ({ match = {}, requires = {}, requirement_name: name }: JsonObject): JsonObject => ({
    match,
    ...(typeof name === "string" ? named(name) : { requirement: numbered(requires) }),
  });
  const name = stringAt(own, "requirement_name");
  const resolved =
    name === undefined
      ? { ...config, ...(rules !== undefined && { rules: objectsAt(rules).map(ruleOf) }) }
      : { ...without(config, "filter_state_rules"), ...named(name) };
  return used.length > 0 ? { ...resolved, providers: used.map((each) => child(providers, each) ?? {}) } : resolved;
}

/** `later` on top of `earlier`, member by member. Its lists take the place of the others, or follow them. */
function merged(earlier: JsonObject, later: JsonObject, lists: "replace" | "append"): JsonObject {
  const members = Object.entries(later).map(([key, value]): [string, Json] => {
    const old = child(earlier, key);
    if (isObject(old) && isObject(value)) return [key, merged(old, value, lists)];
    return [key, lists === "append" && isList(old) && isList(value) ? [...old, ...value] : value];
  });
  return { ...earlier, ...Object.fromEntries(members) };
}

/** `levels` are the per-route configs, and the most specific comes first. */
type Resolver = (config: JsonObject, levels: readonly JsonObject[]) => JsonObject;

const mostSpecific: Resolver = (config, [own]) => ({ ...config, ...own });

const filledInFromWider: Resolver = (config, levels) => ({
  ...config,
  ...levels.reduceRight((wider, own) => merged(without(wider, "disabled"), own, "replace"), {}),
});

const allInTurn: Resolver = (config, levels) => levels.reduce((sum, own) => merged(sum, own, "append"), config);

/** By family, where an override does more than set fields. The last five read every level (getAllPerFilterConfig). */
const resolvers = new Map<string, Resolver>([
  ["lua", (config, [own]) => luaOn(config, own ?? {})],
  ["jwt_authn", (config, [own]) => jwtOn(config, own ?? {})],
  ["rbac", (config, [own]) => (own ? (objectAt(own, "rbac") ?? {}) : config)],
  ["cors", filledInFromWider],
  ["ext_authz", filledInFromWider],
  ["ext_proc", filledInFromWider],
  ["set_filter_state", (config, levels) => allInTurn(config, levels.toReversed())],
  [
    "header_mutation",
    (config, levels) => allInTurn(config, config.most_specific_header_mutations_wins ? levels.toReversed() : levels),
  ],
]);

interface Override {
  readonly disabled: boolean;
  readonly any?: JsonObject;
}

/** PerFilterConfigs in source/common/router: any entry but a disabling one also enables the filter. */
function overrideIn(holder: JsonObject, name: string): Override | undefined {
  const entry = objectAt(holder, "typed_per_filter_config", name);
  if (!entry) return undefined;
  if (payloadType(entry) !== wrapperType) return { disabled: false, any: entry };
  const disabled = entry.disabled === true;
  const any = disabled ? undefined : objectAt(entry, "config");
  return { disabled, any: payloadType(any) === "" ? undefined : any };
}

/** Undefined where the filter does not run. `holders` have per-filter configs, and the most specific comes first. */
export function filterOn(node: Filter, holders: readonly JsonObject[], schema: Schema): RunningFilter | undefined {
  const name = stringAt(node, "name") ?? "";
  const overrides = holders.flatMap((holder) => overrideIn(holder, name) ?? []);
  if (overrides[0]?.disabled ?? node.disabled) return undefined;
  const override = overrides.find(({ any }) => any)?.any;
  const levels = overrides.flatMap(({ any }) => (any ? [bodyOf(any, schema)] : []));
  const [own] = levels;
  if (own?.disabled === true) return undefined;

  const conditional = payloadType(node.typed_config) === withMatcherType;
  const any = conditional
    ? objectAt(bodyOf(node.typed_config, schema), "extension_config", "typed_config")
    : node.typed_config;
  const [type, general] = [payloadType(any), bodyOf(any, schema)];
  const family = familyOf({ type, name });
  const resolve = resolvers.get(family);
  const config = !resolve && own && payloadType(override) === type ? own : (resolve ?? mostSpecific)(general, levels);
  const owner = policyNamedBy(parseFilterName(name).instance ?? stringAt(config, "config", "stat_prefix"));
  return { name, type, node, config, override, conditional, owner };
}

/** As `filterOn`, where each request first draws one of `clusters`, whose overrides come before the route's. */
export function filterAcross(
  node: Filter,
  clusters: readonly JsonObject[],
  holders: readonly JsonObject[],
  schema: Schema,
): RunningFilter | undefined {
  const each = clusters.map((cluster) => filterOn(node, [cluster, ...holders], schema));
  const first = each.find((filter) => filter !== undefined);
  return first && (each.every((other) => equal(other?.config, first.config)) ? first : { ...first, conditional: true });
}
