import type { DescField, DescMessage } from "@bufbuild/protobuf";
import { child, isList, stringAt, type Json, type Path } from "../lib/json.js";
import { quote } from "../patch/jsonpath/index.js";
import type { Patch } from "../patch/policy.js";
import type { Address } from "../xds/address.js";
import { fieldOf, type Schema } from "../xds/schema.js";
import { nestedType } from "../xds/walk.js";
import { anyType } from "../xds/well-known.js";
import { targetOf, type Bench } from "./trial.js";

/** One token of a pointer, followed through both a resource and its schema. */
export interface Hop {
  /** Decoded, and in snake_case where it names a field. */
  readonly token: string;
  readonly field?: DescField;
  readonly parent?: Json;
  /** The position, where the token names an existing item of a list. */
  readonly index?: number;
  readonly node?: Json;
}

/** Undefined for a pointer with text before its first slash, which Envoy Gateway discards unless it follows a JSONPath. */
export function tokensOf(pointer: string, afterJsonPath = false): string[] | undefined {
  const rooted = afterJsonPath && pointer && !pointer.startsWith("/") ? `/${pointer}` : pointer;
  const [lead, ...tokens] = rooted.split("/");
  return lead ? undefined : tokens.map((token) => token.replaceAll("~1", "/").replaceAll("~0", "~"));
}

export const pathTokens = ({ path = "", jsonPath }: Patch): string[] | undefined =>
  tokensOf(path, jsonPath !== undefined);

/** The message whose fields a node has: for an Any, the one that it names. */
export const bodyType = (
  type: DescMessage | undefined,
  node: Json | undefined,
  schema: Schema,
): DescMessage | undefined => (type?.typeName === anyType ? schema.find(stringAt(node, "@type") ?? "") : type);

function indexIn(list: Json | undefined, token: string): number | undefined {
  if (!isList(list) || !/^[+-]?\d+$/.test(token)) return undefined;
  const index = Number(token) < 0 ? Number(token) + list.length : Math.abs(Number(token));
  return index >= 0 && index < list.length ? index : undefined;
}

/** Follows `path` from the resource that the patch names. It carries on by the schema alone where nodes are absent. */
export function follow(path: Path, patch: Patch, bench: Bench): Hop[] {
  const { schema } = bench.cluster;
  let parent: Json | undefined = targetOf(patch, bench);
  let type = patch.type && schema.resource(patch.type);
  let collection: DescField | undefined;
  return path.map(String).map((written) => {
    const message = bodyType(type, parent, schema);
    const field = message && fieldOf(message, written);
    const token = field?.name ?? written;
    const index = indexIn(parent, token);
    const hop = { token, field, parent, index, node: child(parent, index ?? token) };
    type = nestedType(field?.fieldKind === "message" ? field : collection);
    collection = field?.fieldKind === "list" || field?.fieldKind === "map" ? field : undefined;
    parent = hop.node;
    return hop;
  });
}

/** JSONPath segments. */
export const member = (key: string): string => (/^[A-Za-z_]\w*$/.test(key) ? `.${key}` : `[${quote(key)}]`);

export const named = (name: string): string => `[?(@.name == ${quote(name)})]`;

/** Items go by name where they have one. */
export const jsonPathOf = (address: Address): string =>
  address.reduce<string>(
    (text, part) => text + (typeof part === "string" ? member(part) : part.name ? named(part.name) : `[${part.index}]`),
    "$",
  );
