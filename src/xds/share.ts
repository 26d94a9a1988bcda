import { child, isList, isObject, setMember, stringAt, type Json, type JsonList, type JsonObject } from "./json.js";

/**
 * A value equal to `fresh` that reuses every equal node of `old`. Results are memoised by node, so config that was
 * read again must go through here to keep its memos and to be held in memory once.
 */
export function share<T extends Json>(fresh: T, old: Json | undefined): T {
  if (fresh === old) return fresh;
  if (isList(fresh) && isList(old)) return shareList(fresh, old) as T;
  if (isObject(fresh) && isObject(old)) return shareObject(fresh, old) as T;
  return fresh;
}

function shareList(fresh: JsonList, old: JsonList): JsonList {
  let byName: Map<string | undefined, Json> | undefined;
  const items = fresh.map((item, index) => {
    const name = stringAt(item, "name");
    if (name === stringAt(old[index], "name")) return share(item, old[index]);
    byName ??= new Map(old.map((other) => [stringAt(other, "name"), other]));
    return share(item, byName.get(name));
  });
  return items.length === old.length && items.every((item, index) => item === old[index]) ? old : items;
}

function shareObject(fresh: JsonObject, old: JsonObject): JsonObject {
  const members: Record<string, Json> = {};
  const entries = Object.entries(fresh);
  let same = entries.length === Object.keys(old).length;
  for (const [key, value] of entries) {
    const previous = child(old, key);
    const shared = share(value, previous);
    same &&= shared === previous;
    setMember(members, key, shared);
  }
  return same ? old : members;
}
