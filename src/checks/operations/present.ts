import type { Redactor, Spot } from "../../findings/redactor.js";
import { isList, isObject, stringAt, type Json } from "../../lib/json.js";
import { itemAt } from "../../xds/address.js";

/** The names of a list's items, or the keys of an object, as far as the reader may see them. `node` is at the spot. */
export function namesAt(node: Json | undefined, spot: Spot, redactor: Redactor): string[] {
  const visible = (part: Spot["address"][number]): boolean =>
    redactor.maySee({ ...spot, address: [...spot.address, part] });
  if (isObject(node)) return Object.keys(node).filter((key) => key !== "@type" && visible(key));
  if (!isList(node)) return [];
  return node.flatMap((item, index) => {
    const name = stringAt(item, "name");
    return name !== undefined && visible(itemAt(node, index)) ? name : [];
  });
}
