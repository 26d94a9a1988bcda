import type { DescField, DescMessage } from "@bufbuild/protobuf";
import { unknownName } from "../lib/json-schema.js";
import { memoised } from "../lib/memo.js";
import { fieldOf, type Schema } from "../xds/schema.js";
import { anyType } from "../xds/well-known.js";
import type { Difference } from "./difference.js";
import type { Fault } from "./guardrail.js";

/** `RouteAction.retry_policy.num_retries`: the end of a message's full name, then fields. It covers all below it. */
interface Pattern {
  readonly text: string;
  readonly type: string;
  readonly fields: readonly string[];
}

function patternOf(text: string): Pattern {
  const parts = text.split(".");
  const split = parts.findLastIndex((part) => /^[A-Z]/.test(part)) + 1;
  return { text, type: parts.slice(0, split).join("."), fields: parts.slice(split) };
}

const isOfType = ({ typeName }: DescMessage, { type }: Pattern): boolean =>
  typeName === type || typeName.endsWith(`.${type}`);

const isCalled = (field: DescField | undefined, name: string): boolean =>
  field?.name === name || field?.jsonName === name;

/** Gives the pattern that covers a difference, if one does. */
export function fieldMatcher(texts: readonly string[]): (difference: Difference) => string | undefined {
  const patterns = texts.map(patternOf);
  const byType = new WeakMap<DescMessage, Pattern[]>();
  return ({ holders, trail }) => {
    for (const [depth, { message }] of holders.entries()) {
      const candidates = byType.get(message) ?? patterns.filter((pattern) => isOfType(message, pattern));
      byType.set(message, candidates);
      const match = candidates.find(({ fields }) => fields.every((name, at) => isCalled(trail[depth + at], name)));
      if (match) return match.text;
    }
    return undefined;
  };
}

function faultBelow(
  message: DescMessage | undefined,
  [name, ...rest]: readonly string[],
): Omit<Fault, "place"> | undefined {
  if (name === undefined || message?.typeName === anyType) return undefined;
  const field = message && fieldOf(message, name);
  return field
    ? faultBelow(field.message, rest)
    : unknownName("field", name, message?.fields.map(({ name }) => name) ?? []);
}

const messageNames = memoised((schema: Schema) => schema.messageNames());

/** Why a pattern can match nothing. */
export function patternFault(text: string, schema: Schema): Omit<Fault, "place"> | undefined {
  const pattern = patternOf(text);
  const faults = messageNames(schema)
    .filter((name) => name === pattern.type || name.endsWith(`.${pattern.type}`))
    .sort((a, b) => Number(b.startsWith("envoy.config.")) - Number(a.startsWith("envoy.config.")))
    .map((name) => faultBelow(schema.message(name), pattern.fields));
  if (faults.length > 0) return faults.includes(undefined) ? undefined : faults[0];
  return { cause: "it does not start with the name of an Envoy message", fix: "write it like RouteAction.timeout" };
}
