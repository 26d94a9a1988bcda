import { unlimited } from "../../lib/budget.js";
import { toPointer, type JsonObject, type Path } from "../../lib/json.js";
import { byNearness, clip, quoted } from "../../lib/text.js";
import { Draft, PointerError } from "../../patch/draft.js";
import { reservedSecret, type Failure } from "../../patch/operation.js";
import type { Patch } from "../../patch/policy.js";
import type { Simulation } from "../../patch/simulation.js";
import { describeParseProblem } from "../../xds/parse-wording.js";
import { resourceTypes, resourceTypeUrl } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";
import type { Snapshot } from "../../xds/snapshot.js";
import type { Code } from "../catalogue/index.js";
import type { Redactor } from "../redactor.js";
import { describeMissingResource } from "./missing-resource.js";
import { describePointer, spellingSlip, type PointerWording } from "./pointer.js";
import { selectorFix } from "./selector.js";

export interface FailureWording extends PointerWording {
  readonly code: Code;
  /** The part of the `jsonPatches` entry at fault. */
  readonly part: readonly string[];
}

const inOperation = (member: string): string[] => ["operation", member];
const at = (path: Path): string => (path.length > 0 ? `at ${clip(toPointer(path), 300)}, ` : "");

/** The failures that can be worded without the config. */
export function describeOwnFailure(patch: Patch, failure: Failure, schema: Schema): FailureWording | undefined {
  const ownValue = patch.value !== undefined;
  const part = inOperation(ownValue ? "value" : "path");
  switch (failure.kind) {
    case "shape":
      return describeShape(patch, failure);
    case "reserved-secret":
      return {
        code: "PW109",
        part: ["name"],
        cause: `Envoy Gateway reserves the Secret ${reservedSecret}`,
        fix: "use a Secret of another name",
      };
    case "jsonpath":
      return {
        code: failure.error.kind === "panic" ? "PW110" : "PW104",
        part: inOperation("jsonPath"),
        cause: failure.error.message,
        fix: failure.error.fix,
      };
    case "limit":
      return {
        code: "PW111",
        part: [],
        cause: `it is past patchwarden's limits: ${failure.reason}`,
        fix: "split it into smaller operations or policies",
      };
    case "parse": {
      const { path, problem } = failure.error;
      const slip =
        problem.kind === "unknown-field" && patch.jsonPath === undefined ? spellingSlip(patch.path ?? "") : undefined;
      if (slip) return { code: "PW103", part: inOperation("path"), ...slip };
      const { cause, fix } = describeParseProblem(failure.error, schema, ownValue);
      const inPath =
        (problem.kind === "unknown-field" || problem.kind === "both-spellings") &&
        patch.path?.split("/").includes(String(path.at(-1)));
      return { code: "PW106", part: inPath ? inOperation("path") : part, cause: at(path.slice(0, -1)) + cause, fix };
    }
    case "constraint": {
      const { path, field, demand } = failure.violation;
      const fix =
        field.startsWith("one of") && patch.op === "remove"
          ? "replace the parent in one operation: each must leave a valid resource"
          : "give it a value that meets this";
      return { code: "PW107", part, cause: `${at(path)}${field} ${demand}`, fix };
    }
    default:
      return undefined;
  }
}

function describeShape(patch: Patch, { member, problem }: Failure & { kind: "shape" }): FailureWording {
  const wording = (part: string[], cause: string, fix: string): FailureWording => ({ code: "PW101", part, cause, fix });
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
  const { schema } = simulation;
  const { type = "Listener" } = patch;
  const target = input.first(type, patch.name) ?? {};
  if (failure.kind === "not-found")
    return { code: "PW102", part: ["name"], ...describeMissingResource(patch, type, input, simulation, redactor) };
  const error = failure.kind === "pointer" ? failure.error : missingParent(patch, failure, target);
  if (error) {
    const wording = describePointer(
      { patch, type, target, error, done: failure.kind === "pointer" ? failure.done : 0 },
      schema,
      redactor,
    );
    return {
      code: error.problem === "differs" ? "PW108" : "PW103",
      part: inOperation(error.source === "path" && !patch.path && patch.jsonPath ? "jsonPath" : error.source),
      ...wording,
    };
  }
  return (
    describeOwnFailure(patch, failure, schema) ?? {
      code: "PW105",
      part: inOperation("jsonPath"),
      cause: `${quoted(patch.jsonPath ?? "")} matches nothing in ${redactor.resource(type, patch.name)}`,
      fix: selectorFix(patch.jsonPath ?? "", type, patch.name, target, redactor),
      awaitable: true,
    }
  );
}
