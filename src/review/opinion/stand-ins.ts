import type { DescField, DescMessage } from "@bufbuild/protobuf";
import { unlimited } from "../../lib/budget.js";
import { child, isList, isObject, objectAt, setMember, stringAt, toPointer, without } from "../../lib/json.js";
import type { Json, JsonList, JsonObject, Path } from "../../lib/json.js";
import { standIn } from "../../lib/stand-in.js";
import { lacksType, type Build } from "../../release/build.js";
import { payloadOf, payloadType } from "../../xds/payload.js";
import { typeUrl } from "../../xds/resource.js";
import { fieldOf, type Schema } from "../../xds/schema.js";
import { nestedType } from "../../xds/walk.js";
import { anyType, hasOwnJsonForm } from "../../xds/well-known.js";
import { decoyFor } from "./decoys.js";
import type { Selection } from "./selection.js";
import { leftOut, readsFiles, silentServer, substituteFor, withheld } from "./substitutes.js";

export interface StandInOptions {
  readonly schema: Schema;
  readonly build: Build;
  /** Sends a decoy, where there is one, for what would be withheld. */
  readonly withDecoys?: boolean;
  readonly selection?: Selection;
  /** The pointers of further values to withhold. */
  readonly hidden?: ReadonlySet<string>;
  /** Asked of each filter, log, route and the like that the resource could do without. */
  readonly skips?: (part: Json) => boolean;
  /** Puts a stand-in for a Secret that has this member into the bootstrap, and says whether it could. */
  readonly addSecret?: (name: string, member: string, isStatic: boolean) => boolean;
}

export interface Sendable {
  /** Absent where nothing of it can be sent. */
  readonly node?: JsonObject;
  /** The places that Envoy does not get as they are, or does not act on at load. */
  readonly unsettled: readonly Path[];
  /** Whether there is a decoy for something in it. */
  readonly hasDecoy: boolean;
}

/** The fields whose value, item or entry can go without making the rest faulty. */
const dispensable = new Set(
  `access_log early_header_mutation_extensions filter_chains filters health_checks http_filters listener_filters
  local_reply_config routes tracing typed_filter_metadata typed_per_filter_config upstream_http_filters upstream_log virtual_hosts`.split(
    /\s+/,
  ),
);

/** These must end with their terminal filter. */
const ordered = new Set(["filters", "http_filters", "upstream_http_filters"]);

/** A listener needs one of these. */
const neverEmptied = new Set(["filter_chains", "listener_filters"]);

const secretMembers: Readonly<Record<string, string>> = {
  tls_certificate_sds_secret_configs: "tls_certificate",
  validation_context_sds_secret_config: "validation_context",
};

/** Validate mode opens no socket. */
const socketFields = new Set(["address", "additional_addresses", "socket_options", "tcp_keepalive"]);

type Result<T extends Json = Json> = T | typeof withheld;

class Rewrite {
  readonly unsettled: Path[] = [];
  hasDecoy = false;
  readonly #path: (string | number)[] = [];
  #serial = 0;

  constructor(
    private readonly root: DescMessage,
    private readonly options: StandInOptions,
  ) {}

  message(node: JsonObject, message: DescMessage): Result<JsonObject> {
    if (message.typeName === anyType) return this.#any(node);
    const sent: Record<string, Json> = {};
    for (const [key, value] of Object.entries(node)) {
      const field = fieldOf(message, key);
      // What the schema cannot read may hold anything.
      if (!field && key !== "@type") return withheld;
      const result = field ? this.#at(key, () => this.#field(value, field)) : value;
      if (result === withheld) return withheld;
      if (result !== leftOut) setMember(sent, key, result);
    }
    return sent;
  }

  #unsettle(length = this.#path.length): void {
    this.unsettled.push(this.#path.slice(0, length));
  }

  #at<T>(key: string | number, work: () => T): T | typeof withheld {
    this.#path.push(key);
    const { hidden } = this.options;
    const result = hidden?.size && hidden.has(toPointer(this.#path)) ? withheld : work();
    if (result === withheld) this.#unsettle();
    this.#path.pop();
    return result;
  }

  #field(value: Json, field: DescField): Result | typeof leftOut {
    const isAbsent = this.options.build.stock.absentMembers.has(`${field.parent.typeName}.${field.name}`);
    if (isAbsent || (field.parent.name === "Listener" && socketFields.has(field.name))) this.#unsettle();
    if (field.fieldKind === "list") return isList(value) ? this.#list(value, field) : withheld;
    if (field.fieldKind !== "map") return this.#part(value, field);
    const entries: Record<string, Json> = {};
    for (const [name, entry] of Object.entries(objectAt(value) ?? {})) {
      const result = this.#at(name, () => this.#part(entry, field));
      if (result === withheld) return withheld;
      if (result !== leftOut) setMember(entries, name, result);
    }
    return entries;
  }

