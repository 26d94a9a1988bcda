import ipaddr from "ipaddr.js";
import { RE2JS } from "re2js";
import { canonicalText, child, isList, isObject, type Json, type JsonList, type Path } from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import { clip, counted, listed, nearest, shown } from "../../lib/text.js";
import { isMisspeltName } from "../../lib/typo.js";
import { describe, type Shape } from "../crds.js";
import type { Refusal } from "./refusal.js";

/** What one OpenAPI keyword finds wrong with a value. */
export interface Misfit extends Pick<Refusal, "cause" | "fix" | "isTypo"> {
  /** Below the value. */
  readonly at?: Path;
  /** The API server then leaves the CEL rules out, as their cost and their sense depend on it. */
  readonly blocksRules?: boolean;
}

// Linear in the text, as the API server's is. Some of the CRDs' patterns take JavaScript exponential time.
const patternOf = memoised((shape: Shape) => RE2JS.compile(shape.pattern ?? ""));

/** Kubernetes still takes leading zeros in an IPv4 address. */
const isIpv4 = (text: string): boolean => /^\d+(\.\d+){3}$/.test(text) && text.split(".").every((part) => +part < 256);

export const isIpv6 = (text: string): boolean => !text.includes("%") && ipaddr.IPv6.isValid(text);

function isCidr(text: string): boolean {
  const [, address = "", bits] = /^([^/]*)\/(\d+)$/.exec(text) ?? [];
  return Number(bits) <= (isIpv4(address) ? 32 : isIpv6(address) ? 128 : -1);
}

const formats: Readonly<Record<string, { name: string; fits(text: string): boolean }>> = {
  byte: { name: "base64", fits: (text) => text.length % 4 === 0 && /^[A-Za-z0-9+/]+={0,2}$/.test(text) },
  cidr: { name: "a CIDR range", fits: isCidr },
  ipv4: { name: "an IPv4 address", fits: isIpv4 },
  ipv6: { name: "an IPv6 address", fits: isIpv6 },
};

function* bounds(value: Json, { min = -Infinity, max = Infinity }: Shape): Generator<Misfit> {
  if (min === -Infinity && max === Infinity) return;
  const [size, unit] =
    typeof value === "string"
      ? [[...value].length, "character"]
      : isList(value)
        ? [value.length, "item"]
        : isObject(value)
          ? [Object.keys(value).length, "member"]
          : [Number(value), undefined];
  const is = unit ? `it has ${counted(size, unit)}` : `it is ${size}`;
  if (size < min) yield { cause: `${is}, and the minimum is ${min}` };
  if (size > max) yield { cause: `${is}, and the maximum is ${max}`, blocksRules: unit !== undefined };
}

function notAmong(value: Json, allowed: readonly Json[]): Misfit {
  const names = allowed.map((each) => (typeof each === "string" && each !== "" ? each : shown(each)));
  const meant = typeof value === "string" && value !== "" ? nearest(value, names) : undefined;
  return {
    cause: `${describe(value)} is not one of its values`,
    fix: meant ? `write ${meant}` : `use one of: ${listed(names, 12)}`,
    isTypo: typeof value === "string" && names.some((name) => isMisspeltName(value, name)),
    blocksRules: true,
  };
}

/** What tells an item from the others of a list whose items are unique. */
export const identityOf = (item: Json, keys: readonly string[]): string =>
  canonicalText(keys.length === 0 ? item : keys.map((key) => child(item, key) ?? null));

function* duplicates(list: JsonList, keys: readonly string[]): Generator<Misfit> {
  const seen = new Map<string, number>();
  for (const [position, item] of list.entries()) {
    const identity = identityOf(item, keys);
    const first = seen.get(identity);
    const repeats = keys.length === 0 ? "it repeats" : `it has the same ${keys.join(" and ")} as`;
    if (first === undefined) seen.set(identity, position);
    else yield { at: [position], cause: `${repeats} item ${first}` };
  }
}

/** What is wrong with the value itself, leaving aside its members and its rules. A value may be secret, so few are shown. */
export function* misfitsOf(value: Json, shape: Shape): Generator<Misfit> {
  yield* bounds(value, shape);
  if (shape.enum && !shape.enum.includes(value)) yield notAmong(value, shape.enum);
  if (isList(value) && shape.unique) yield* duplicates(value, shape.unique);
  for (const key of isObject(value) ? (shape.required ?? []) : [])
    if (child(value, key) === undefined) yield { at: [key], cause: "it is required and missing", blocksRules: true };
  if (typeof value !== "string") return;
  const format = formats[shape.format ?? ""];
  if (format && !format.fits(value)) yield { cause: `it is not ${format.name}` };
  if (shape.pattern && !patternOf(shape).matcher(value).find())
    yield { cause: `it does not match the pattern ${clip(shape.pattern, 160)}` };
}
