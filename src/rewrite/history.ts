import type { KubeObject } from "../kube/object.js";
import { equal, valueAt, type Json } from "../lib/json.js";
import type { Mode } from "./annotations.js";
import { digestOf, entriesOf, withValueAt } from "./entries.js";
import { recordOf } from "./record.js";

/** One of the author's entries in a request, with how an earlier request rewrote it. */
export interface Lineage {
  readonly submitted: Json;
  /** As the author wrote it. It differs from `submitted` when the request carries an earlier rewrite. */
  readonly original: Json;
  /** The stored rewrite, when the request carries the original again, as each `kubectl apply` does. */
  readonly stored?: Json;
  /** Whether the author has changed the value since, which `stored` then has too. */
  readonly hasNewValue?: boolean;
}

/** A stored entry and what its author wrote. */
interface Earlier {
  readonly index: number;
  readonly original: Json;
  readonly entry: Json;
}

/** The stored rewrites. They are discarded when a mode is dropped or the target changes. */
function storedRewrites(object: KubeObject, stored: KubeObject | undefined, modes: readonly Mode[]): Earlier[] {
  const record = recordOf(stored);
  const sameTarget = equal(valueAt(object, "spec", "targetRef"), valueAt(stored, "spec", "targetRef"));
  if (!sameTarget || !record.modes.every((mode) => modes.includes(mode))) return [];
  return record.rewritten.flatMap(({ index, original, digest }) => {
    const entry = entriesOf(stored)[index];
    return entry !== undefined && digestOf(entry) === digest ? [{ index, original, entry }] : [];
  });
}

const valuePath = ["operation", "value"];

const placeDigest = (entry: Json): string => digestOf(withValueAt(entry, valuePath, undefined) ?? null);

export function lineagesOf(
  entries: readonly Json[],
  object: KubeObject,
  stored: KubeObject | undefined,
  modes: readonly Mode[],
): Lineage[] {
  const rewrites = storedRewrites(object, stored, modes);
  const carried = recordOf(object).rewritten;
  const found: (Lineage | undefined)[] = [];
  // The request's record is mostly the stored one, and what both list is still used only once.
  const used = new Set<string>();

  /** Gives each entry that has no lineage yet the first unused item with its key. */
  function pair<T extends { index: number; original: Json }>(
    items: readonly T[],
    keyOfItem: (item: T) => string,
    keyOfEntry: (entry: Json, index: number) => string,
    lineage: (item: T, submitted: Json) => Partial<Lineage>,
  ): void {
    const queues = new Map<string, { item: T; id: string }[]>();
    for (const item of items) {
      const [key, id] = [keyOfItem(item), `${item.index} ${digestOf(item.original)}`];
      if (!used.has(id)) queues.set(key, [...(queues.get(key) ?? []), { item, id }]);
    }
    entries.forEach((submitted, index) => {
      const match = found[index] || queues.size === 0 ? undefined : queues.get(keyOfEntry(submitted, index))?.shift();
      if (!match) return;
      used.add(match.id);
      found[index] = { submitted, original: submitted, ...lineage(match.item, submitted) };
    });
  }

  // Entries can be equal, so those that have kept their position are paired off first.
  for (const at of [(index: number) => `${index} `, () => ""]) {
    const key = (entry: Json, index: number): string => at(index) + digestOf(entry);
    pair(
      rewrites,
      ({ original, index }) => key(original, index),
      key,
      ({ entry }) => ({ stored: entry }),
    );
    pair(
      carried,
      ({ digest, index }) => at(index) + digest,
      key,
      ({ original }) => ({ original }),
    );
  }
  // A new value for the same position still means the element that was there when the position was written.
  pair(
    rewrites,
    ({ original }) => placeDigest(original),
    placeDigest,
    ({ entry }, submitted) => ({
      stored: withValueAt(entry, valuePath, valueAt(submitted, ...valuePath)),
      hasNewValue: true,
    }),
  );
  return entries.map((submitted, index) => found[index] ?? { submitted, original: submitted });
}
