import { getOption, type DescField, type DescMessage } from "@bufbuild/protobuf";
import { child, type Json, type Path } from "../lib/json.js";
import { memoised } from "../lib/memo.js";
import { payloadType } from "./payload.js";
import { fieldOf, type Schema } from "./schema.js";
import { nestedType } from "./walk.js";
import { anyType } from "./well-known.js";

export interface Trail {
  /** The fields that the path goes through, as far as the schema can follow it. */
  readonly fields: readonly DescField[];
  /** The type of what it ends on, when that is a message. An Any counts as its payload. */
  readonly message?: DescMessage;
}

/** Follows a path through the schema, reading the type of each Any from `root`. */
export function follow(root: Json | undefined, type: DescMessage, path: Path, schema: Schema): Trail {
  const fields: DescField[] = [];
  let message: DescMessage | undefined = type;
  let node = root;
  for (let depth = 0; message && depth < path.length; depth++) {
    const key = path[depth] ?? "";
    const inStruct = key === "value" && child(node, "type_url") !== undefined && child(node, "@type") !== undefined;
    node = child(node, key);
    if (inStruct) continue;
    const field = fieldOf(message, String(key));
    if (field) fields.push(field);
    message = nestedType(field);
    if (field?.fieldKind === "list" || field?.fieldKind === "map") {
      if (++depth === path.length) return { fields };
      node = child(node, path[depth] ?? "");
    }
    if (message?.typeName === anyType) message = schema.find(payloadType(node));
  }
  return { fields, message };
}

/** Whether Envoy redacts the field in a config dump. */
export const isSensitive = memoised((field: DescField, schema: Schema): boolean => {
  const option = schema.registry.getExtension("udpa.annotations.sensitive");
  return option !== undefined && field.proto.options !== undefined && getOption(field, option) === true;
});
