import type { GatewayId } from "../../kube/gateway-id.js";
import type { KubeObject } from "../../kube/object.js";
import type { Requester } from "../../kube/requester.js";
import { objectAt, toPointer, type Json } from "../../lib/json.js";
import { memoisedWith } from "../../lib/memo.js";
import { clip } from "../../lib/text.js";
import { isApplied } from "../../patch/replay.js";
import { elementsOf, pathOf, resolve, type Address } from "../../xds/address.js";
import { ownerOf, type ResourceType } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";
import type { Scene } from "../breach.js";
import { nameOfField } from "../difference.js";
import { editOf, effectBudget } from "../effect.js";
import type { Validation } from "../spec.js";
import type { Violation } from "../violation.js";
import { CelTypeError } from "./check.js";
import { compile, type Program } from "./program.js";
import { dyn, int, listOf, mapOf, recordOf, string, typeOfMessage, type Type } from "./types.js";

const strings = (...names: string[]): Record<string, Type> => Object.fromEntries(names.map((name) => [name, string]));

const policyType = recordOf({
  ...strings("apiVersion", "kind"),
  metadata: recordOf({
    ...strings("name", "generateName", "namespace", "uid", "creationTimestamp"),
    labels: mapOf(string),
    annotations: mapOf(string),
    finalizers: listOf(string),
    ownerReferences: listOf(dyn),
  }),
  spec: recordOf({
    type: string,
    priority: int,
    targetRef: recordOf(strings("group", "kind", "name")),
    jsonPatches: listOf(
      recordOf({
        ...strings("type", "name"),
        operation: recordOf({ ...strings("op", "path", "jsonPath", "from"), value: dyn }),
      }),
    ),
  }),
});

const configLists = {
  listeners: "Listener",
  routeConfigurations: "RouteConfiguration",
  clusters: "Cluster",
} as const satisfies Record<string, ResourceType>;

const perList = <T>(make: (type: ResourceType) => T): Record<string, T> =>
  Object.fromEntries(Object.entries(configLists).map(([key, type]) => [key, make(type)]));

const variablesOf = (schema: Schema): ReadonlyMap<string, Type> =>
  new Map(
    Object.entries({
      object: policyType,
      oldObject: policyType,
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
    }),
  );

export const programOf = memoisedWith((validation: Validation, schema: Schema): Program | CelTypeError => {
  try {
    return compile(validation.expression, variablesOf(schema));
  } catch (error) {
    if (error instanceof CelTypeError) return error;
    throw error;
  }
});

const readsEffect = ({ uses }: Program): boolean => uses.has("changes") || uses.has("config");

export const needEffect = (validations: readonly Validation[], schema: Schema): boolean =>
  validations
    .map((each) => programOf(each, schema))
    .some((each) => !(each instanceof CelTypeError) && readsEffect(each));

/** Throws LimitExceeded. */
function changesIn(scene: Scene): Json {
  const budget = effectBudget();
  return scene.run.steps.filter(isApplied).flatMap((step) => {
    const { type, name } = step.outcome;
    const unpatched = scene.replay.base.get(type === "ClusterLoadAssignment" ? "Cluster" : type, step.patch.name);
    return editOf(step, scene, budget).differences.map(
      ({ address, trail, extensions, before = null, after = null }) => ({
        type,
        name,
        path: toPointer(pathOf(address)),
        field: trail.length > 0 ? nameOfField(trail.at(-1)) : "",
        owner: ownerAt(unpatched, address),
        operation: step.patch.index,
        extensions,
        ...(type === "Secret" ? { before: null, after: null } : { before, after }),
      }),
    );
  });
}

/** The namespace of the innermost element that has an owner in the unpatched resource. */
const ownerAt = (unpatched: Json | undefined, address: Address): string =>
  [unpatched, ...elementsOf(address).map((element) => resolve(unpatched, element.address))]
    .map(ownerOf)
    .findLast(Boolean)?.namespace ?? "";

/** So that a rule need not ask whether the usual members are there. */
const filledIn = (object: KubeObject): Json => ({
  ...object,
  metadata: { labels: {}, annotations: {}, ...object.metadata },
  spec: { priority: 0, jsonPatches: [], ...objectAt(object, "spec") },
});

export interface Subject {
  readonly object: KubeObject;
  readonly oldObject?: KubeObject;
  /** `unknown` for a stored policy. */
  readonly requester: Requester | "unknown" | undefined;
  readonly gateway: GatewayId;
  /** Absent when the effect cannot be computed, which is for the rule `dormant` to report. */
  readonly scene?: Scene;
}

/** Throws LimitExceeded. A validation that does not compile is reported as a fault of its guardrail. */
export function validationViolations(
  validations: readonly Validation[],
  subject: Subject,
  schema: Schema,
): Violation[] {
  const { object, oldObject, requester, gateway, scene } = subject;
  const { username = "", groups = [] } = typeof requester === "object" ? requester : {};
  let changes: Json | undefined;
  const variables: Record<string, () => Json | undefined> = {
    object: () => filledIn(object),
    oldObject: () => oldObject && filledIn(oldObject),
    requester: () => ({ username, groups }),
    gateway: () => gateway,
    changes: () => (changes ??= scene && changesIn(scene)),
    config: () => scene && perList((type) => scene.replay.config.all(type)),
  };
  return validations.flatMap((validation): Violation | [] => {
    const program = programOf(validation, schema);
    if (program instanceof CelTypeError || (!scene && readsEffect(program))) return [];
    if (requester === "unknown" && (program.uses.has("requester") || program.uses.has("oldObject"))) return [];
    const answer = program.run((name) => variables[name]?.() ?? null);
    if (answer === true) return [];
    const about = { rules: ["validations", validation.name], place: "spec" };
    return answer === false
      ? {
          ...about,
          code: "PW625",
          cause: validation.message?.replace(/\.$/, "") ?? `${clip(validation.expression, 300)} is false`,
        }
      : { ...about, code: "PW626", cause: `it could not be evaluated: ${answer}`, fix: "tell the cluster's operator" };
  });
}
