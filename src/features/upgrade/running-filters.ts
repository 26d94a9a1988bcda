import { child, isList, isObject, objectAt, stringAt, type Json, type JsonObject } from "../../lib/json.js";
import type { Filter } from "../../traffic/walk.js";
import { payloadType } from "../../xds/payload.js";

const wrapperType = "envoy.config.route.v3.FilterConfig";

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

const providersNamedIn = (value: Json): string[] =>
  isList(value) || isObject(value)
    ? [stringAt(value, "provider_name") ?? [], ...Object.values(value).map(providersNamedIn)].flat()
    : [];

/** Of the JWT filter's requirements, only the one that the route names counts, with its providers. */
function jwtOn(config: JsonObject, own: JsonObject): JsonObject {
  const { requirement_map, providers, ...rest } = config;
  const name = stringAt(own, "requirement_name");
  if (name === undefined) return (rest.rules ?? rest.filter_state_rules) ? config : rest;
  const requirement = child(requirement_map, name) ?? {};
  const used = [...new Set(providersNamedIn(requirement))];
  return {
    ...rest,
    // Envoy Gateway hashes a provider's settings into its name.
    requirement: typeof child(requirement, "provider_name") === "string" ? "one provider" : requirement,
    providers: used.map((provider) => child(providers, provider) ?? null),
  };
}

const resolvers: Readonly<Record<string, (config: JsonObject, own: JsonObject) => JsonObject>> = {
  "envoy.extensions.filters.http.lua.v3.Lua": luaOn,
  "envoy.extensions.filters.http.jwt_authn.v3.JwtAuthentication": jwtOn,
};

const withoutType = ({ "@type": _type, ...fields }: JsonObject = {}): JsonObject => fields;

/** Undefined where the filter does not run. `holders` are a route, its host and its table, the most specific first. */
function configOn(filter: Filter, holders: readonly JsonObject[]): JsonObject | undefined {
  const entries = holders
    .map((holder) => objectAt(holder, "typed_per_filter_config", filter.name ?? ""))
    .filter(isObject);
  if (entries[0] ? entries[0].disabled === true : filter.disabled) return undefined;
  const own = entries
    .map((entry) => (payloadType(entry) === wrapperType ? objectAt(entry, "config") : entry))
    .find((entry) => payloadType(entry) !== "");
  if (own?.disabled === true) return undefined;
  const type = payloadType(filter.typed_config);
  if (own && payloadType(own) === type) return withoutType(own);
  const [config, fields] = [withoutType(filter.typed_config), withoutType(own)];
  return resolvers[type]?.(config, fields) ?? { ...config, ...fields };
}

/** The member of `runningFilters` that says, of each pair of filters, which sees a request first. */
export const orderKey = "order";

/**
 * The HTTP filters that run on a route, each with its config there. Releases name and share filters differently, so one of
 * Envoy Gateway's own, whose name is in `native`, goes by its type.
 */
export function runningFilters(
  filters: readonly Filter[],
  holders: readonly JsonObject[],
  native: ReadonlySet<string>,
): JsonObject {
  const running = new Map<string, JsonObject>();
  for (const filter of filters) {
    const config = configOn(filter, holders);
    if (!config) continue;
    const { name = "" } = filter;
    const stem = `filter ${(native.has(name) && payloadType(filter.typed_config).split(".").at(-1)) || name}`;
    let key = stem;
    for (let count = 2; running.has(key); count++) key = `${stem} ${count}`;
    running.set(key, config);
  }
  const keys = [...running.keys()];
  const pairs = keys.flatMap((one, first) =>
    keys.flatMap((other, second) => (one < other ? [[`${one} before ${other}`, first < second] as const] : [])),
  );
  return { ...Object.fromEntries(running), [orderKey]: Object.fromEntries(pairs) };
}
