import type { Context } from "../../checks/context.js";
import { objectAlone, wholeConfig } from "../../findings/premises.js";
import type { KubeObject } from "../../kube/object.js";
import { defineCodes } from "../../lib/code.js";
import { objectAt, toPointer, type Json } from "../../lib/json.js";
import { memoisedWith } from "../../lib/memo.js";
import { clip } from "../../lib/text.js";
import { isApplied } from "../../patch/replay.js";
import { elementsOf, pathOf, resolve, type Address } from "../../xds/address.js";
import { ownerOf, type ResourceType } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";
import { CelTypeError } from "../cel/check.js";
import { compile, type Program } from "../cel/program.js";
import { dyn, int, listOf, mapOf, recordOf, string, typeOfMessage, type Type } from "../cel/types.js";
import { nameOfField } from "../difference.js";
import { editOf, effectBudget } from "../edit.js";
import type { PolicyRun, Rule, Submission, Violation } from "../rule.js";
import type { Spec, Validation } from "../spec.js";

const codes = defineCodes({
  PW625: {
    severity: "error",
    category: "guardrail",
    rule: "validations",
    title: "validation is false",
    detail: "One of the guardrail's CEL validations is false. Its name lifts it too.",
  },
  PW626: {
    severity: "error",
    category: "guardrail",
    rule: "validations",
    title: "validation failed to run",
    detail: "It hit an error or its cost limit, which counts as false.",
  },
});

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

const needEffect = ({ validations = [] }: Spec, schema: Schema): boolean =>
  validations
    .map((each) => programOf(each, schema))
    .some((each) => !(each instanceof CelTypeError) && readsEffect(each));

/** Throws LimitExceeded. */
function changesIn(policyRun: PolicyRun): Json {
  const budget = effectBudget();
  return policyRun.run.steps.filter(isApplied).flatMap((step) => {
    const { type, name } = step.outcome;
    const unpatched = policyRun.replay.base.get(type === "ClusterLoadAssignment" ? "Cluster" : type, step.patch.name);
    return editOf(step, policyRun, budget).differences.map(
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

/** A validation that does not compile is reported as a fault of its guardrail. */
function validationViolations(
  { policy: { object, gateway }, policyRun }: Submission,
  { validations = [] }: Spec,
  context: Context,
): Violation[] {
  const { requester, audit, schema } = context;
  const oldObject = context.change.before;
  const { username = "", groups = [] } = requester ?? {};
  let changes: Json | undefined;
  const variables: Record<string, () => Json | undefined> = {
    object: () => filledIn(object),
    oldObject: () => oldObject && filledIn(oldObject),
    requester: () => ({ username, groups }),
    gateway: () => gateway,
    changes: () => (changes ??= policyRun && changesIn(policyRun)),
    config: () => policyRun && perList((type) => policyRun.replay.config.all(type)),
  };
  return validations.flatMap((validation): Violation | [] => {
    const program = programOf(validation, schema);
    if (program instanceof CelTypeError || (!policyRun && readsEffect(program))) return [];
    if (audit && (program.uses.has("requester") || program.uses.has("oldObject"))) return [];
    const answer = program.run((name) => variables[name]?.() ?? null);
    if (answer === true) return [];
    const about = {
      rules: ["validations", validation.name],
      restsOn: readsEffect(program) ? wholeConfig : objectAlone,
    };
    return answer === false
      ? {
          ...about,
          code: codes.PW625,
          cause: validation.message?.replace(/\.$/, "") ?? `${clip(validation.expression, 300)} is false`,
        }
      : {
          ...about,
          code: codes.PW626,
          cause: `it could not be evaluated: ${answer}`,
          fix: "tell the cluster's operator",
        };
  });
}

export const validationsRule: Rule = {
  codes,
  enabledBy: ({ validations = [] }) => validations.length > 0,
  policy: validationViolations,
  needsRun: needEffect,
};
