import type { JsonObject } from "../../lib/json.js";
import { filterOn } from "../../traffic/table/filters.js";
import type { Filter } from "../../traffic/walk.js";
import type { Schema } from "../../xds/schema.js";

/** The member of `runningFilters` that says, of each pair of filters, which sees a request first. */
export const orderKey = "order";

/**
 * The HTTP filters that run on a route, each with its config there. Releases name and share filters differently, so one of
 * Envoy Gateway's own, whose name is in `native`, goes by its type.
 */
export function runningFilters(
  filters: readonly Filter[],
  holders: readonly JsonObject[],
  native: ReadonlySet<string>,
  schema: Schema,
): JsonObject {
  const running = new Map<string, JsonObject>();
  for (const filter of filters) {
    const found = filterOn(filter, holders, schema);
    if (!found) continue;
    const { name, type, config } = found;
    const stem = `filter ${(native.has(name) && type.split(".").at(-1)) || name}`;
    let key = stem;
    for (let count = 2; running.has(key); count++) key = `${stem} ${count}`;
    running.set(key, config);
  }
  const keys = [...running.keys()];
  const pairs = keys.flatMap((one, first) =>
    keys.flatMap((other, second) => (one < other ? [[`${one} before ${other}`, first < second] as const] : [])),
  );
  return { ...Object.fromEntries(running), [orderKey]: Object.fromEntries(pairs) };
}
