import type { DescField, DescMessage } from "@bufbuild/protobuf";
import type { Budget } from "../lib/budget.js";
import {
  child,
  equal,
  isObject,
  listAt,
  objectAt,
  sharedEnds,
  stringAt,
  type Json,
  type JsonList,
  type JsonObject,
} from "../lib/json.js";
import { itemAt, type Address } from "../xds/address.js";
import { payloadOf, payloadType } from "../xds/payload.js";
import { fieldOf, type Schema } from "../xds/schema.js";
import { nestedType } from "../xds/walk.js";
import { anyType, hasOwnJsonForm, isTypedStruct } from "../xds/well-known.js";

/** A message that differs, on the way to a difference. For an Any it is the payload. */
export interface Holder {
  readonly message: DescMessage;
  readonly before?: JsonObject;
  readonly after?: JsonObject;
}

/** One value that differs as Envoy reads it, however it was written: a scalar, an empty message, or a list's order. */
export interface Difference {
  readonly address: Address;
  /** The fields from the resource down to the value. */
  readonly trail: readonly DescField[];
  /** The message that has each field of the trail, and then the value itself if that is an empty message. */
  readonly holders: readonly Holder[];
  /** The payload types of the Anys on the way, outermost first. */
  readonly extensions: readonly string[];
  readonly before?: Json;
  readonly after?: Json;
  /** `opaque` is an Any whose payload the schema cannot read. */
  readonly kind?: "reordered" | "opaque";
}

type Place = Pick<Difference, "address" | "trail" | "holders" | "extensions">;

/** Positions in the old and the new list. One is absent for an item that came or went. */
type Pair = readonly [old: number | undefined, now: number | undefined];

/** Pairs items by identity, then name, then content. Those left over pair in order if they are as many. */
function pairsOf(before: JsonList, after: JsonList, budget: Budget): Pair[] {
  const { start, tail } = sharedEnds(before, after);
  const span = (list: JsonList): number[] => Array.from({ length: list.length - tail - start }, (_, at) => start + at);
  let [olds, nows] = [span(before), span(after)];
  budget.spend(Math.ceil((olds.length + nows.length) / 8));
  const pairs: Pair[] = [];
  const pairBy = (keyOf: (item: Json | undefined) => unknown): void => {
    if (olds.length === 0 || nows.length === 0) return;
    const waiting = new Map<unknown, number[]>();
    for (const old of olds.toReversed()) {
      const key = keyOf(before[old]);
      if (key !== undefined && !waiting.get(key)?.push(old)) waiting.set(key, [old]);
    }
    const taken = new Set<number>();
    nows = nows.filter((now) => {
      const old = waiting.get(keyOf(after[now]))?.pop();
      if (old === undefined) return true;
      taken.add(old);
      return !pairs.push([old, now]);
    });
    olds = olds.filter((old) => !taken.has(old));
  };
  pairBy((item) => item);
  pairBy((item) => stringAt(item, "name"));
  if (olds.length > 1 || nows.length > 1) pairBy((item) => JSON.stringify(item));
  if (olds.length === nows.length) return [...pairs, ...olds.map((old, at): Pair => [old, nows[at]])];
  return [...pairs, ...olds.map((old): Pair => [old, undefined]), ...nows.map((now): Pair => [undefined, now])];
}

function isReordered(pairs: readonly Pair[]): boolean {
  const kept = pairs.filter((pair): pair is [number, number] => !pair.includes(undefined)).sort((a, b) => a[1] - b[1]);
  return kept.some(([old], at) => old < (kept[at - 1]?.[0] ?? 0));
}

const keysOf = (before: JsonObject | undefined, after: JsonObject | undefined): Set<string> =>
  new Set([...Object.keys(after ?? {}), ...Object.keys(before ?? {})]);

/** Shared nodes are never entered, so the cost follows the change. What comes or goes is listed value by value. */
export function differencesBetween(
  from: JsonObject | undefined,
  to: JsonObject | undefined,
  root: DescMessage,
  schema: Schema,
  budget: Budget,
): Difference[] {
  const found: Difference[] = [];

  function inMessage(
    before: JsonObject | undefined,
    after: JsonObject | undefined,
    message: DescMessage,
    at: Place,
  ): void {
    const holders = [...at.holders, { message, before, after }];
    const known = found.length;
    for (const key of keysOf(before, after)) {
      const [old, now, field] = [child(before, key), child(after, key), fieldOf(message, key)];
      if (field && old !== now)
        inField(old, now, field, { ...at, holders, address: [...at.address, key], trail: [...at.trail, field] });
    }
    if (found.length === known && !(before && after)) found.push({ ...at, holders, before, after });
  }

  function inField(before: Json | undefined, after: Json | undefined, field: DescField, at: Place): void {
    if (field.fieldKind === "map") {
      for (const key of keysOf(objectAt(before), objectAt(after)))
        inValue(child(before, key), child(after, key), field, { ...at, address: [...at.address, key] });
    } else if (field.fieldKind === "list") {
      const [olds, nows] = [listAt(before), listAt(after)];
      const pairs = pairsOf(olds, nows, budget);
      if (isReordered(pairs)) found.push({ ...at, before, after, kind: "reordered" });
      for (const [old = -1, now = -1] of pairs) {
        if (olds[old] === nows[now]) continue;
        const item = now < 0 ? itemAt(olds, old) : itemAt(nows, now);
        inValue(olds[old], nows[now], field, { ...at, address: [...at.address, item] });
      }
    } else {
      inValue(before, after, field, at);
    }
  }

  function inValue(before: Json | undefined, after: Json | undefined, field: DescField, at: Place): void {
    if (before === after) return;
    budget.spend(at.address.length);
    const message = nestedType(field);
    if (message?.typeName === anyType) inAny(objectAt(before), objectAt(after), at);
    else if (message) inMessage(objectAt(before), objectAt(after), message, at);
    else if (!equal(before, after)) found.push({ ...at, before, after });
  }

  function inAny(before: JsonObject | undefined, after: JsonObject | undefined, at: Place): void {
    const type = payloadType(after ?? before);
    if (before && after && payloadType(before) !== type) {
      inAny(before, undefined, at);
      return inAny(undefined, after, at);
    }
    const [old, now] = [before, after].map((any) => any && payloadOf(any, schema, budget));
    const payload = now ?? old;
    const inside = { ...at, extensions: type ? [...at.extensions, type] : at.extensions };
    const readable = (!before || old?.body) && (!after || now?.body) && !isTypedStruct(type);
    if (payload && readable && !hasOwnJsonForm(payload.message))
      return inMessage(old?.body, now?.body, payload.message, {
        ...inside,
        address: [...at.address, ...payload.path.map(String)],
      });
    const holdsSomething = isObject(after) && Object.keys(after).length > 0 && type !== "google.protobuf.Empty";
    if (!equal(before, after)) found.push({ ...inside, before, after, kind: holdsSomething ? "opaque" : undefined });
  }

  if (from !== to) inMessage(from, to, root, { address: [], trail: [], holders: [], extensions: [] });
  return found;
}

/** Such as `RouteAction.timeout`. It comes from the schema, so it is safe to show to anyone. */
export const nameOfField = (field: DescField | undefined): string =>
  field ? `${field.parent.name}.${field.name}` : "the whole resource";
