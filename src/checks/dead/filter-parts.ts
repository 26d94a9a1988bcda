import type { Remark } from "../../findings/fact.js";
import { child, equal, isList, isObject, objectAt, objectsAt, stringAt, valueAt } from "../../lib/json.js";
import type { Json, JsonObject } from "../../lib/json.js";
import { bodyOf } from "../../traffic/table/filters.js";
import type { RunningFilter } from "../../traffic/table/types.js";
import { whyLimitIsDead, whyScriptIsDead } from "./values.js";
import { codes, type View } from "./write.js";

/** An HTTP filter in a final config. */
export interface Placed {
  readonly config: JsonObject;
  /** Whether it runs on some route whose own config for it passes `test`. True where the routes are not known. */
  readonly isUsed: (test: (own: JsonObject | undefined, filter: RunningFilter) => boolean) => boolean;
  readonly view: View;
}

/** A part of a filter's config that routes may pass over. */
export interface Part {
  readonly path: readonly string[];
  readonly whyDead: (placed: Placed) => Remark | undefined;
}

export const ownConfigOf = ({ override }: RunningFilter, { schema }: View): JsonObject | undefined =>
  override && bodyOf(override, schema);

const unused = (cause: string, fix: string): Remark => ({ code: codes.PW312, cause, fix });

const keysIn = (config: JsonObject, field: string): string[] => Object.keys(objectAt(config, field) ?? {});

const script = (path: string[], isChosen: (own: JsonObject | undefined) => boolean, remark: Remark): Part => ({
  path,
  whyDead: ({ config, isUsed, view }) => (isUsed(isChosen) ? whyScriptIsDead(valueAt(config, ...path), view) : remark),
});

const luaParts = (config: JsonObject): Part[] => [
  ...["default_source_code", "inline_code"].map((field) =>
    script(
      [field],
      (own) => !own?.name && !own?.source_code,
      unused(
        "every route that runs this filter has a script of its own, so none runs the default script",
        "patch the script in the routes' typed_per_filter_config, or add a filter of your own",
      ),
    ),
  ),
  ...keysIn(config, "source_codes").map((key) =>
    script(
      ["source_codes", key],
      (own) => own?.name === key,
      unused(
        "no route names this script",
        "name it in a route's typed_per_filter_config, or make it default_source_code",
      ),
    ),
  ),
];

/** The requirements that a route's requests can meet. */
function requirementsOn(config: JsonObject, own: JsonObject | undefined): (Json | undefined)[] {
  const named = (holder: Json | undefined): Json | undefined =>
    valueAt(config, "requirement_map", stringAt(holder, "requirement_name") ?? "");
  if (own?.requirement_name) return [named(own)];
  return [
    ...objectsAt(config, "rules").map((rule) => rule.requires ?? named(rule)),
    ...Object.values(objectAt(config, "filter_state_rules", "requires") ?? {}),
  ];
}

/** A requirement that allows a missing token, or only extracts one, can try every provider. */
function mayUse(requirement: Json | undefined, provider: string): boolean {
  if (!isList(requirement) && !isObject(requirement)) return false;
  if (child(requirement, "provider_name") === provider) return true;
  return Object.entries(requirement).some(
    ([key, inner]) => /^(allow_missing|extract_only)/.test(key) || mayUse(inner, provider),
  );
}

const byRule = "name it in a route's typed_per_filter_config or in the filter's rules";

const jwtParts = (written: JsonObject): Part[] => [
  {
    path: ["rules"],
    whyDead: ({ isUsed }) =>
      isUsed((own) => !own?.requirement_name)
        ? undefined
        : unused(
            "every route that runs this filter names a requirement, so none reads its rules",
            "change the requirement that the routes name",
          ),
  },
  ...keysIn(written, "requirement_map").map((key): Part => ({
    path: ["requirement_map", key],
    whyDead: ({ config, isUsed }) =>
      isUsed((own) => requirementsOn(config, own).includes(valueAt(config, "requirement_map", key)))
        ? undefined
        : unused("no route uses this JWT requirement", byRule),
  })),
  ...keysIn(written, "providers").map((key): Part => ({
    path: ["providers", key],
    whyDead: ({ config, isUsed }) =>
      isUsed((own) => requirementsOn(config, own).some((requirement) => mayUse(requirement, key)))
        ? undefined
        : unused("no route requires this JWT provider", `put it in a requirement, and ${byRule}`),
  })),
];

const replacedOnRoutes = unused(
  "every route that runs this filter has config of its own, which takes the place of this",
  "make the setting in the routes' typed_per_filter_config",
);

/** For a filter whose config on a route replaces its own as a whole. */
const replaceable = (field: string, inItself?: Part["whyDead"]): Part => ({
  path: [field],
  whyDead: (placed) => (placed.isUsed((own) => !own) ? inItself?.(placed) : replacedOnRoutes),
});

const partsByFamily = new Map<string, (config: JsonObject) => Part[]>([
  ["lua", luaParts],
  ["jwt_authn", jwtParts],
  ["rbac", () => [replaceable("rules"), replaceable("matcher")]],
  [
    "local_ratelimit",
    () =>
      ["token_bucket", "descriptors"].map((field) =>
        replaceable(field, ({ config, view }) => whyLimitIsDead(config, view)),
      ),
  ],
]);

/** Those that `config` has, and `previous` has not or has otherwise. */
export const writtenParts = (family: string, config: JsonObject, previous: JsonObject): Part[] =>
  (partsByFamily.get(family)?.(config) ?? []).filter(({ path }) => {
    const value = valueAt(config, ...path);
    return value !== undefined && !equal(value, valueAt(previous, ...path));
  });
