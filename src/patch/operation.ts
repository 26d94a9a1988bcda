import { LimitExceeded, unlimited, type Budget } from "../lib/budget.js";
import { child, toPointer, type Json, type JsonObject } from "../lib/json.js";
import { inRange } from "../release/version.js";
import { resolve, type Address } from "../xds/address.js";
import { firstViolation, type Violation } from "../xds/constraints.js";
import { normalise } from "../xds/normalise.js";
import { ParseError } from "../xds/parse-error.js";
import { resourceName, type ResourceType } from "../xds/resource.js";
import { snakeCase, type Schema } from "../xds/schema.js";
import { Draft, PointerError, type Touch } from "./draft.js";
import { dialectOf, JsonPathError, locate } from "./jsonpath/index.js";
import { createsResource, type Patch } from "./policy.js";

export interface Applied {
  readonly kind: "applied";
  readonly type: ResourceType;
  /** The name afterwards, which the operation may have changed. */
  readonly name: string;
  /** Absent where the operation created the resource. */
  readonly before?: JsonObject;
  readonly after: JsonObject;
  /** With snake_case field names, however the author spelt them. */
  readonly touches: readonly Touch[];
}

/** Why Envoy Gateway drops an operation. `document` is the edited resource that it then refused. */
export type Failure =
  | { readonly kind: "shape"; readonly member: string; readonly problem: "missing" | "unexpected" | "unknown" }
  | { readonly kind: "not-found"; readonly type: ResourceType }
  | { readonly kind: "reserved-secret" }
  | { readonly kind: "jsonpath"; readonly error: JsonPathError }
  | { readonly kind: "no-match" }
  | {
      readonly kind: "pointer";
      readonly error: PointerError;
      readonly pointer: string;
      readonly matches: number;
      readonly done: number;
    }
  | { readonly kind: "parse"; readonly error: ParseError; readonly document: Json }
  | { readonly kind: "constraint"; readonly violation: Violation; readonly document: Json }
  /** Ours, not Envoy Gateway's: what it would do is unknown. */
  | { readonly kind: "limit"; readonly reason: string };

export type Outcome = Applied | Failure;

export const reservedSecret = "system_ca_certificates";

const isReserved = (type: ResourceType, name: string, { version }: Schema): boolean =>
  type === "Secret" && name === reservedSecret && inRange(version, { since: "v1.9" });

/** The members that each operation needs (internal/ir/xds.go). It refuses the other. */
const needs: Readonly<Record<string, "value" | "from" | "nothing">> = {
  add: "value",
  replace: "value",
  test: "value",
  remove: "nothing",
  move: "from",
  copy: "from",
};

export function shapeFailure(patch: Patch): Failure | undefined {
  const needed = Object.hasOwn(needs, patch.op) ? needs[patch.op] : undefined;
  if (patch.path === undefined && patch.jsonPath === undefined)
    return { kind: "shape", member: "path", problem: "missing" };
  if (!needed) return { kind: "shape", member: "op", problem: "unknown" };
  for (const member of ["value", "from"] as const) {
    if ((patch[member] === undefined) === (needed === member)) {
      return { kind: "shape", member, problem: needed === member ? "missing" : "unexpected" };
    }
  }
  return patch.type ? undefined : { kind: "shape", member: "type", problem: "unknown" };
}

/**
 * One `jsonPatches` entry as Envoy Gateway's transaction (internal/xds/translator/jsonpatch.go): edit, parse strictly,
 * validate. `target` is the first resource of the entry's type and name.
 */
export function applyPatch(patch: Patch, target: JsonObject | undefined, schema: Schema, budget: Budget): Outcome {
  const { type } = patch;
  const malformed = shapeFailure(patch);
  if (malformed || !type) return malformed ?? { kind: "shape", member: "type", problem: "unknown" };
  const before = createsResource(patch) ? undefined : target;
  if (!before && !createsResource(patch)) return { kind: "not-found", type };
  if (before && isReserved(type, patch.name, schema)) return { kind: "reserved-secret" };
  try {
    const draft = new Draft(before ?? {}, budget);
    return (
      edit(draft, patch, before ? pointersOf(patch, before, schema, budget) : [""]) ??
      accept(draft, patch, type, before, schema, budget)
    );
  } catch (error) {
    if (error instanceof JsonPathError) return { kind: "jsonpath", error };
    if (error instanceof LimitExceeded) return { kind: "limit", reason: error.message };
    throw error;
  }
}

/** Why Envoy Gateway would refuse to put a draft in the place of the route table that it was `opened` on. */
export function commitFailure(table: JsonObject, opened: JsonObject, schema: Schema): Failure | undefined {
  if (!table.virtual_hosts) return { kind: "no-match" };
  // The edits have paid for the nodes that they changed, and no others are visited.
  const options = { schema, budget: unlimited(), previous: opened };
  const violation = firstViolation(table, schema.resource("RouteConfiguration"), options);
  return violation && { kind: "constraint", violation, document: table };
}

/** Pointers are computed once, before any edit, so inserts and removals shift the later ones. */
function pointersOf({ jsonPath, path = "" }: Patch, document: JsonObject, schema: Schema, budget: Budget): string[] {
  if (jsonPath === undefined) return [path];
  const suffix = `/${path.replace(/^\//, "")}`;
  return locate(jsonPath, document, dialectOf(schema), budget).map((match) =>
    path ? toPointer(match).replace(/\/$/, "") + suffix : toPointer(match),
  );
}

function edit(draft: Draft, { op, value = null, from = "" }: Patch, pointers: readonly string[]): Failure | undefined {
  for (const [done, pointer] of pointers.entries()) {
    try {
      if (op === "add" || op === "replace" || op === "test") draft[op](pointer, value);
      else if (op === "move" || op === "copy") draft[op](pointer, from);
      else draft.remove(pointer);
    } catch (error) {
      if (error instanceof PointerError) return { kind: "pointer", error, pointer, matches: pointers.length, done };
      throw error;
    }
  }
  return pointers.length === 0 ? { kind: "no-match" } : undefined;
}

function accept(
  draft: Draft,
  patch: Patch,
  type: ResourceType,
  before: JsonObject | undefined,
  schema: Schema,
  budget: Budget,
): Outcome {
  const message = schema.resource(type);
  let after: JsonObject;
  try {
    after = normalise(draft.root, message, schema, { budget, previous: before });
  } catch (error) {
    if (error instanceof ParseError) return { kind: "parse", error, document: draft.root };
    throw error;
  }
  const name = resourceName(type, after);
  if (isReserved(type, name, schema)) return { kind: "reserved-secret" };
  const violation = patch.draft !== "edit" && firstViolation(after, message, { schema, budget, previous: before });
  if (violation) return { kind: "constraint", violation, document: after };
  const touches = draft.touches.map((touch) => ({ ...touch, address: respelt(touch.address, after, before) }));
  return { kind: "applied", type, name, before, after, touches };
}

/** A map key keeps its capitals; a field that was written in lowerCamel does not. */
function respelt(address: Address, after: JsonObject, before: JsonObject | undefined): Address {
  if (!address.some((part) => typeof part === "string" && /[A-Z]/.test(part))) return address;
  const result: Address[number][] = [];
  for (const part of address) {
    const isKey =
      typeof part !== "string" || [after, before].some((root) => child(resolve(root, result), part) !== undefined);
    result.push(isKey ? part : snakeCase(part));
  }
  return result;
}
