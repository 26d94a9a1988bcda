import { unlimited } from "../../lib/budget.js";
import type { JsonObject } from "../../lib/json.js";
import { memoisedWith } from "../../lib/memo.js";
import { managerFilter, managersOf, managerType } from "../../traffic/walk.js";
import { ParseError } from "../../xds/parse-error.js";
import { payloadOf } from "../../xds/payload.js";
import { resourceTypeNames } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";
import { isBuiltIn, type Site } from "../rules/builtin.js";
import { fitsAny } from "../glob.js";
import type { RequiredSetting, Spec } from "../spec.js";
import { gapsIn, wantOf, type Gap, type Want } from "./wants.js";

const scopeTypes = {
  listener: resourceTypeNames.Listener,
  connectionManager: managerType,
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
  return managersOf(resource).map(({ chain, typedConfig }) => ({
    name,
    chain: chain.isDefault ? undefined : (chain.node.name ?? ""),
    gaps: gapsIn(want, payloadOf(typedConfig, schema, unlimited())?.body, schema),
  }));
}

export const fallsShort = ({ gaps }: Part): boolean => gaps.length > 0;
