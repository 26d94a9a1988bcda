import type { DescField, DescMessage } from "@bufbuild/protobuf";
import type { Budget } from "../lib/budget.js";
import { child, isList, isObject, listAt, type Json, type JsonObject, type Path } from "../lib/json.js";
import { eachFreshItem } from "../lib/lists.js";
import { payloadOf, payloadType } from "./payload.js";
import { fieldOf, type Schema } from "./schema.js";
import { anyType, hasOwnJsonForm } from "./well-known.js";

/** The type of a field's value, items or entries, when that is an Any or a message written field by field. */
export function nestedType(field: DescField | undefined): DescMessage | undefined {
  const message = field?.message;
  return message && (message.typeName === anyType || !hasOwnJsonForm(message)) ? message : undefined;
}

export interface Visit {
  readonly node: JsonObject;
  readonly message: DescMessage;
  /** Valid only during the call: copy it to keep it. */
  readonly path: Path;
  /** The field that holds the node; absent for the root and for the payload of an Any. */
  readonly field?: DescField;
  /** The node that this one most likely succeeds. */
  readonly previous?: JsonObject;
}

export interface WalkOptions {
  readonly schema: Schema;
  readonly budget: Budget;
  /** Nodes shared with it are not visited, so that the cost follows the change. */
  readonly previous?: JsonObject;
}

/**
 * Visits each message in `root`, parents first; returning false skips what is inside. An Any is visited as an Any and
 * then as its payload, through a TypedStruct too.
 */
export function walk(
  root: JsonObject,
  type: DescMessage,
  options: WalkOptions,
  visit: (visit: Visit) => boolean | void,
): void {
  const { schema, budget } = options;
  const path: (string | number)[] = [];

  function enter(
    key: string | number,
    node: Json | undefined,
    message: DescMessage,
    old: Json | undefined,
    field: DescField,
  ): void {
    if (node === old || !isObject(node)) return;
    path.push(key);
    descend(node, message, isObject(old) ? old : undefined, field);
    path.pop();
  }

  function descend(node: JsonObject, message: DescMessage, previous: JsonObject | undefined, field?: DescField): void {
    budget.spend();
    if (visit({ node, message, path, field, previous }) === false) return;
    if (message.typeName === anyType) return unpack(node, previous);
    for (const key in node) {
      const value = node[key];
      if (typeof value !== "object" || value === previous?.[key]) continue;
      const inner = fieldOf(message, key);
      const nested = nestedType(inner);
      if (!inner || !nested) continue;
      const old = child(previous, key);
      if (inner.fieldKind === "message") {
        enter(key, value, nested, old, inner);
        continue;
      }
      path.push(key);
      if (isList(value))
        eachFreshItem(value, listAt(old), (item, index, was) => enter(index, item, nested, was, inner));
      else if (isObject(value))
        for (const name of Object.keys(value)) enter(name, value[name], nested, child(old, name), inner);
      path.pop();
    }
  }

  function unpack(any: JsonObject, previous: JsonObject | undefined): void {
    const payload = payloadOf(any, schema, budget);
    if (!payload?.body || hasOwnJsonForm(payload.message)) return;
    const old =
      previous && payloadType(previous) === payload.message.typeName
        ? payloadOf(previous, schema, budget)?.body
        : undefined;
    path.push(...payload.path);
    descend(payload.body, payload.message, old);
    path.length -= payload.path.length;
  }

  if (root !== options.previous) descend(root, type, options.previous);
}
