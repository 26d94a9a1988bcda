import { child, isList, isObject, setMember, stringAt, type Json, type JsonList, type JsonObject } from "./json.js";

/**
 * A value equal to `fresh` that reuses every equal node of `old`. Results are memoised by node, so config that was
 * read again must go through here to keep its memos and to be held in memory once.
 */
export function share<T extends Json>(fresh: T, old: Json | undefined): T {
  // Equal strings are identical to `===`, and the old one is the copy to keep.
  if (fresh === old) return old as T;
  if (isList(fresh) && isList(old)) return shareList(fresh, old) as T;
  // A node that is shared must be of one type wherever it stands.
  if (isObject(fresh) && isObject(old) && fresh["@type"] === old["@type"]) return shareObject(fresh, old) as T;
  return fresh;
}

function shareList(fresh: JsonList, old: JsonList): JsonList {
  let byName: Map<string | undefined, Json> | undefined;
  const items = fresh.map((item, index) => {
    const name = stringAt(item, "name");
    if (name === stringAt(old[index], "name")) return share(item, old[index]);
    byName ??= new Map(old.map((other) => [stringAt(other, "name"), other]));
    return share(item, byName.get(name) ?? old[index]);
  });
  return items.length === old.length && items.every((item, index) => item === old[index]) ? old : items;
}

function shareObject(fresh: JsonObject, old: JsonObject): JsonObject {
  const members = { ...fresh };
  let [count, same] = [0, true];
  for (const key in fresh) {
    const [value = null, previous] = [fresh[key], child(old, key)];
    const shared = share(value, previous);
    same &&= shared === previous;
    if (shared === previous || shared !== value) setMember(members, key, shared);
    count++;
  }
  return same && count === Object.keys(old).length ? old : members;
}
