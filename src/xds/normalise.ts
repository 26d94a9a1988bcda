import { ScalarType, type DescEnum, type DescField, type DescMessage, type DescOneof } from "@bufbuild/protobuf";
import { FeatureSet_FieldPresence, isWrapperDesc } from "@bufbuild/protobuf/wkt";
import { LimitExceeded, unlimited, type Budget } from "../lib/budget.js";
import {
  child,
  isList,
  isObject,
  listAt,
  numberAt,
  setMember,
  stringAt,
  type Json,
  type JsonList,
  type JsonObject,
} from "../lib/json.js";
import { eachFreshItem } from "../lib/lists.js";
import { durationNanos, formatDuration } from "./duration.js";
import { ParseError, type ParseProblem } from "./parse-error.js";
import { int32, scalarKinds } from "./scalars.js";
import { fieldOf, type Schema } from "./schema.js";
import { anyType, hasOwnJsonForm } from "./well-known.js";

export const maxDepth = 128;
const bytesPerStep = 32;

/**
 * - `gateway`: Go's strict protojson.
 * - `envoy`: the laxer C++ parser, which reads the payload of a TypedStruct.
 * - `trusted`: keeps what it cannot read, since a proxy may know more types than our schema.
 */
type Dialect = "gateway" | "envoy" | "trusted";

export interface NormaliseOptions {
  readonly budget: Budget;
  /** The normal form that the value was edited from. Nodes shared with it are not read again. */
  readonly previous?: JsonObject;
  readonly dialect?: Dialect;
  /** Told of each field or enum name that the `envoy` dialect drops. */
  readonly onDropped?: (error: ParseError) => void;
}

/**
 * The normal form of a message: what protojson would write, with snake_case names, after reading it.
 * Throws ParseError or LimitExceeded.
 */
export function normalise(value: Json, message: DescMessage, schema: Schema, options: NormaliseOptions): JsonObject {
  return new Reader(schema, options).fields(value, message, options.previous);
}

/** For config that Envoy or Envoy Gateway wrote. */
export const normaliseTrusted = (value: JsonObject, message: DescMessage, schema: Schema): JsonObject =>
  normalise(value, message, schema, { budget: unlimited(), dialect: "trusted" });

class Reader {
  private readonly path: (string | number)[] = [];
  private readonly dialect: Dialect;

  constructor(
    private readonly schema: Schema,
    private readonly options: NormaliseOptions,
  ) {
    this.dialect = options.dialect ?? "gateway";
  }

  /** `into` arrives holding `@type` when the message is the payload of an Any. */
  fields(value: Json, message: DescMessage, previous: Json | undefined, into: Record<string, Json> = {}): JsonObject {
    if (!isObject(value)) throw this.wrong(value, "an object");
    let oneofs: Map<DescOneof, DescField> | undefined;
    for (const key of Object.keys(value)) {
      if (key === "@type" && "@type" in into) continue;
      const given = value[key] ?? null;
      const field = fieldOf(message, key);
      const old = child(previous, field?.name ?? key);
      this.enter(key);
      if (!field) {
        if (given === old || this.dialect === "trusted") setMember(into, key, given);
        else this.dropOrThrow({ kind: "unknown-field", name: key, message });
      } else if (key !== field.name && Object.hasOwn(value, field.name) && this.dialect === "gateway") {
        throw this.error({ kind: "both-spellings", field });
      } else if (given !== null || takesNull(field)) {
        const other = field.oneof && oneofs?.get(field.oneof);
        if (other && this.dialect !== "trusted") throw this.error({ kind: "oneof", field, other });
        if (field.oneof) (oneofs ??= new Map()).set(field.oneof, field);
        const read = given === old ? given : this.fieldOrVerbatim(given, field, old);
        if (read !== undefined) into[field.name] = read;
      }
      this.path.pop();
    }
    return into;
  }

  private fieldOrVerbatim(value: Json, field: DescField, old: Json | undefined): Json | undefined {
    if (this.dialect !== "trusted") return this.field(value, field, old);
    const depth = this.path.length;
    try {
      return this.field(value, field, old);
    } catch (error) {
      if (!(error instanceof ParseError)) throw error;
      this.path.length = depth;
      return value;
    }
  }

