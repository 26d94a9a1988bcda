import { child, isList, stringAt, type Json, type JsonList, type Path } from "../lib/json.js";
import { memoised } from "../lib/memo.js";
import { ownerOf, type Owner } from "./resource.js";

/** A list item: by name where it has one, so that it can be found again after the list has shifted. */
export interface Item {
  readonly index: number;
  readonly name?: string;
  readonly owner?: Owner;
}

/** A place inside a resource that is not tied to positions. */
export type Address = readonly (string | Item)[];

export const itemAt = (list: JsonList, index: number): Item => ({
  index,
  name: stringAt(list[index], "name"),
  owner: ownerOf(list[index]),
});

export function addressOf(root: Json | undefined, path: Path): Address {
  let node = root;
  return path.map((key) => {
    const part = typeof key === "string" ? key : isList(node) ? itemAt(node, key) : { index: key };
    node = child(node, key);
    return part;
  });
}

export const pathOf = (address: Address): Path => address.map((part) => (typeof part === "string" ? part : part.index));

const byName = memoised((list: JsonList) => new Map(list.map((item) => [stringAt(item, "name"), item])));

const find = (list: JsonList, { index, name }: Item): Json | undefined =>
  name === undefined || stringAt(list[index], "name") === name ? list[index] : byName(list).get(name);

export function resolve(root: Json | undefined, address: Address): Json | undefined {
  let node = root;
  for (const part of address)
    node = typeof part === "string" ? child(node, part) : isList(node) ? find(node, part) : undefined;
  return node;
}

/** Equal for two addresses that name the same place, whatever the positions of the named items on the way. */
export const keyOf = (address: Address): string =>
  address.map((part) => (typeof part === "string" ? part : (part.name ?? part.index))).join("\0");

/** A named item on the way to a place. `list` is the field that holds it, such as `routes` or `http_filters`. */
export interface Element extends Item {
  readonly list: string;
  readonly name: string;
  readonly address: Address;
}

/** Outermost first. */
export const elementsOf = (address: Address): Element[] =>
  address.flatMap((part, depth) => {
    const list = address[depth - 1];
    if (typeof part === "string" || part.name === undefined || typeof list !== "string") return [];
    return [{ ...part, name: part.name, list, address: address.slice(0, depth + 1) }];
  });
