import { balancers, firstMatchOf, routes, type FirstMatch } from "../../envoy/first-match.js";
import type { Spot } from "../../findings/redactor.js";
import { unlimited } from "../../lib/budget.js";
import { equal, listAt, type Json } from "../../lib/json.js";
import { eachFreshItem } from "../../lib/lists.js";
import type { Applied } from "../../patch/operation.js";
import { addressOf, keyOf, resolve } from "../../xds/address.js";
import { fieldOf, type Schema } from "../../xds/schema.js";
import { walk } from "../../xds/walk.js";
import { codes, type Write } from "./write.js";

function itemWrite(list: FirstMatch, { type, name, address }: Spot, item: Json, index: number): Write {
  return {
    spot: { type, name, address: [...address, { index }] },
    key: `${type} ${name} ${keyOf(address)} ${index}`,
    reads: "resource",
    whyDead({ config, budget }) {
      const items = listAt(resolve(config.get(type, name), address));
      budget.spend(items.length);
      // Later operations may have moved the item, or edited it where it is.
      const moved = equal(items[index], item) ? index : items.findLastIndex((other) => equal(other, item));
      const position = moved < 0 ? index : moved;
      const hider = position < items.length ? list.hiderOf(items, position) : undefined;
      if (hider === undefined) return undefined;
      return {
        code: codes.PW310,
        cause: `Envoy reads only the first ${list.noun} ${list.which}, and the one at position ${hider} comes before this`,
        fix: `edit the ${list.noun} at position ${hider} instead, or put this one before it`,
      };
    },
  };
}

/** The items that an operation writes in lists of which Envoy reads the first that fits. Its replay has paid for the walk. */
export function listWrites({ type, name, before, after }: Applied, schema: Schema): Write[] {
  const writes: Write[] = [];
  const options = { schema, budget: unlimited(), previous: before };
  walk(after, schema.resource(type), options, ({ node, message, path, previous }) => {
    for (const key in node) {
      const field = Array.isArray(node[key]) && node[key] !== previous?.[key] ? fieldOf(message, key) : undefined;
      const list = field && firstMatchOf(field, node);
      // A route that can never match has a finding of its own.
      if (!list || list === routes) continue;
      const [items, old] = [listAt(node, key), listAt(previous, key)];
      // A list of balancers that is written whole names fallbacks on purpose.
      if (list === balancers && !equal(items[0], old[0])) continue;
      const spot = { type, name, address: addressOf(after, [...path, key]) };
      eachFreshItem(items, old, (item, index) => {
        if (!old.some((other) => equal(other, item))) writes.push(itemWrite(list, spot, item, index));
      });
    }
  });
  return writes;
}
