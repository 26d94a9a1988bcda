import type { DescMessage } from "@bufbuild/protobuf";
import { isList, isObject, type Json, type JsonObject } from "../lib/json.js";
import { fieldOf } from "../xds/schema.js";
import { walk } from "../xds/walk.js";
import { anyType } from "../xds/well-known.js";
import type { RuleContext } from "./rule.js";

/** The recursion limit of protobuf's binary parser, which starts afresh in each Any. */
const deepest = 100;

/** The messages below a google.protobuf.Value: a Struct, a map entry and a Value for each level of an object. */
function height(value: Json): number {
  if (isList(value)) return value.reduce<number>((most, item) => Math.max(most, 2 + height(item)), 1);
  if (!isObject(value)) return 0;
  return Object.values(value).reduce<number>((most, item) => Math.max(most, 3 + height(item)), 1);
}

/** How far below its message the free-form JSON in a field goes. */
function freeFormDepth(value: Json, message: DescMessage, key: string): number {
  const field = fieldOf(message, key);
  if (field?.message?.typeName !== "google.protobuf.Struct") return 0;
  return field.fieldKind === "map" ? height(value) - 2 : height(value);
}

export function checkNesting(
  resource: JsonObject,
  type: DescMessage,
  previous: JsonObject | undefined,
  context: RuleContext,
): void {
  const depths: number[] = [];
  walk(
    resource,
    type,
    { schema: context.schema, budget: context.budget, previous },
    ({ node, message, path, field, previous: old }) => {
      const [parentAt, step] = field?.fieldKind === "message" ? [1, 1] : [2, field?.fieldKind === "map" ? 2 : 1];
      const depth = field ? (depths[path.length - parentAt] ?? 0) + step : 0;
      depths[path.length] = depth;
      let below = 0;
      for (const key in message.typeName === anyType ? {} : node) {
        const value = node[key];
        if (typeof value === "object" && value !== old?.[key])
          below = Math.max(below, freeFormDepth(value, message, key));
      }
      if (depth + below <= deepest) return true;
      context.report("PW227", [...path], `Envoy's parser stops at ${deepest} nested messages`, "flatten the value");
      return false;
    },
  );
}
