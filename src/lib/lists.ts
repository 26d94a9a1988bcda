import { sharedEnds, stringAt, type Json, type JsonList } from "./json.js";

/**
 * Visits the items of `list` that are not also, by identity, in `previous`. Each comes with the old item that it most
 * likely succeeds: the one of its name, or else the one in its position when the lengths agree.
 */
export function eachFreshItem(
  list: JsonList,
  previous: JsonList,
  visit: (item: Json, index: number, old: Json | undefined) => void,
): void {
  const { start, tail } = sharedEnds(list, previous);
  const rest = previous.slice(start, previous.length - tail);
  let kept: Set<Json> | undefined;
  let byName: Map<string | undefined, Json> | undefined;
  for (let index = start; index < list.length - tail; index++) {
    const item = list[index] ?? null;
    const inPlace = list.length === previous.length ? previous[index] : undefined;
    const name = stringAt(item, "name");
    if (item === inPlace) continue;
    if (name !== undefined && name === stringAt(inPlace, "name")) {
      visit(item, index, inPlace);
    } else if (!(kept ??= new Set(rest)).has(item)) {
      if (name !== undefined) byName ??= new Map(rest.map((old) => [stringAt(old, "name"), old]));
      visit(item, index, (name === undefined ? undefined : byName?.get(name)) ?? inPlace);
    }
  }
}

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
