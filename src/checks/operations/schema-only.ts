import { ScalarType, type DescField, type DescMessage } from "@bufbuild/protobuf";
import { inspect } from "../../envoy/inspect.js";
import { objectAlone } from "../../findings/premises.js";
import { alreadyStored, asStored } from "../../findings/stored.js";
import { Budget, LimitExceeded } from "../../lib/budget.js";
import { isList, isObject, type Json, type JsonObject, type Path } from "../../lib/json.js";
import { checkSyntax, dialectOf, JsonPathError } from "../../patch/jsonpath/index.js";
import { applyPatch, shapeFailure, type Failure } from "../../patch/operation.js";
import { createsResource, placeOf, policyOf, type Patch, type Policy } from "../../patch/policy.js";
import { limits } from "../../patch/replay.js";
import { submittedSteps } from "../../patch/simulation.js";
import { buildOf } from "../../release/choose-build.js";
import { normalise } from "../../xds/normalise.js";
import { ParseError } from "../../xds/parse-error.js";
import { fieldOf, type Schema } from "../../xds/schema.js";
import { nestedType } from "../../xds/walk.js";
import { anyType } from "../../xds/well-known.js";
import type { Check, Report } from "../check.js";
import type { Context } from "../context.js";
import type { Impact } from "../impact.js";
import { refusalCodes } from "../refusals/faults.js";
import { overriddenBy } from "./doubts.js";
import { describeOwnFailure, failureCodes } from "./failure.js";
import { newerSchemaDoubt } from "./newer-schema.js";
import { malformedPointer } from "./pointer.js";

/** What is wrong with some of a policy's operations on any config. */
function faultsOnAnyConfig(policy: Policy, patches: readonly Patch[], context: Context): Report[] {
  const budget = new Budget(limits.stepsPerOperation);
  const reports: Report[] = [];
  for (const patch of patches) {
    try {
      if (policy.patches.length > limits.operations)
        throw new LimitExceeded(`the policy has ${policy.patches.length} operations, more than ${limits.operations}`);
      reports.push(...checkPatch(patch, budget, context));
    } catch (error) {
      if (!(error instanceof LimitExceeded)) throw error;
      return [...reports, ...failureReports(patch, { kind: "limit", reason: error.message }, context)];
    }
  }
  return reports;
}

/** The operations whose simulation settles nothing: all without one, or else those that failed for want of a target that may be there or come. */
function unsettledPatches(impact: Impact, policy: Policy, { mayWait }: Context): readonly Patch[] {
  if (impact.kind !== "simulated") return policy.patches;
  if (!mayWait && impact.doubts.length === 0) return [];
  return submittedSteps(impact.simulation)
    .filter(
      ({ outcome }) =>
        outcome.kind === "not-found" ||
        outcome.kind === "no-match" ||
        (outcome.kind === "pointer" && outcome.error.problem !== "no-slash"),
    )
    .map(({ patch }) => patch);
}

export const schemaOnlyCheck: Check = {
  codes: {},
  restsOn: objectAlone,
  gateway(impact, context) {
    const { submitted } = impact;
    if (!submitted) return [];
    const reports = faultsOnAnyConfig(submitted, unsettledPatches(impact, submitted, context), context);
    const old = reports.length > 0 && context.change.before ? policyOf(context.change.before) : undefined;
    const stored = old ? faultsOnAnyConfig(old, old.patches, context) : [];
    const wasStored = alreadyStored(stored, ({ code, cause }) => `${code.id} ${cause}`);
    return reports.map((report) => ({ ...(wasStored(report) ? asStored(report) : report), owner: submitted.id }));
  },
};

/** A value of the author's that is complete in itself, put into an otherwise empty message at `path`. */
interface Fragment {
  readonly message: DescMessage;
  readonly body: JsonObject;
  readonly path: Path;
}

function failureReports(patch: Patch, failure: Failure, context: Context): Report[] {
  const wording = describeOwnFailure(patch, failure, context.schema);
  if (!wording) return [];
  const { code, part, cause, fix } = wording;
  const report = { code, place: placeOf(patch, ...part), cause, fix, restsOn: objectAlone };
  const doubt = newerSchemaDoubt(patch, failure, context);
  return [doubt ? overriddenBy(report, doubt) : report];
}

