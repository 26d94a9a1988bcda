import { unlimited } from "../../lib/budget.js";
import { objectAt, objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import { memoisedWith } from "../../lib/memo.js";
import { managerFilter } from "../../traffic/walk.js";
import { ParseError } from "../../xds/parse-error.js";
import { payloadOf, payloadType } from "../../xds/payload.js";
import { resourceTypeNames } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";
import { isBuiltIn, type Site } from "../rules/builtin.js";
import { fitsAny } from "../glob.js";
import type { RequiredSetting, Spec } from "../spec.js";
import { gapsIn, wantOf, type Gap, type Want } from "./wants.js";

const scopeTypes = {
  listener: resourceTypeNames.Listener,
  connectionManager: "envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager",
  cluster: resourceTypeNames.Cluster,
} as const;

export interface Requirement extends RequiredSetting {
  readonly type: "Listener" | "Cluster";
  readonly want: Want;
}

export const requirementOf = memoisedWith((setting: RequiredSetting, schema: Schema): Requirement | ParseError => {
  try {
    return {
      ...setting,
      type: setting.scope === "cluster" ? "Cluster" : "Listener",
      want: wantOf(setting.value, schema.message(scopeTypes[setting.scope]), schema),
    };
  } catch (error) {
    if (error instanceof ParseError) return error;
    throw error;
  }
});

/** One that does not parse is reported as a fault of its guardrail. */
export const requirementsOf = ({ require }: Spec, schema: Schema): Requirement[] =>
  (require?.settings ?? []).flatMap((setting) => {
    const requirement = requirementOf(setting, schema);
    return requirement instanceof ParseError ? [] : requirement;
  });

export const concerns = ({ type, names }: Requirement, name: string, site: Site): boolean =>
  (!names || fitsAny(names, name)) && !isBuiltIn(type, name, site);

/** The JSONPath of the connection managers in some filter chains. */
export const managersIn = (chains: string): string => `$.${chains}.filters[?(@.name=='${managerFilter}')].typed_config`;

/** A resource, or one connection manager of a listener, and where it falls short. */
export interface Part {
  readonly name: string;
  /** Absent for a resource as a whole and for the default chain. */
  readonly chain?: string;
  readonly gaps: readonly Gap[];
}

export function partsOf(
  { scope, want }: Requirement,
  name: string,
  resource: JsonObject | undefined,
  schema: Schema,
): Part[] {
  if (!resource) return [];
  if (scope !== "connectionManager") return [{ name, gaps: gapsIn(want, resource, schema) }];
  const fallback = objectAt(resource, "default_filter_chain");
  return [...(fallback ? [fallback] : []), ...objectsAt(resource, "filter_chains")].flatMap((chain) =>
    objectsAt(chain, "filters").flatMap((filter) => {
      const config = objectAt(filter, "typed_config");
      if (!config || payloadType(config) !== scopeTypes.connectionManager) return [];
      const gaps = gapsIn(want, payloadOf(config, schema, unlimited())?.body, schema);
      return { name, chain: chain === fallback ? undefined : (stringAt(chain, "name") ?? ""), gaps };
    }),
  );
}

export const fallsShort = ({ gaps }: Part): boolean => gaps.length > 0;
