import type { Random } from "../generate/random.js";
import { referencesFor } from "./references.js";
import { durations, fallbackPools, poolFor, quantities, type Pool } from "./texts.js";

/* Values from the OpenAPI schema of a CRD. Its CEL rules are left to the API server, which refuses what breaks them. */

export interface Context {
  readonly random: Random;
  /** The chance that a value is an odd one. */
  readonly oddness: number;
}

/** A node of a schema. `field` is its path without list positions, such as `HTTPRoute.rules.name`. */
export interface Place {
  readonly schema;
  readonly field: string;
}

/**
 * Settings of the proxy's pod and bootstrap, which never reach xDS; those that rename the gateway; Wasm, which the
 * controller would download; and targets by label, since nothing has labels.
 */
const leftOut =
  /^EnvoyProxy\.(provider|bootstrap|concurrency|extraArgs|logging|shutdown|mergeGateways|telemetry\.metrics\.(sinks|matches|prometheus))$|\.(gatewayClassName|wasm|targetRef|targetSelectors)$/;

/** Without these the controller would ask the issuer for them, or the object would attach to nothing. */
const alwaysSet = /\.(provider\.(authorization|token)Endpoint|targetRefs|parentRefs|(extProc|rules)\.backendRefs)$/;

const memberOf = ({ schema, field }: Place, key: string): Place => ({
  schema: schema.properties[key],
  field: `${field}.${key}`,
});

const keysOf = (place: Place): string[] =>
  Object.keys(place.schema.properties ?? {}).filter((key) => !leftOut.test(`${place.field}.${key}`));

const isOdd = ({ random, oddness }: Context) => random.chance(oddness);

const fits = (text: string, { pattern, minLength = 0, maxLength = Infinity }) =>
  text.length >= minLength && text.length <= maxLength && (!pattern || matches(pattern, text));

function matches(pattern: string, text: string) {
  try {
    return new RegExp(pattern).test(text);
  } catch {
    // Go's syntax is not JavaScript's, and the API server has the last word.
    return true;
  }
}

export function textFrom(pools: readonly Pool[], schema: object, context: Context): string {
  const odd = isOdd(context);
  const candidates = pools
    .flatMap((pool) => (odd ? [pool.odd, pool.usual] : [pool.usual]))
    .map((texts) => texts.filter((text) => fits(text, schema)));
  return context.random.pick(candidates.find((texts) => texts.length > 0) ?? ["a"]);
}

function numberFor({ schema, field }: Place, context: Context): number {
  const { minimum = -Infinity, maximum = Infinity, format } = schema;
  const [usual, odd] = /port$/i.test(field)
    ? [
        [80, 443, 8080, 8443, 9090],
        [1, 5432, 10080, 19000, 19001, 19003, 65535],
      ]
    : /status/i.test(field)
      ? [
          [200, 404, 503],
          [0, 100, 199, 599, 600],
        ]
      : [
          [1, 2, 10, 100, 1000],
          [0, 0, -1, 101, 65536, 2 ** 31 - 1, format === "int32" ? 7 : 2 ** 32, minimum, maximum],
        ];
  const fraction = schema.type === "number" ? [0.5, 0.00001] : [];
  const within = (numbers: number[]) =>
    numbers.filter((n) => Number.isSafeInteger(Math.ceil(n)) && n >= minimum && n <= maximum);
  const candidates = within([...(isOdd(context) ? odd : usual), ...fraction]);
  return candidates.length > 0 ? context.random.pick(candidates) : minimum;
}

const plain = (name: string) => name.toLowerCase().replace(/[^a-z\d]/g, "");

/** The members of which `type` chooses one, by the value that chooses each: `valueRef` for `ValueRef`. */
function unionOf({ properties }): Map<string, string> {
  const values: string[] = properties.type?.enum ?? properties.type?.allOf?.[0].enum ?? [];
  const chosenBy = (value: string) => Object.keys(properties).find((key) => plain(key) === plain(value));
  return new Map(values.flatMap((value) => (chosenBy(value) ? [[value, chosenBy(value)!] as const] : [])));
}

/** Sets `type` after the member `key`, or the member after `type`, and drops the union's other members. */
function withUnionSettled(object: object, key: string, place: Place, context: Context) {
  const union = unionOf(place.schema);
  const type = [...union].find(([, member]) => member === key)?.[0] ?? object.type;
  if (union.size === 0 || type === undefined) return object;
  const chosen = union.get(type);
  const others = Object.entries(object).filter(([name]) => ![...union.values()].includes(name));
  const member = chosen && { [chosen]: object[chosen] ?? valueFor(memberOf(place, chosen), context) };
  return { ...Object.fromEntries(others), type, ...member };
}