/** Throws LimitExceeded. */
function checkPatch(patch: Patch, budget: Budget, context: Context): Report[] {
  const { schema } = context;
  const failed = (failure: Failure): Report[] => failureReports(patch, failure, context);
  const malformed = shapeFailure(patch);
  if (malformed || !patch.type) return malformed ? failed(malformed) : [];
  try {
    if (createsResource(patch)) {
      const outcome = applyPatch(patch, undefined, schema, budget);
      if (outcome.kind === "limit") throw new LimitExceeded(outcome.reason);
      if (outcome.kind !== "applied") return failed(outcome);
    }
    if (patch.jsonPath !== undefined && !createsResource(patch)) checkSyntax(patch.jsonPath, dialectOf(schema));
    const badPointer =
      patch.jsonPath === undefined && !patch.path?.includes("/") ? malformedPointer(patch.path ?? "") : undefined;
    if (badPointer) return [{ code: failureCodes.PW103, place: placeOf(patch, "operation", "path"), ...badPointer }];
    return fragmentsOf(patch, schema.resource(patch.type), schema).flatMap((fragment) =>
      faultsIn(fragment, patch, context, budget),
    );
  } catch (error) {
    if (error instanceof JsonPathError) return failed({ kind: "jsonpath", error });
    if (error instanceof ParseError) return failed({ kind: "parse", error, document: null });
    throw error;
  }
}

/** The rest of the message is unknown, so only faults inside the value count, and the field's own constraints. */
function faultsIn(
  { message, body, path }: Fragment,
  patch: Patch,
  { schema, release }: Context,
  budget: Budget,
): Report[] {
  const normal = normalise(body, message, schema, { budget });
  return inspect(normal, message, { schema, budget, build: buildOf(release), bootstrap: undefined })
    .filter((fault) => refusalCodes[fault.code].bySchema && path.every((key, depth) => fault.path[depth] === key))
    .map(({ code, cause, fix }) => ({
      code: refusalCodes[code],
      place: placeOf(patch, "operation", "value"),
      cause,
      fix,
    }));
}

function fragmentsOf({ op, path = "", jsonPath, value }: Patch, resource: DescMessage, schema: Schema): Fragment[] {
  const written = op === "add" || op === "replace" ? value : undefined;
  if (!path && !jsonPath) return isObject(written) ? [{ message: resource, body: written, path: [] }] : [];
  const end = jsonPath === undefined ? lastField(path.split("/").slice(1), resource) : undefined;
  if (written === undefined) return [];
  if (!end) return typedValues(written, schema);
  const { field, key } = end;
  if (key === undefined) return [{ message: field.parent, body: { [field.name]: written }, path: [field.name] }];
  if (field.fieldKind === "list")
    return [{ message: field.parent, body: { [field.name]: [written] }, path: [field.name, 0] }];
  return field.fieldKind === "map" && field.mapKey === ScalarType.STRING
    ? [{ message: field.parent, body: { [field.name]: { [key]: written } }, path: [field.name, key] }]
    : [];
}

/** The field that a pointer ends on or in, unless it enters an Any or a Struct. Throws at a name that the schema lacks. */
function lastField(tokens: readonly string[], resource: DescMessage): { field: DescField; key?: string } | undefined {
  let message: DescMessage | undefined = resource;
  for (let depth = 0; message && message.typeName !== anyType; depth++) {
    const name = tokens[depth] ?? "";
    const field = fieldOf(message, name);
    if (!field) throw new ParseError(tokens.slice(0, depth + 1), { kind: "unknown-field", name, message });
    if (depth === tokens.length - 1) return { field };
    if ((field.fieldKind === "list" || field.fieldKind === "map") && ++depth === tokens.length - 1)
      return { field, key: tokens[depth] };
    message = nestedType(field);
  }
  return undefined;
}

/** Wherever it lands, a value that names its own type can be read. */
function typedValues(value: Json, schema: Schema): Fragment[] {
  const holder = (any: JsonObject): Fragment => ({
    message: schema.message("envoy.config.core.v3.TypedExtensionConfig"),
    body: { typed_config: any },
    path: ["typed_config"],
  });
  const items = isList(value) ? value : [value];
  return items
    .filter(isObject)
    .flatMap((item) => ("@type" in item ? [item] : [item.typed_config, item.typedConfig].filter(isObject)))
    .map(holder);
}
