import type { DescField, DescMessage } from "@bufbuild/protobuf";
import { Budget, LimitExceeded } from "../../lib/budget.js";
import { objectAt, type Json, type JsonObject } from "../../lib/json.js";
import { dialectOf, JsonPathError, segmentsOf } from "../../patch/jsonpath/index.js";
import type { Applied } from "../../patch/operation.js";
import type { Patch } from "../../patch/policy.js";
import { limits } from "../../patch/replay.js";
import { managerType } from "../../traffic/walk.js";
import { normalise } from "../../xds/normalise.js";
import { ParseError } from "../../xds/parse-error.js";
import { typeUrl } from "../../xds/resource.js";
import { fieldOf, type Schema } from "../../xds/schema.js";
import { nestedType } from "../../xds/walk.js";
import { anyType } from "../../xds/well-known.js";

/* An operation that does not apply now may apply later, unreviewed. So its value is put where its path leads, in an empty resource. */

/** A name, any one member or item, or any number of levels. */
type Token = string | { readonly any: "one" | "many" };

function tokensOf({ jsonPath, path = "" }: Patch, schema: Schema): Token[] {
  const selected = (jsonPath === undefined ? [] : segmentsOf(jsonPath, dialectOf(schema))).map((segment): Token => {
    const [key, another] = segment.kind === "keys" ? segment.keys : [];
    if (key !== undefined && another === undefined) return String(key);
    return { any: segment.kind === "descent" ? "many" : "one" };
  });
  const pointed = path === "" ? [] : path.replace(/^\//, "").split("/");
  return [...selected, ...pointed.map((token) => token.replaceAll("~1", "/").replaceAll("~0", "~"))];
}

const tls = "envoy.extensions.transport_sockets.tls.v3";

/** The types that Envoy Gateway puts in an Any, by the message that holds it. */
const usualPayloads: Readonly<Record<string, readonly string[]>> = {
  Filter: [managerType, "envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy"],
  TransportSocket: [`${tls}.DownstreamTlsContext`, `${tls}.UpstreamTlsContext`],
};

/** The levels that a descent most likely passes, by the field that follows it. */
const toHost = ["virtual_hosts", "0"];
const toRoute = [...toHost, "routes", "0"];
const toManager = ["filter_chains", "0", "filters", "0", "typed_config"];
const usualDescents = [[], toHost, toRoute, toManager.slice(0, 2), toManager.slice(0, 4), toManager];

function intoField(field: DescField, tokens: readonly Token[], value: Json, schema: Schema): Json | undefined {
  if (tokens.length === 0) return value;
  const isCollection = field.fieldKind === "list" || field.fieldKind === "map";
  const [key, rest] = isCollection
    ? [typeof tokens[0] === "string" ? tokens[0] : "any", tokens.slice(1)]
    : ["", tokens];
  const message = nestedType(field);
  let inner: Json | undefined;
  if (rest.length === 0) inner = value;
  else if (!message) inner = { [JSON.stringify(rest)]: value };
  else if (message.typeName !== anyType) inner = into(message, rest, value, schema);
  else
    for (const name of usualPayloads[field.parent.name] ?? [key]) {
      const payload = schema.find(name);
      const body = payload && into(payload, rest, value, schema);
      inner ??= body && { "@type": typeUrl(name), ...body };
    }
  if (inner === undefined || !isCollection) return inner;
  return field.fieldKind === "list" ? [inner] : { [key]: inner };
}

function into(
  message: DescMessage,
  [token, ...rest]: readonly Token[],
  value: Json,
  schema: Schema,
): JsonObject | undefined {
  if (token === undefined) return objectAt(value);
  if (typeof token !== "string")
    return token.any === "many"
      ? usualDescents.map((levels) => into(message, [...levels, ...rest], value, schema)).find(Boolean)
      : undefined;
  const field = fieldOf(message, token);
  const inner = field && intoField(field, rest, value, schema);
  return field && inner !== undefined ? { [field.name]: inner } : undefined;
}

/** What the operation would write, as if it had applied. Undefined where its text does not tell. */
export function presumedOutcome(patch: Patch, schema: Schema): Applied | undefined {
  const { type, name, op, value } = patch;
  if (!type || op === "copy" || op === "move") return undefined;
  const outcome = (after: JsonObject): Applied => ({ kind: "applied", type, name, before: {}, after, touches: [] });
  if (op === "remove" || op === "test" || value === undefined) return outcome({});
  try {
    const tokens = tokensOf(patch, schema);
    if (tokens.filter((token) => typeof token !== "string" && token.any === "many").length > 2) return undefined;
    const body = tokens.length > 64 ? undefined : into(schema.resource(type), tokens, value, schema);
    const budget = new Budget(limits.stepsPerOperation);
    return body && outcome(normalise(body, schema.resource(type), schema, { budget }));
  } catch (error) {
    if (error instanceof JsonPathError || error instanceof ParseError || error instanceof LimitExceeded)
      return undefined;
    throw error;
  }
}
