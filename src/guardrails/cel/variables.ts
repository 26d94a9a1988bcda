import type { Context } from "../../checks/context.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { subjectOf, type KubeObject } from "../../kube/object.js";
import { objectAt, type Json } from "../../lib/json.js";
import { memoisedWith } from "../../lib/memo.js";
import { policyKind } from "../../patch/policy.js";
import type { ResourceType } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";
import type { Validation } from "../spec.js";
import { CelTypeError } from "./check.js";
import { compile, type Program } from "./program.js";
import { bool, dyn, int, listOf, mapOf, recordOf, string, strings, timestamp, typeOfMessage } from "./types.js";
import type { Type } from "./types.js";
import { timestampValue } from "./values.js";
import { chainType, routeType } from "./views.js";

const objectType = (spec: Type): Type =>
  recordOf({
    ...strings("apiVersion", "kind"),
    metadata: recordOf({
      ...strings("name", "generateName", "namespace", "uid", "creationTimestamp"),
      labels: mapOf(string),
      annotations: mapOf(string),
      finalizers: listOf(string),
      ownerReferences: listOf(dyn),
    }),
    spec,
  });

const policySpec = recordOf({
  type: string,
  priority: int,
  targetRef: recordOf(strings("group", "kind", "name")),
  jsonPatches: listOf(
    recordOf({
      ...strings("type", "name"),
      operation: recordOf({ ...strings("op", "path", "jsonPath", "from"), value: dyn }),
    }),
  ),
});

const configLists = {
  listeners: "Listener",
  routeConfigurations: "RouteConfiguration",
  clusters: "Cluster",
} as const satisfies Record<string, ResourceType>;

export const perList = <T>(make: (type: ResourceType) => T): Record<string, T> =>
  Object.fromEntries(Object.entries(configLists).map(([key, type]) => [key, make(type)]));

/** Each has a type of its own, by which the checker tells it from a loop's variable of the same name. */
const variablesOf = (schema: Schema, spec: Type): ReadonlyMap<string, Type> =>
  new Map(
    Object.entries({
      object: objectType(spec),
      oldObject: objectType(spec),
      requester: recordOf({ username: string, groups: listOf(string) }),
      gateway: string,
      changes: listOf(
        recordOf({
          ...strings("type", "name", "path", "field", "owner"),
          operation: int,
          extensions: listOf(string),
          before: dyn,
          after: dyn,
        }),
      ),
      config: recordOf(perList((type) => listOf(typeOfMessage(schema.resource(type))))),
      route: routeType(schema),
      oldRoute: routeType(schema),
      routes: listOf(routeType(schema)),
      oldRoutes: listOf(routeType(schema)),
      chain: chainType(),
      drains: listOf(recordOf({ listener: string, connections: dyn })),
      acknowledged: { ...bool },
      now: { ...timestamp },
    }),
  );

/** What a validation is asked about: a patch policy, a change of any kind, or each route or filter chain that one alters. */
export type Subject = "policy" | "change" | "route" | "chain";

export interface Compiled extends Program {
  readonly validation: Validation;
  readonly subject: Subject;
}

export const readsAny = ({ uses }: Program, ...names: string[]): boolean => names.some((name) => uses.has(name));

function subjectFor(program: Program): Subject {
  if (readsAny(program, "route", "oldRoute")) return "route";
  if (readsAny(program, "chain")) return "chain";
  if (readsAny(program, "changes")) return "policy";
  if (readsAny(program, "routes", "oldRoutes", "drains", "acknowledged", "now")) return "change";
  return readsAny(program, "config") && !readsAny(program, "object", "oldObject") ? "change" : "policy";
}

/** Throws CelTypeError. */
function compiled(validation: Validation, schema: Schema): Compiled {
  const open = compile(validation.expression, variablesOf(schema, dyn));
  const subject = subjectFor(open);
  if (validation.paths && subject !== "route")
    throw new CelTypeError("it has paths and does not read route", "write it about the variable route");
  if (readsAny(open, "oldRoute") && !/\bnull\b/.test(validation.expression))
    throw new CelTypeError("oldRoute is null for a new route", "start with oldRoute == null ||");
  if (subject !== "policy" && readsAny(open, "changes"))
    throw new CelTypeError("changes is only known of a patch policy", "compare route with oldRoute");
  if (readsAny(open, "chain") && subject === "route")
    throw new CelTypeError("it reads both chain and a route", "write route.chain");
  const program = subject === "policy" ? compile(validation.expression, variablesOf(schema, policySpec)) : open;
  return { ...program, validation, subject };
}

export const programOf = memoisedWith((validation: Validation, schema: Schema): Compiled | CelTypeError => {
  try {
    return compiled(validation, schema);
  } catch (error) {
    if (error instanceof CelTypeError) return error;
    throw error;
  }
});

/** Each is worked out only if an expression reads it. One that is left out is null. */
export type Values = Readonly<Record<string, () => Json | undefined>>;

export const answerOf = (program: Program, values: Values): boolean | string =>
  program.run((name) => values[name]?.() ?? null);

/** So that a rule need not ask whether the usual members are there. */
const filledIn = (object: KubeObject): Json => ({
  ...object,
  metadata: { namespace: "", labels: {}, annotations: {}, ...object.metadata },
  spec: { ...(object.kind === policyKind && { priority: 0, jsonPatches: [] }), ...objectAt(object, "spec") },
});

/** The variables that the request alone gives. On a delete, `object` is what goes. */
export const requestValues = (gateway: GatewayId, { change, requester, now }: Context): Values => ({
  object: () => filledIn(subjectOf(change)),
  oldObject: () => change.before && filledIn(change.before),
  requester: () => ({ username: requester?.username ?? "", groups: requester?.groups ?? [] }),
  gateway: () => gateway,
  now: () => timestampValue(now),
});