  /** Undefined where protojson would leave the field out. */
  private field(value: Json, field: DescField, old: Json | undefined): Json | undefined {
    if (field.fieldKind === "list") {
      if (!isList(value) && this.dialect !== "envoy") throw this.wrong(value, "a list");
      const items = this.list(isList(value) ? value : [value], old, (item, was) => this.single(item, field, was));
      return items.length > 0 ? items : undefined;
    }
    if (field.fieldKind === "map") {
      const entries = this.map(value, old, (entry, was) => this.single(entry, field, was), field.mapKey);
      return Object.keys(entries).length > 0 ? entries : undefined;
    }
    const read = this.single(value, field, old);
    if (field.fieldKind === "message" || field.presence !== FeatureSet_FieldPresence.IMPLICIT) return read;
    return read === (field.enum ? field.enum.values[0]?.name : scalarKinds[field.scalar].zero) ? undefined : read;
  }

  private list(
    list: JsonList,
    old: Json | undefined,
    read: (item: Json, old: Json | undefined) => Json | undefined,
  ): JsonList {
    const items: (Json | undefined)[] = list.slice();
    let dropped = false;
    eachFreshItem(list, listAt(old), (item, index, was) => {
      this.enter(index);
      dropped = (items[index] = read(item, was)) === undefined || dropped;
      this.path.pop();
    });
    return dropped ? items.filter((item) => item !== undefined) : (items as JsonList);
  }

  private map(
    value: Json,
    old: Json | undefined,
    read: (entry: Json, old: Json | undefined) => Json | undefined,
    keyType = ScalarType.STRING,
  ): JsonObject {
    if (!isObject(value)) throw this.wrong(value, "an object");
    const entries: Record<string, Json> = {};
    for (const [key, entry] of Object.entries(value)) {
      this.enter(key);
      const was = child(old, key);
      const normal = entry === was ? entry : read(entry, was);
      if (normal !== undefined) setMember(entries, this.mapKey(key, keyType), normal);
      this.path.pop();
    }
    return entries;
  }

  private mapKey(key: string, type: ScalarType): string {
    if (type === ScalarType.STRING || (type === ScalarType.BOOL && /^(true|false)$/.test(key))) return key;
    const digits = /^[+-]?\d{1,32}$/.test(key) ? String(BigInt(key)) : null;
    if (scalarKinds[type].read(digits) === undefined)
      throw this.wrong(key, `a key that is ${scalarKinds[type].expected}`);
    return digits ?? key;
  }

  private single(value: Json, field: DescField, old: Json | undefined): Json | undefined {
    if (field.message) return this.message(value, field.message, old);
    return field.enum ? this.enumValue(value, field.enum) : this.scalar(value, field.scalar);
  }

  private scalar(value: Json, type: ScalarType): Json {
    this.chargeForSize(value);
    if (this.dialect === "envoy" && type === ScalarType.BOOL && (value === "true" || value === "false"))
      return value === "true";
    const read = scalarKinds[type].read(value);
    if (read === undefined) throw this.wrong(value, scalarKinds[type].expected);
    return read;
  }

  private enumValue(value: Json, type: DescEnum): Json | undefined {
    if (type.typeName === "google.protobuf.NullValue" && value === null) return null;
    const lax = this.dialect === "envoy" && typeof value === "string";
    const named = type.values.find(({ name }) => name === value || (lax && name.toUpperCase() === value.toUpperCase()));
    const number = named?.number ?? (typeof value === "number" || lax ? int32.read(value) : undefined);
    if (number !== undefined) return type.values.find((known) => known.number === number)?.name ?? number;
    if (!lax) throw this.error({ kind: "enum", found: value, enum: type });
    this.dropOrThrow({ kind: "enum", found: value, enum: type });
    return undefined;
  }

