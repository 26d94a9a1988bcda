import type { DescMessage } from "@bufbuild/protobuf";
import type { Budget } from "../lib/budget.js";
import { objectAt, stringAt, type Json, type JsonObject, type Path } from "../lib/json.js";
import { memoisedWith } from "../lib/memo.js";
import { normalise } from "./normalise.js";
import { ParseError } from "./parse-error.js";
import { typeNameOf } from "./resource.js";
import type { Schema } from "./schema.js";
import { isTypedStruct } from "./well-known.js";

/** The full name of the type that an Any holds, whatever its URL's host, and looking through a TypedStruct. */
export function payloadType(any: Json | undefined): string {
  const outer = typeNameOf(stringAt(any, "@type") ?? "");
  return isTypedStruct(outer) ? typeNameOf(stringAt(any, "type_url") ?? "") : outer;
}

export interface Payload {
  readonly message: DescMessage;
  /** In normal form. Absent when a TypedStruct's value does not parse. */
  readonly body?: JsonObject;
  /** Where the body sits in the Any: `["value"]` for a TypedStruct. */
  readonly path: Path;
  readonly error?: ParseError;
  /** Fields and enum names in a TypedStruct that Envoy ignores. */
  readonly dropped: readonly ParseError[];
}

/** What Envoy reads from an Any. Undefined when it is empty or the schema lacks its type. */
export function payloadOf(any: JsonObject, schema: Schema, budget: Budget): Payload | undefined {
  const message = schema.find(payloadType(any));
  if (!message) return undefined;
  if (!isTypedStruct(typeNameOf(stringAt(any, "@type") ?? ""))) return { message, body: any, path: [], dropped: [] };
  return readStruct(any, schema, message, budget);
}

const readStruct = memoisedWith((any: JsonObject, schema: Schema, message: DescMessage, budget: Budget): Payload => {
  const dropped: ParseError[] = [];
  try {
    const body = normalise(objectAt(any, "value") ?? {}, message, schema, {
      budget,
      dialect: "envoy",
      onDropped: (error) => dropped.push(error),
    });
    return { message, body, path: ["value"], dropped };
  } catch (error) {
    if (error instanceof ParseError) return { message, path: ["value"], error, dropped };
    throw error;
  }
});
