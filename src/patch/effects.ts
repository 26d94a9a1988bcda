import { child, isList, isObject, listAt, stringAt, valueAt, type Json, type JsonObject } from "../lib/json.js";
import { eachFreshItem } from "../lib/lists.js";
import { memoised } from "../lib/memo.js";
import { addressOf, itemAt, keyOf, pathOf, resolve, type Address } from "../xds/address.js";
import type { Applied } from "./operation.js";

/** Something that an operation made true: the place holds at least `wanted`, or nothing when that is undefined. */
export interface Claim {
  readonly address: Address;
  readonly wanted: Json | undefined;
}

/** The first place at which a copy of a resource departs from a claim. */
export interface Lack extends Claim {
  readonly found: Json | undefined;
}

export const claimsOf = memoised((applied: Applied): readonly Claim[] => {
  const made: Claim[] = [];
  const grown = new Map<string, Address>();
  for (const { effect, address } of applied.touches) {
    const last = address.at(-1);
    if (effect === "set")
      made.push({
        address: addressOf(applied.after, pathOf(address)),
        wanted: valueAt(applied.after, ...pathOf(address)),
      });
    else if (effect === "insert") grown.set(keyOf(address.slice(0, -1)), address.slice(0, -1));
    else if (effect === "remove" && (typeof last === "string" || last?.name !== undefined))
      made.push({ address, wanted: undefined });
  }
  for (const address of grown.values()) {
    const list = listAt(resolve(applied.after, address));
    eachFreshItem(list, listAt(resolve(applied.before, address)), (item) => made.push({ address, wanted: [item] }));
  }
  // A `move` inside one list removes an item that is still there.
  return made.filter((claim) => claim.wanted !== undefined || resolve(applied.after, claim.address) === undefined);
});

/** Members and items beyond the wanted ones are no lack: later patches may build on earlier ones. */
function shortfall(wanted: Json | undefined, found: Json | undefined, address: Address): Lack | undefined {
  if (wanted === found) return undefined;
  if (isObject(wanted) && isObject(found)) {
    for (const [key, member] of Object.entries(wanted)) {
      const lack = shortfall(member, child(found, key), [...address, key]);
      if (lack) return lack;
    }
    return undefined;
  }
  if (!isList(wanted) || !isList(found)) return { address, wanted, found };
  for (const [index, item] of wanted.entries()) {
    const at = [...address, itemAt(wanted, index)];
    const lack = shortfall(item, resolve(found, at.slice(-1)), at);
    if (lack && (stringAt(item, "name") !== undefined || found.every((other) => shortfall(item, other, at))))
      return lack;
  }
  return undefined;
}

export const lackOf = ({ address, wanted }: Claim, copy: JsonObject | undefined): Lack | undefined =>
  shortfall(wanted, resolve(copy, address), address);

/**
 * Where `copy` lacks what an operation set. What `final`, the resource after all policies, lacks as well is left out:
 * a later operation undid it.
 */
export function lackIn(
  copy: JsonObject | undefined,
  applied: Applied,
  final: JsonObject | undefined = applied.after,
): Lack | undefined {
  for (const claim of claimsOf(applied)) {
    const lack = lackOf(claim, copy);
    if (lack && !lackOf(claim, final)) return lack;
  }
  return undefined;
}