  #list(list: JsonList, field: DescField): Result {
    const chosen = this.options.selection?.get(list);
    const positions = chosen ? [...new Set(chosen.values())].sort((a, b) => a - b) : [...list.keys()];
    const items: Json[] = [];
    for (const index of positions) {
      const isNeeded =
        index === positions.at(-1) && (ordered.has(field.name) || (items.length === 0 && neverEmptied.has(field.name)));
      const result = this.#at(index, () => this.#part(list[index] ?? null, field, isNeeded));
      if (result === withheld) return withheld;
      if (result !== leftOut) items.push(result);
    }
    return items;
  }

  #part(value: Json, field: DescField, isNeeded = false): Result | typeof leftOut {
    if (isNeeded || !dispensable.has(field.name)) return this.#value(value, field);
    const result = this.options.skips?.(value) ? withheld : this.#value(value, field);
    if (result !== withheld) return result;
    this.#unsettle();
    return leftOut;
  }

  #value(value: Json, field: DescField): Result | typeof leftOut {
    const substitute = substituteFor(field, this.options.schema);
    const result = substitute ? substitute(value, () => this.#serial++) : value;
    if (result !== value) {
      this.#unsettle();
      return result === withheld ? this.#decoy(decoyFor(value, field)) : result;
    }
    if (field.enum) return this.#enumValue(value, field);
    const nested = nestedType(field);
    if (!nested) return value;
    if (!isObject(value)) return withheld;
    if (nested.name === "SdsSecretConfig") return this.#secretReference(value, field, nested);
    if (nested.name === "GrpcService" && value.google_grpc) return this.#googleClient(value);
    return this.message(nested.name === "ConfigSource" ? this.#source(value, field) : value, nested);
  }

  #decoy<T extends Json>(decoy: T | undefined): Result<T> {
    if (decoy === undefined) return withheld;
    this.hasDecoy = true;
    return this.options.withDecoys ? decoy : withheld;
  }

  /** Google's client reads credentials from files and connects by itself. Envoy's own asks other things of the metadata. */
  #googleClient({ timeout }: JsonObject): JsonObject {
    this.#unsettle();
    return { envoy_grpc: { cluster_name: standIn }, ...(timeout && { timeout }) };
  }

  /** Validate mode asks no server, and a static cluster that is built before ADS is there crashes it by using ADS. */
  #source(source: JsonObject, { parent }: DescField): JsonObject {
    const isFile = "path" in source || "path_config_source" in source;
    // Route tables and endpoints are sent by themselves.
    if (!isFile && ["Rds", "EdsClusterConfig"].includes(parent.name)) return source;
    this.#unsettle();
    if (!isFile && !(this.root.name === "Cluster" && "ads" in source)) return source;
    return { ...without(source, "ads", "path", "path_config_source"), api_config_source: silentServer };
  }

  /** Over xDS a value that Envoy lacks arrives as its number. */
  #enumValue(value: Json, { enum: type }: DescField): Json {
    const known = type?.values.find(({ name }) => name === value);
    if (!known || !this.options.build.stock.absentMembers.has(`${type?.typeName}.${known.name}`)) return value;
    this.#unsettle();
    return known.number;
  }

  /** Envoy builds a TLS context only once it has its secrets, so they are made static. */
  #secretReference(reference: JsonObject, field: DescField, type: DescMessage): Result {
    const [name = "", member] = [stringAt(reference, "name"), secretMembers[field.name]];
    const isStatic = !reference.sds_config;
    const isAtHand = isStatic || child(reference.sds_config, "ads") !== undefined;
    if (isAtHand && member && this.options.addSecret?.(name, member, isStatic)) {
      this.#unsettle();
      return { name };
    }
    if (isStatic) return withheld;
    this.#unsettle(this.#path.lastIndexOf("typed_config") + 1);
    return this.message(reference, type);
  }

  #any(any: JsonObject): Result<JsonObject> {
    const { schema, build } = this.options;
    const payload = payloadOf(any, schema, unlimited());
    if (!payload) {
      const isBare = Object.keys(any).length === 0 || ("type_url" in any && !any.value);
      return isBare && !readsFiles(payloadType(any)) ? any : withheld;
    }
    const { message, body, dropped } = payload;
    // Envoy finds an extension by the type that a TypedStruct names, without knowing that type.
    if (lacksType(build, message))
      return this.#decoy({ "@type": typeUrl("xds.type.v3.TypedStruct"), type_url: typeUrl(message.typeName) });
    // Envoy's JSON parser needs each type, whereas over xDS it passes over one that it does not unpack.
    if (!body || dropped.length > 0 || build.stock.unlinkedFiles.has(message.file.proto.name)) return withheld;
    if (readsFiles(message.typeName)) return withheld;
    // Envoy converts a Struct to whatever type it wants.
    if (hasOwnJsonForm(message)) return ["Any", "Struct"].includes(message.name) ? withheld : any;
    if (body === any) return this.message(any, message);
    const value = this.#at("value", () => this.message(body, message));
    return value === withheld ? withheld : { ...any, value };
  }
}

/** A message with no code, file or secret in it, and with only the selected items of its long lists. */
export function withStandIns(node: JsonObject, message: DescMessage, options: StandInOptions): Sendable {
  const rewrite = new Rewrite(message, options);
  const sent = rewrite.message(node, message);
  const { unsettled, hasDecoy } = rewrite;
  return sent === withheld ? { unsettled: [[]], hasDecoy } : { node: sent, unsettled, hasDecoy };
}
