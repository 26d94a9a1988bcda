import { redacted } from "../../findings/redact.js";
import { Budget } from "../../lib/budget.js";
import { equal, listAt, stringAt, valueAt, type Json, type JsonObject } from "../../lib/json.js";
import { memoisedWith } from "../../lib/memo.js";
import type { Touch } from "../../patch/draft.js";
import { lackIn } from "../../patch/effects.js";
import { applyPatch, type Applied, type Outcome } from "../../patch/operation.js";
import { createsResource, type Patch } from "../../patch/policy.js";
import { limits } from "../../patch/replay.js";
import { pathOf, resolve } from "../../xds/address.js";
import type { ResourceType } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";

/** Whether one copy of a resource in a proxy has what an operation does. */
export type Presence = "present" | "absent" | "unknown";

const asDumped = memoisedWith((resource: JsonObject, schema: Schema, type: ResourceType): JsonObject =>
  redacted(resource, type, schema),
);

/** A dump hides secret values, so a lack is looked for again with ours hidden too. */
function lacks(copy: JsonObject, applied: Applied, final: JsonObject, schema: Schema): boolean {
  if (!lackIn(copy, applied, final)) return false;
  const after = asDumped(applied.after, schema, applied.type);
  return lackIn(copy, { ...applied, after }, asDumped(final, schema, applied.type)) !== undefined;
}

const removesItem = ({ effect, address }: Touch): boolean => effect === "remove" && typeof address.at(-1) === "object";

const outline = (list: Json | undefined): Json[] => listAt(list).map((item) => stringAt(item, "name") ?? item);

/** Catches what `lacks` allows: members that an earlier version of the policy set, and a list in the old order. */
function agreesAt(touch: Touch, copy: JsonObject, final: JsonObject): boolean {
  if (touch.effect === "set") return equal(resolve(copy, touch.address), resolve(final, touch.address));
  if (!removesItem(touch)) return true;
  const list = touch.address.slice(0, -1);
  const [found, wanted] = [outline(resolve(copy, list)), outline(resolve(final, list))];
  // A route without a backend, or one that has not arrived yet, says nothing about this operation.
  const names = new Set(found);
  return equal(
    found,
    wanted.filter((item) => typeof item !== "string" || names.has(item)),
  );
}

/** `lacks` is content with any one item like the inserted one, which the list may have had before. */
function holdsInserted(
  { effect, address }: Touch,
  copy: JsonObject,
  after: JsonObject,
  final: JsonObject,
  most: number,
): boolean {
  if (effect !== "insert") return true;
  const item = valueAt(after, ...pathOf(address));
  const countIn = (resource: JsonObject): number =>
    listAt(resolve(resource, address.slice(0, -1))).filter((other) => equal(other, item)).length;
  return countIn(copy) >= Math.min(countIn(after), countIn(final), most);
}

/** `most` bounds how many equal items the copy must have. */
function holdsInserts(
  copy: JsonObject,
  { type, after, touches }: Applied,
  final: JsonObject,
  schema: Schema,
  most = Infinity,
): boolean {
  return touches.every(
    (touch) =>
      holdsInserted(touch, copy, after, final, most) ||
      holdsInserted(touch, copy, asDumped(after, schema, type), asDumped(final, schema, type), most),
  );
}

/**
 * For an operation replayed on the unpatched config. `final` is the resource after all policies. `strict` is for when
 * nothing else edits the resource on its way to the proxy.
 */
export function presenceOf(
  applied: Applied,
  copy: JsonObject,
  final: JsonObject,
  schema: Schema,
  strict: boolean,
): Presence {
  if (lacks(copy, applied, final, schema)) return "absent";
  const agrees = (touch: Touch): boolean =>
    agreesAt(touch, copy, final) || agreesAt(touch, copy, asDumped(final, schema, applied.type));
  return !strict || (applied.touches.every(agrees) && holdsInserts(copy, applied, final, schema))
    ? "present"
    : "absent";
}

/**
 * Without the unpatched config: applies the operation to the copy itself, and sees whether it has anything left to do.
 * `refused` is whether the proxy is known to refuse the resource now, as it would one with an item inserted twice.
 */
export function inferredPresence(
  patch: Patch,
  copy: JsonObject,
  final: JsonObject | undefined,
  schema: Schema,
  refused: boolean,
): Presence {
  if (patch.op === "move" || patch.op === "copy") return "unknown";
  // A field that was replaced with its default value is gone, so only an `add` could set it again.
  const apply = (op: string): Outcome =>
    applyPatch(
      { ...patch, op },
      createsResource(patch) ? undefined : copy,
      schema,
      new Budget(limits.stepsPerOperation),
    );
  let outcome = apply(patch.op);
  if (patch.op === "replace" && outcome.kind === "pointer") outcome = apply("add");
  if (outcome.kind !== "applied")
    return patch.op === "remove" && (outcome.kind === "no-match" || outcome.kind === "pointer") ? "present" : "unknown";
  // Once an item is removed by position, the next one has that position.
  if (outcome.touches.some(removesItem)) return "unknown";
  if (lacks(copy, outcome, final ?? outcome.after, schema)) return "absent";
  if (refused && outcome.touches.some(({ effect }) => effect === "insert")) return "unknown";
  return holdsInserts(copy, outcome, final ?? outcome.after, schema, 1) ? "present" : "unknown";
}