  private message(value: Json, message: DescMessage, old: Json | undefined): Json {
    if (!hasOwnJsonForm(message)) return this.fields(value, message, old);
    if (isWrapperDesc(message)) return this.scalar(value, message.fields[0].scalar);
    switch (message.typeName) {
      case anyType:
        return this.any(value, old);
      case "google.protobuf.Duration":
        return this.duration(value);
      case "google.protobuf.Timestamp":
        if (
          typeof value === "string" &&
          /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)$/.test(value) &&
          Date.parse(value)
        )
          return value;
        throw this.wrong(value, "an RFC 3339 time");
      case "google.protobuf.FieldMask":
        if (typeof value === "string" && /^[A-Za-z0-9.,]*$/.test(value.trim())) return value.trim();
        throw this.wrong(value, "lowerCamel paths joined by commas");
      case "google.protobuf.Struct":
        if (isObject(value)) return this.free(value, old);
        throw this.wrong(value, "an object");
      case "google.protobuf.ListValue":
        if (isList(value)) return this.free(value, old);
        throw this.wrong(value, "a list");
      case "google.protobuf.Value":
        return this.free(value, old);
      default:
        return this.fields(value, message, old);
    }
  }

  /** Any JSON is a valid Value, but its size and depth still count. */
  private free(value: Json, old: Json | undefined): Json {
    this.chargeForSize(value);
    if (isList(value)) return this.list(value, old, (item, was) => this.free(item, was));
    return isObject(value) ? this.map(value, old, (entry, was) => this.free(entry, was)) : value;
  }

  private duration(value: Json): string {
    const nanos =
      this.dialect === "envoy" && isObject(value)
        ? BigInt(Math.trunc(numberAt(value, "seconds") ?? 0)) * 1_000_000_000n +
          BigInt(Math.trunc(numberAt(value, "nanos") ?? 0))
        : durationNanos(value);
    if (nanos === undefined) throw this.error({ kind: "duration", found: value });
    return formatDuration(nanos);
  }

  private any(value: Json, old: Json | undefined): JsonObject {
    if (!isObject(value)) throw this.wrong(value, 'an object with "@type"');
    if (Object.keys(value).length === 0) return {};
    const url = stringAt(value, "@type");
    if (!url) throw this.error({ kind: "missing-type" });
    const payload = this.schema.find(url);
    if (!payload && this.dialect === "trusted") return value;
    if (!payload) throw this.error({ kind: "unknown-type", url });
    const previous = stringAt(old, "@type") === url ? old : undefined;
    if (!hasOwnJsonForm(payload)) return this.fields(value, payload, previous, { "@type": url });

    const extra = Object.keys(value).find((key) => key !== "@type" && key !== "value");
    if (extra !== undefined) throw this.wrong(extra, 'only "@type" and "value"');
    const wrapped = child(value, "value");
    if (wrapped === undefined && payload.typeName === "google.protobuf.Empty") return { "@type": url };
    if (wrapped === undefined) throw this.wrong(value, 'an object with "@type" and "value"');
    this.enter("value");
    const read = this.message(wrapped, payload, child(previous, "value"));
    this.path.pop();
    return payload.typeName === "google.protobuf.Empty" ? { "@type": url } : { "@type": url, value: read };
  }

  /** Text costs us nothing to repeat, but Envoy Gateway and Envoy hold each copy. */
  private chargeForSize(value: Json): void {
    if (typeof value === "string" && value.length >= bytesPerStep)
      this.options.budget.spend(Math.floor(value.length / bytesPerStep));
  }

  private enter(key: string | number): void {
    this.options.budget.spend();
    this.chargeForSize(key);
    if (this.path.push(key) > maxDepth) throw new LimitExceeded(`it nests more than ${maxDepth} levels deep`);
  }

  private dropOrThrow(problem: ParseProblem): void {
    if (this.dialect !== "envoy") throw this.error(problem);
    this.options.onDropped?.(this.error(problem));
  }

  private wrong(found: Json, expected: string): ParseError {
    return this.error({ kind: "value", found, expected });
  }

  private error(problem: ParseProblem): ParseError {
    return new ParseError([...this.path], problem);
  }
}

/** Elsewhere `null` leaves a field unset. */
const takesNull = (field: DescField): boolean =>
  field.message?.typeName === "google.protobuf.Value" || field.enum?.typeName === "google.protobuf.NullValue";
