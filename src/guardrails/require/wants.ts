import type { DescField, DescMessage } from "@bufbuild/protobuf";
import { unlimited } from "../../lib/budget.js";
import {
  child,
  equal,
  isList,
  isObject,
  listAt,
  stringAt,
  type Json,
  type JsonObject,
  type Path,
} from "../../lib/json.js";
import { normalise } from "../../xds/normalise.js";
import { payloadOf, payloadType } from "../../xds/payload.js";
import { fieldOf, type Schema } from "../../xds/schema.js";
import { leastTlsVersion, tlsVersionOf } from "../../xds/tls-version.js";
import { nestedType } from "../../xds/walk.js";
import { anyType } from "../../xds/well-known.js";

/** A required fragment. Unlike the normal form, it remembers a `false` or `0`, which means "not set to anything else". */
export interface Want {
  readonly written: Json;
  readonly normal: Json | undefined;
  /** By snake_case name or map key. */
  readonly members?: ReadonlyMap<string, Want>;
  readonly items?: readonly Want[];
}

function messageWant(written: JsonObject, normal: Json | undefined, type: DescMessage, schema: Schema): Want {
  const message = type.typeName === anyType ? schema.find(stringAt(written, "@type") ?? "") : type;
  const members = Object.entries(written).flatMap(([key, value]) => {
    const field = message && fieldOf(message, key);
    return field ? [[field.name, fieldWant(value, child(normal, field.name), field, schema)] as const] : [];
  });
  return { written, normal, members: new Map(members) };
}

function fieldWant(written: Json, normal: Json | undefined, field: DescField, schema: Schema): Want {
  const type = nestedType(field);
  const one = (value: Json, key?: string | number): Want => {
    const inner = key === undefined ? normal : child(normal, key);
    return type && isObject(value) ? messageWant(value, inner, type, schema) : { written: value, normal: inner };
  };
  if (field.fieldKind === "list" && isList(written) && written.length > 0)
    return { written, normal, items: written.map(one) };
  if (field.fieldKind !== "map" || !isObject(written)) return one(written);
  return { written, normal, members: new Map(Object.entries(written).map(([key, value]) => [key, one(value, key)])) };
}

/** Throws ParseError. */
export const wantOf = (fragment: JsonObject, type: DescMessage, schema: Schema): Want =>
  messageWant(fragment, normalise(fragment, type, schema, { budget: unlimited() }), type, schema);

/** A place that falls short, with the value whose `add` there fixes it. */
export interface Gap {
  readonly path: Path;
  readonly value: Json;
  /** The name of the filter chain that the path's first two keys lead into. */
  readonly chain?: string;
}

/** `add` makes missing parents, so a lone value needs no more than its own operation. */
const isChain = ({ members, items, written }: Want): boolean =>
  !items && (!members || (members.size === 1 && !stringAt(written, "@type") && [...members.values()].every(isChain)));

/**
 * Items match by name, and scalars by value. A filter chain with no name stands for every chain. Others match by
 * position: of several circuit breakers, Envoy reads the first.
 */
function itemGaps(item: Want, index: number, list: Json | undefined, path: Path, schema: Schema): Gap[] {
  const name = stringAt(item.normal, "name");
  if (name === undefined && path.join() === "filter_chains")
    return listAt(list).flatMap((chain, at) =>
      gapsIn(item, chain, schema, [...path, at]).map((gap) => ({ ...gap, chain: stringAt(chain, "name") })),
    );
  const at =
    item.members && name === undefined
      ? index
      : listAt(list).findIndex((other) => (name ? stringAt(other, "name") === name : equal(other, item.normal)));
  const found = child(list, at);
  if (found !== undefined) return gapsIn(item, found, schema, [...path, at]);
  // The last filter of a chain must stay last.
  return [{ path: [...path, String(path.at(-1)).endsWith("filters") ? 0 : "-"], value: item.written }];
}

export function gapsIn(want: Want, found: Json | undefined, schema: Schema, path: Path = []): Gap[] {
  const { written, normal, members, items } = want;
  const whole = [{ path, value: written }];
  if (items) return found ? items.flatMap((item, index) => itemGaps(item, index, found, path, schema)) : whole;
  if (path.at(-1) === leastTlsVersion) return tlsVersionOf(found) >= tlsVersionOf(normal) ? [] : whole;
  if (!members) return equal(normal, found) ? [] : whole;
  const type = payloadType(normal);
  if (found === undefined ? !isChain(want) : type !== "" && type !== payloadType(found)) return whole;
  const payload = type && isObject(found) ? payloadOf(found, schema, unlimited()) : undefined;
  const [body, inside] = payload ? [payload.body, [...path, ...payload.path]] : [found, path];
  return [...members].flatMap(([key, member]) => gapsIn(member, child(body, key), schema, [...inside, key]));
}