function referenceFor(choices: readonly object[], { schema }: Place, context: Context) {
  const { random } = context;
  const reference = { ...random.pick(choices), ...(isOdd(context) && random.chance(0.2) && { name: "missing" }) };
  return Object.fromEntries(Object.entries(reference).filter(([key]) => key in schema.properties));
}

function objectFor(place: Place, context: Context) {
  const { random } = context;
  const keys = keysOf(place);
  const isNeeded = (key: string) => place.schema.required?.includes(key) || alwaysSet.test(`${place.field}.${key}`);
  const favourite = random.pick(keys);
  const chosen = keys.filter((key) => isNeeded(key) || key === favourite || random.chance(0.6 / keys.length));
  const object = Object.fromEntries(chosen.map((key) => [key, valueFor(memberOf(place, key), context)]));
  return withUnionSettled(object, favourite, place, context);
}

export function valueFor(place: Place, context: Context) {
  const { schema, field } = place;
  const { random } = context;
  const choices = schema.enum ?? schema.allOf?.[0].enum;
  if (choices) return random.pick(choices);
  if (schema["x-kubernetes-int-or-string"]) return textFrom([quantities], {}, context);
  if (schema.type === "boolean") return random.chance(0.7);
  if (schema.type === "integer" || schema.type === "number") return numberFor(place, context);
  if (schema.type === "string") {
    const isDuration = schema.pattern?.includes("ms") || schema.format === "duration";
    return textFrom(isDuration ? [durations] : [poolFor(field), ...fallbackPools], schema, context);
  }
  if (schema.type === "array") {
    const length = Math.min(Math.max(random.pick([1, 1, 1, 2]), schema.minItems ?? 0), schema.maxItems ?? 2);
    const items = Array.from({ length }, () => valueFor({ schema: schema.items, field }, context));
    return isOdd(context) && random.chance(0.3) ? random.pick([[], [...items, items[0]]]) : items;
  }
  if (schema.additionalProperties) {
    const value = valueFor({ schema: schema.additionalProperties, field: `${field}.*` }, context);
    return { [textFrom([poolFor("key")], {}, context)]: value };
  }
  if (!schema.properties) return { key: "value" };
  const references = referencesFor(field);
  return references ? referenceFor(references, place, context) : objectFor(place, context);
}

const sizes = new WeakMap<object, number>();

/** How many scalar fields lie below a place. */
function sizeOf(place: Place): number {
  const { schema, field } = place;
  if (schema.items) return sizeOf({ schema: schema.items, field });
  if (!sizes.has(schema))
    sizes.set(schema, keysOf(place).reduce((sum, key) => sum + sizeOf(memberOf(place, key)), 0) || 1);
  return sizes.get(schema)!;
}

/** The keys down to some field. A large part of the schema is likelier than a small one, but less than in proportion. */
export function pickField(place: Place, random: Random): string[] {
  if (place.schema.items) return pickField({ ...place, schema: place.schema.items }, random);
  // A reference's group, kind and name are chosen together.
  const isReference = referencesFor(place.field) !== undefined;
  const keys = keysOf(place).filter((key) => !isReference || /^(weight|filters|fraction)$/.test(key));
  if (keys.length === 0 || (isReference && random.chance(0.5))) return [];
  const key = random.weighted(keys.map((key) => [Math.sqrt(sizeOf(memberOf(place, key))), key] as const));
  return [key, ...pickField(memberOf(place, key), random)];
}

/** `value` with a new value at the field, and with whatever is required on the way to it. */
export function withField(value, keys: readonly string[], place: Place, context: Context) {
  const { random } = context;
  const [key, ...deeper] = keys;
  if (key === undefined) return valueFor(place, context);
  if (place.schema.items) {
    const items = value ?? [];
    const index = random.chance(0.25) ? items.length : random.below(items.length);
    return items.toSpliced(index, 1, withField(items[index], keys, { ...place, schema: place.schema.items }, context));
  }
  const object = value ?? valueFor(place, context);
  const member = withField(object[key], deeper, memberOf(place, key), context);
  return withUnionSettled({ ...object, [key]: member }, key, place, context);
}
