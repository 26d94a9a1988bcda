import type { DescField, DescMessage } from "@bufbuild/protobuf";
import { nestedType } from "../../xds/walk.js";
import { anyType } from "../../xds/well-known.js";

/** What is known of a value before it is there. `name` is CEL's, and a record is a map with known keys. */
export interface Type {
  readonly name: string;
  /** Of a list's items or a map's values. */
  readonly element?: Type;
  readonly fields?: () => Readonly<Record<string, Type>>;
}

export const dyn: Type = { name: "dyn" };
export const bool: Type = { name: "bool" };
export const int: Type = { name: "int" };
export const string: Type = { name: "string" };

export const double: Type = { name: "double" };
export const timestamp: Type = { name: "google.protobuf.Timestamp" };
export const duration: Type = { name: "google.protobuf.Duration" };

export const strings = (...names: string[]): Record<string, Type> =>
  Object.fromEntries(names.map((name) => [name, string]));

export const listOf = (element: Type): Type => ({ name: "list", element });
export const mapOf = (element: Type): Type => ({ name: "map", element });
export const recordOf = (fields: Readonly<Record<string, Type>>): Type => ({ name: "map", fields: () => fields });

/** Scalars are as protojson writes them, where a 64-bit integer is a string, so their types are left open. */
function typeOfField(field: DescField): Type {
  const message = nestedType(field);
  const value = message && message.typeName !== anyType ? typeOfMessage(message) : dyn;
  return field.fieldKind === "list" ? listOf(value) : field.fieldKind === "map" ? mapOf(value) : value;
}

export const typeOfMessage = (message: DescMessage): Type => ({
  name: "map",
  fields: () => Object.fromEntries(message.fields.map((field) => [field.name, typeOfField(field)])),
});
