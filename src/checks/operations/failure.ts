import { objectAlone, premisesAt, type Premise } from "../../findings/premises.js";
import type { Redactor } from "../../findings/redactor.js";
import { unlimited } from "../../lib/budget.js";
import { defineCodes, type Code } from "../../lib/code.js";
import { toPointer, type JsonObject, type Path } from "../../lib/json.js";
import { byNearness, clip, quoted } from "../../lib/text.js";
import { Draft, PointerError } from "../../patch/draft.js";
import { reservedSecret, type Failure } from "../../patch/operation.js";
import type { Patch } from "../../patch/policy.js";
import type { Simulation } from "../../patch/simulation.js";
import { pathOf } from "../../xds/address.js";
import { describeParseProblem } from "../../xds/parse-wording.js";
import { resourceTypes, resourceTypeUrl } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { describeMissingResource } from "./missing-resource.js";
import { lackOfRoutes } from "./no-routes.js";
import { describePointer, malformedPointer, meantField, type PointerWording } from "./pointer.js";
import { describeSelector } from "./selector.js";

export const failureCodes = defineCodes({
  PW101: {
    severity: "error",
    category: "gateway",
    title: "operation is malformed",
    detail:
      "A member is missing or not allowed for this op, or the type cannot be patched. The CRD checks none of this.",
  },
  PW102: {
    severity: "error",
    category: "gateway",
    title: "no resource of that name",
    detail:
      "The gateway has no resource of the entry's type and name. A warning when the policy may await its target, unless the name is a typo of one that exists.",
  },
  PW103: {
    severity: "error",
    category: "gateway",
    title: "pointer leads nowhere",
    detail:
      "The path or from does not exist in the resource. A warning when the policy may await its target and the pointer could come good.",
  },
  PW104: {
    severity: "error",
    category: "gateway",
    title: "JSONPath does not parse",
    detail: "Envoy Gateway's dialect differs from RFC 9535, and does not allow a bare $.",
  },
  PW105: {
    severity: "error",
    category: "gateway",
    title: "JSONPath matches nothing",
    detail: "Envoy Gateway drops such an operation. A warning when the policy may await its target.",
  },
  PW106: {
    severity: "error",
    category: "gateway",
    title: "result is not valid for Envoy's schema",
    detail: "After the operation the resource has an unknown field or type, or a value of the wrong sort.",
  },
  PW107: {
    severity: "error",
    category: "gateway",
    title: "result breaks a constraint",
    detail: "Envoy Gateway validates the resource after each operation, so every intermediate state must be valid.",
  },
  PW108: {
    severity: "error",
    category: "gateway",
    title: "test operation fails",
    detail: "The policy would report Programmed=False, and its other operations would still apply.",
  },
  PW109: {
    severity: "error",
    category: "gateway",
    title: "reserved Secret",
    detail: "The system trust store cannot be added, patched or renamed to.",
  },
  PW110: {
    severity: "error",
    category: "gateway",
    title: "JSONPath crashes the translation",
    detail: "Comparing two lists or two objects panics in Envoy Gateway, and the gateway then gets no config updates.",
  },
  PW111: {
    severity: "error",
    category: "gateway",
    title: "policy is past a limit",
    detail: "It is too large or too costly to simulate. See the limits page.",
  },
});

export interface FailureWording extends PointerWording {
  readonly code: Code;
  /** The part of the `jsonPatches` entry at fault. */
  readonly part: readonly string[];
  readonly restsOn: readonly Premise[];
}

type Unplaced = Omit<FailureWording, "restsOn">;

const inOperation = (member: string): string[] => ["operation", member];
const at = (path: Path): string => (path.length > 0 ? `at ${clip(toPointer(path), 300)}, ` : "");

/**
 * A resource is valid before each operation, so one that is not valid afterwards mostly has the written value to thank.
 * The rest of the config counts where that value clashes with its neighbours, or may be meant for another extension.
 */
function premisesOf({ type = "Listener", value }: Patch, failure: Failure): readonly Premise[] {
  if (failure.kind === "jsonpath") return failure.error.kind === "panic" ? premisesAt(type) : objectAlone;
  if (failure.kind === "constraint")
    return value === undefined ? premisesAt(type, failure.violation.path) : objectAlone;
  if (failure.kind !== "parse") return objectAlone;
  const { path, problem } = failure.error;
  const clashes = problem.kind === "oneof" || problem.kind === "both-spellings";
  const forAnother =
    problem.kind === "unknown-field" && path.includes("typed_config") && !meantField(problem.name, problem.message);
  return value === undefined || clashes || forAnother ? premisesAt(type, path) : objectAlone;
}

/** The failures that can be worded without the config. */
export function describeOwnFailure(patch: Patch, failure: Failure, schema: Schema): FailureWording | undefined {
  const wording = wordOwnFailure(patch, failure, schema);
  return wording && { ...wording, restsOn: premisesOf(patch, failure) };
}

