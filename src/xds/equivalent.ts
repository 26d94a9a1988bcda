import type { DescField, DescMessage } from "@bufbuild/protobuf";
import { child, equal, listAt, objectAt, stringAt, type Json } from "../lib/json.js";
import { fieldOf, type Schema } from "./schema.js";
import { nestedType } from "./walk.js";
import { anyType } from "./well-known.js";

const zeros: readonly Json[] = [0, "0", false, "", "0s", {}];

/** Protobuf's MessageDifferencer::EQUIVALENT, under which a field that is set to its default equals an unset one. */
export function equivalent(a: Json | undefined, b: Json | undefined, type: DescMessage, schema: Schema): boolean {
  if (a === b) return true;
  const url = stringAt(a, "@type");
  if (url !== stringAt(b, "@type")) return false;
  const message = (type.typeName === anyType && schema.find(url ?? "")) || type;
  return Object.keys({ ...objectAt(a), ...objectAt(b) }).every((key) => {
    const [field, left, right] = [fieldOf(message, key), child(a, key), child(b, key)];
    return equal(left, right) || (field !== undefined && fieldsEquivalent(left, right, field, schema));
  });
}

function fieldsEquivalent(a: Json | undefined, b: Json | undefined, field: DescField, schema: Schema): boolean {
  const nested = nestedType(field);
  if (field.fieldKind === "map") return false;
  if (field.fieldKind === "list") {
    const [left, right] = [listAt(a), listAt(b)];
    return (
      nested !== undefined &&
      left.length === right.length &&
      left.every((item, index) => equivalent(item, right[index], nested, schema))
    );
  }
  if (nested) return equivalent(a, b, nested, schema);
  const isZero = (value: Json | undefined): boolean =>
    value === undefined || value === field.enum?.values[0]?.name || zeros.some((zero) => equal(zero, value));
  return isZero(a) && isZero(b);
}
