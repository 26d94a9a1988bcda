import { celList, celMap, type CelValue } from "@bufbuild/cel";
import { create, type DescMessage, type Message } from "@bufbuild/protobuf";
import { reflect } from "@bufbuild/protobuf/reflect";
import { DurationSchema, timestampFromMs, TimestampSchema } from "@bufbuild/protobuf/wkt";
import { isList, type Json } from "../../lib/json.js";

const converted = new WeakMap<object, CelValue>();

/** Whole numbers become ints, as in Kubernetes. Nodes that two configs share are converted once. */
export function toCel(value: Json): CelValue {
  if (typeof value === "number") return Number.isSafeInteger(value) ? BigInt(value) : value;
  if (typeof value !== "object" || value === null) return value;
  const result =
    converted.get(value) ??
    (isList(value)
      ? celList(value.map(toCel))
      : celMap(new Map(Object.entries(value).map(([key, member]) => [key, toCel(member)]))));
  converted.set(value, result);
  return result;
}

/** JSON has no such type, so an object that can be compared stands for the value until it is converted. */
function standingFor(type: DescMessage, message: Message, text: string): Json {
  const standIn = { [type.name]: text };
  converted.set(standIn, reflect(type, message));
  return standIn;
}

export const timestampValue = (milliseconds: number): Json =>
  standingFor(TimestampSchema, timestampFromMs(milliseconds), String(milliseconds));

export function durationValue(nanos: bigint): Json {
  const duration = create(DurationSchema, { seconds: nanos / 1_000_000_000n, nanos: Number(nanos % 1_000_000_000n) });
  return standingFor(DurationSchema, duration, String(nanos));
}