function wordOwnFailure(patch: Patch, failure: Failure, schema: Schema): Unplaced | undefined {
  const ownValue = patch.value !== undefined;
  const part = inOperation(ownValue ? "value" : "path");
  switch (failure.kind) {
    case "shape":
      return describeShape(patch, failure);
    case "reserved-secret":
      return {
        code: failureCodes.PW109,
        part: ["name"],
        cause: `Envoy Gateway reserves the Secret ${reservedSecret}`,
        fix: "use a Secret of another name",
      };
    case "jsonpath":
      return {
        code: failure.error.kind === "panic" ? failureCodes.PW110 : failureCodes.PW104,
        part: inOperation("jsonPath"),
        cause: failure.error.message,
        fix: failure.error.fix,
      };
    case "limit":
      return {
        code: failureCodes.PW111,
        part: [],
        cause: `it is past patchwarden's limits: ${failure.reason}`,
        fix: "split it into smaller operations or policies",
      };
    case "parse": {
      const { path, problem } = failure.error;
      const malformed =
        problem.kind === "unknown-field" && patch.jsonPath === undefined
          ? malformedPointer(patch.path ?? "")
          : undefined;
      if (malformed) return { code: failureCodes.PW103, part: inOperation("path"), ...malformed };
      const { cause, fix } = describeParseProblem(failure.error, schema, ownValue);
      const inPath =
        (problem.kind === "unknown-field" || problem.kind === "both-spellings") &&
        patch.path?.split("/").includes(String(path.at(-1)));
      return {
        code: failureCodes.PW106,
        part: inPath ? inOperation("path") : part,
        cause: at(path.slice(0, -1)) + cause,
        fix,
      };
    }
    case "constraint": {
      const { path, field, demand } = failure.violation;
      const fix =
        field.startsWith("one of") && patch.op === "remove"
          ? "replace the parent in one operation: each must leave a valid resource"
          : "give it a value that meets this";
      return { code: failureCodes.PW107, part, cause: `${at(path)}${field} ${demand}`, fix };
    }
    default:
      return undefined;
  }
}

function describeShape(patch: Patch, { member, problem }: Failure & { kind: "shape" }): Unplaced {
  const wording = (part: string[], cause: string, fix: string): Unplaced => ({
    code: failureCodes.PW101,
    part,
    cause,
    fix,
  });
  if (member === "type") {
    const meant = byNearness(patch.typeUrl, resourceTypes.map(resourceTypeUrl))[0]?.name;
    return wording(["type"], `${quoted(patch.typeUrl)} is not a type that can be patched`, `write ${meant}`);
  }
  if (member === "op")
    return wording(
      inOperation("op"),
      `${quoted(patch.op)} is not an operation`,
      "use add, remove, replace, move, copy or test",
    );
  if (member === "path")
    return wording(
      ["operation"],
      "it has neither path nor jsonPath",
      'set one of them; path: "" means the whole resource',
    );
  if (problem === "missing")
    return wording(
      ["operation"],
      `${patch.op} needs ${member === "value" ? "a value other than null" : "from"}`,
      `set ${member}`,
    );
  return wording(inOperation(member), `${patch.op} takes no ${member}`, `remove ${member}`);
}

/** Where the parents of an `add` are missing, Envoy Gateway makes empty ones, and then refuses those. */
function missingParent(patch: Patch, failure: Failure, target: JsonObject): PointerError | undefined {
  const refused =
    failure.kind === "parse" ? failure.error.path : failure.kind === "constraint" ? failure.violation.path : undefined;
  const tokens = patch.path?.split("/").slice(1) ?? [];
  if (!refused || patch.op !== "add" || patch.jsonPath !== undefined) return undefined;
  if (refused.length >= tokens.length && tokens.slice(0, -1).every((token, depth) => token === String(refused[depth])))
    return undefined;
  if (failure.kind === "parse" && !["missing-type", "value"].includes(failure.error.problem.kind)) return undefined;
  try {
    new Draft(target, unlimited()).test(patch.path ?? "", null);
  } catch (error) {
    if (error instanceof PointerError && !error.isLast) return error;
  }
  return undefined;
}

/** Why Envoy Gateway drops an operation that it applies to `input`, and what to write instead. */
export function describeFailure(
  patch: Patch,
  failure: Failure,
  input: Snapshot,
  simulation: Simulation,
  redactor: Redactor,
): FailureWording {
  const wording = wordFailure(patch, failure, input, simulation, redactor);
  const lacking =
    wording.targetMayCome && failure.kind !== "not-found" && redactor.seesAll && lackOfRoutes(patch, input);
  return lacking ? { ...wording, cause: `${wording.cause}: ${lacking.cause}`, fix: lacking.fix } : wording;
}

function wordFailure(
  patch: Patch,
  failure: Failure,
  input: Snapshot,
  simulation: Simulation,
  redactor: Redactor,
): FailureWording {
  const { schema } = simulation;
  const { type = "Listener" } = patch;
  const target = input.first(type, patch.name) ?? {};
  if (failure.kind === "not-found")
    return {
      code: failureCodes.PW102,
      part: ["name"],
      restsOn: premisesAt(type, []),
      ...describeMissingResource(patch, type, input, simulation, redactor),
    };
  const error = failure.kind === "pointer" ? failure.error : missingParent(patch, failure, target);
  if (error) {
    const wording = describePointer(
      { patch, type, target, error, done: failure.kind === "pointer" ? failure.done : 0 },
      schema,
      redactor,
    );
    const isMalformed = error.problem === "root" || error.problem === "no-slash";
    return {
      restsOn: isMalformed ? objectAlone : premisesAt(type, [...pathOf(error.reached), error.token]),
      code: error.problem === "differs" ? failureCodes.PW108 : failureCodes.PW103,
      part: inOperation(error.source === "path" && !patch.path && patch.jsonPath ? "jsonPath" : error.source),
      ...wording,
    };
  }
  return (
    describeOwnFailure(patch, failure, schema) ?? {
      code: failureCodes.PW105,
      part: inOperation("jsonPath"),
      cause: `${quoted(patch.jsonPath ?? "")} matches nothing in ${redactor.resource(type, patch.name)}`,
      restsOn: premisesAt(type),
      ...describeSelector(patch.jsonPath ?? "", { type, name: patch.name }, target, schema, redactor),
    }
  );
}
