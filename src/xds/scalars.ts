import { Buffer } from "node:buffer";
import { ScalarType } from "@bufbuild/protobuf";
import type { Json } from "../lib/json.js";

/*
 * Each reader takes what Go's protojson accepts (encoding/protojson/decode.go) to what it would write back,
 * or to undefined.
 */

type Reader = (value: Json) => Json | undefined;

const jsonNumber = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;

const numberIn = (value: Json): number | undefined =>
  typeof value === "number" ? value : typeof value === "string" && jsonNumber.test(value) ? Number(value) : undefined;

const narrowInteger =
  (min: number, max: number): Reader =>
  (value) => {
    const number = numberIn(value);
    return number !== undefined && Number.isInteger(number) && number >= min && number <= max ? number + 0 : undefined;
  };

const wideInteger =
  (min: bigint, max: bigint): Reader =>
  (value) => {
    const number = numberIn(value);
    if (number === undefined || !Number.isInteger(number)) return undefined;
    // JSON.parse rounds the largest int64 up, out of range; the API server keeps it exact.
    if (value === 2 ** 63 && min < 0n) return String(max);
    const exact = BigInt(typeof value === "string" && /^-?\d+$/.test(value) ? value : number);
    return exact >= min && exact <= max ? String(exact) : undefined;
  };

const floating =
  (round: (number: number) => number): Reader =>
  (value) => {
    if (value === "NaN" || value === "Infinity" || value === "-Infinity") return value;
    const number = round(numberIn(value) ?? NaN);
    return Number.isFinite(number) ? number : undefined;
  };

/** The shortest decimal that names the same 32-bit float. */
function toFloat32(number: number): number {
  const rounded = Math.fround(number);
  for (let digits = 1; digits < 10; digits++) {
    const short = Number(rounded.toPrecision(digits));
    if (Math.fround(short) === rounded) return short;
  }
  return rounded;
}

const bytes: Reader = (value) => {
  if (typeof value !== "string") return undefined;
  const text = value.replace(/[\r\n]/g, "");
  const padded = value.length % 4 === 0;
  const digits = padded ? text.replace(/={1,2}$/, "") : text;
  const alphabet = /[-_]/.test(text) ? /^[\w-]*$/ : /^[A-Za-z0-9+/]*$/;
  const whole = padded ? text.length % 4 === 0 : text.length % 4 !== 1;
  return whole && alphabet.test(digits) ? Buffer.from(digits, "base64").toString("base64") : undefined;
};

export interface ScalarKind {
  readonly read: Reader;
  /** The value that a field without presence drops. */
  readonly zero: Json;
  readonly expected: string;
}

export const int32: ScalarKind = {
  read: narrowInteger(-(2 ** 31), 2 ** 31 - 1),
  zero: 0,
  expected: "a whole number from -2147483648 to 2147483647",
};
const uint32: ScalarKind = {
  read: narrowInteger(0, 2 ** 32 - 1),
  zero: 0,
  expected: "a whole number from 0 to 4294967295",
};
const int64: ScalarKind = {
  read: wideInteger(-(2n ** 63n), 2n ** 63n - 1n),
  zero: "0",
  expected: "a whole number that fits 64 bits",
};
const uint64: ScalarKind = {
  read: wideInteger(0n, 2n ** 64n - 1n),
  zero: "0",
  expected: "a whole number from 0 that fits 64 bits",
};

export const scalarKinds: Readonly<Record<ScalarType, ScalarKind>> = {
  [ScalarType.BOOL]: {
    read: (value) => (typeof value === "boolean" ? value : undefined),
    zero: false,
    expected: "true or false",
  },
  [ScalarType.STRING]: {
    read: (value) => (typeof value === "string" ? value : undefined),
    zero: "",
    expected: "a string",
  },
  [ScalarType.BYTES]: { read: bytes, zero: "", expected: "base64 text" },
  [ScalarType.DOUBLE]: { read: floating((number) => number), zero: 0, expected: "a number" },
  [ScalarType.FLOAT]: { read: floating(toFloat32), zero: 0, expected: "a number that fits a 32-bit float" },
  [ScalarType.INT32]: int32,
  [ScalarType.SINT32]: int32,
  [ScalarType.SFIXED32]: int32,
  [ScalarType.UINT32]: uint32,
  [ScalarType.FIXED32]: uint32,
  [ScalarType.INT64]: int64,
  [ScalarType.SINT64]: int64,
  [ScalarType.SFIXED64]: int64,
  [ScalarType.UINT64]: uint64,
  [ScalarType.FIXED64]: uint64,
};
