import { ScalarType, type DescField, type DescMessage } from "@bufbuild/protobuf";
import { inspect } from "../envoy/inspect.js";
import { doubted, type Finding, type Remark } from "../findings/finding.js";
import { describeOwnFailure } from "../findings/wording/failure.js";
import { spellingSlip } from "../findings/wording/pointer.js";
import { Budget, LimitExceeded } from "../lib/budget.js";
import { isList, isObject, type Json, type JsonObject, type Path } from "../lib/json.js";
import { checkSyntax, dialectOf, JsonPathError } from "../patch/jsonpath/index.js";
import { applyPatch, shapeFailure, type Failure } from "../patch/operation.js";
import { createsResource, placeOf, type Patch, type Policy } from "../patch/policy.js";
import { limits } from "../patch/replay.js";
import { normalise } from "../xds/normalise.js";
import { ParseError } from "../xds/parse-error.js";
import { fieldOf, type Schema } from "../xds/schema.js";
import { nestedType } from "../xds/walk.js";
import { anyType } from "../xds/well-known.js";

type Doubt = (failure: Failure) => Remark | undefined;

/** What is wrong with a policy on any config: all that can be said while its Gateway is missing or unreadable. */
export function checkAgainstSchema(policy: Policy, schema: Schema, doubt: Doubt): Finding[] {
  const budget = new Budget(limits.stepsPerOperation);
  const findings: Finding[] = [];
  for (const patch of policy.patches) {
    const found = checkPatch(patch, policy.patches.length, schema, budget, doubt);
    findings.push(...found.map((finding) => ({ ...finding, policy: policy.id })));
    if (found.some(({ code }) => code === "PW111")) break;
  }
  return findings;
}

/** A value of the author's that is complete in itself, put into an otherwise empty message at `path`. */
interface Fragment {
  readonly message: DescMessage;
  readonly body: JsonObject;
  readonly path: Path;
}

function checkPatch(patch: Patch, operations: number, schema: Schema, budget: Budget, doubt: Doubt): Finding[] {
  const failed = (failure: Failure): Finding[] => {
    const wording = describeOwnFailure(patch, failure, schema);
    if (!wording) return [];
    const finding = {
      code: wording.code,
      place: placeOf(patch, ...wording.part),
      cause: wording.cause,
      fix: wording.fix,
    };
    return [doubted(finding, doubt(failure))];
  };
  const malformed = shapeFailure(patch);
  if (malformed || !patch.type) return malformed ? failed(malformed) : [];
  try {
    if (operations > limits.operations)
      throw new LimitExceeded(`the policy has ${operations} operations, more than ${limits.operations}`);
    if (createsResource(patch)) {
      const outcome = applyPatch(patch, undefined, schema, budget);
      if (outcome.kind !== "applied") return failed(outcome);
    }
    if (patch.jsonPath !== undefined && !createsResource(patch)) checkSyntax(patch.jsonPath, dialectOf(schema));
    const slip =
      patch.jsonPath === undefined && !patch.path?.includes("/") ? spellingSlip(patch.path ?? "") : undefined;
    if (slip) return [{ code: "PW103", place: placeOf(patch, "operation", "path"), ...slip }];
    return fragmentsOf(patch, schema.resource(patch.type), schema).flatMap((fragment) =>
      faultsIn(fragment, patch, schema, budget),
    );
  } catch (error) {
    if (error instanceof JsonPathError) return failed({ kind: "jsonpath", error });
    if (error instanceof ParseError) return failed({ kind: "parse", error, document: null });
    if (error instanceof LimitExceeded) return failed({ kind: "limit", reason: error.message });
    throw error;
  }
}

/** The rest of the message is unknown, so only faults inside the value count, and the field's own constraints. */
function faultsIn({ message, body, path }: Fragment, patch: Patch, schema: Schema, budget: Budget): Finding[] {
  const normal = normalise(body, message, schema, { budget });
  const isInside = (at: Path, least: number): boolean =>
    at.length >= least && path.every((key, depth) => at[depth] === key);
  return inspect(normal, message, { schema, budget, bootstrap: undefined })
    .filter((fault) => (fault.code === "PW201" || fault.code === "PW202") && isInside(fault.path, path.length))
    .map(({ code, cause, fix }) => ({ code, place: placeOf(patch, "operation", "value"), cause, fix }));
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
