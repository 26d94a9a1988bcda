import { child, isObject, listAt, objectAt, without } from "../../lib/json.js";
import type { Json, JsonList, JsonObject, Path } from "../../lib/json.js";
import { eachFreshItem } from "../../lib/lists.js";
import type { ResourceType } from "../../xds/resource.js";

/**
 * Which items of a resource's long lists are sent. For each such list, it gives the position of the item that is sent
 * for an item: its own, or that of one just like it.
 */
export type Selection = ReadonlyMap<JsonList, ReadonlyMap<number, number>>;

const plainPaths = ["prefix", "path", "path_separated_prefix"];

/** `node` with a blank for each of these members that the change leaves alone. */
const blanked = (node: JsonObject | undefined, old: Json | undefined, keys: readonly string[]): Json =>
  node === undefined
    ? null
    : {
        ...node,
        ...Object.fromEntries(keys.flatMap((key) => (key in node && node[key] === child(old, key) ? [[key, 0]] : []))),
      };

/** Equal for the routes that one selector has edited, which differ only in what Envoy has already taken. */
const shapeOf = (route: JsonObject, old: JsonObject): string =>
  JSON.stringify([
    blanked(without(route, "match", "route"), old, ["name", "metadata"]),
    blanked(objectAt(route, "match"), old.match, plainPaths),
    blanked(objectAt(route, "route"), old.route, ["cluster"]),
  ]);

/**
 * What holds a list is built with an item of it, so one that has not changed is sent too. It is the same one for either
 * version, or its stored fault would pass for a new one.
 */
function samplesOf(list: JsonList, other: JsonList): Iterable<number> {
  const unmoved = list.findIndex((item, index) => item === other[index]);
  if (unmoved >= 0) return [unmoved];
  return list.length > 0 && list.at(-1) === other.at(-1) ? [list.length - 1] : list.keys();
}

/** The filter chains, virtual hosts and routes that differ from `other`, and a sample of the rest. */
export function selectionOf(type: ResourceType, resource: JsonObject, other: JsonObject | undefined): Selection {
  const selection = new Map<JsonList, Map<number, number>>();

  function select(holder: Json | undefined, old: Json | undefined, key: string): void {
    const list = listAt(holder, key);
    const chosen = selection.get(list) ?? new Map<number, number>();
    const firstOfShape = new Map<string, number>();
    const choose = (item: Json | undefined, index: number, was: Json | undefined): void => {
      const shape = key === "routes" && isObject(item) && isObject(was) ? shapeOf(item, was) : String(index);
      if (!firstOfShape.has(shape)) firstOfShape.set(shape, index);
      chosen.set(index, firstOfShape.get(shape) ?? index);
      if (key === "virtual_hosts") select(item, was, "routes");
    };
    const earlier = listAt(old, key);
    eachFreshItem(list, earlier, choose);
    for (const index of samplesOf(list, earlier)) if (!chosen.has(index)) choose(list[index], index, list[index]);
    selection.set(list, chosen);
  }

  if (type === "Listener") select(resource, other, "filter_chains");
  if (type === "RouteConfiguration") select(resource, other, "virtual_hosts");
  return selection;
}

/** The place that was sent for a place in the resource, if any was. */
export function pathAsSent(resource: JsonObject, path: Path, selection: Selection): Path | undefined {
  let node: Json | undefined = resource;
  const sent: (string | number)[] = [];
  for (const key of path) {
    const chosen = typeof key === "number" ? selection.get(listAt(node)) : undefined;
    const at = chosen ? chosen.get(Number(key)) : key;
    if (at === undefined) return undefined;
    sent.push(at);
    node = child(node, at);
  }
  return sent;
}
