import { insteadOf } from "../../findings/not-found.js";
import { parseRouteName } from "../../xds/names.js";
import { inventoryOf, type InventoryKind, type Listed } from "../inventory.js";
import type { Bench } from "../trial.js";
import type { Merge, Selector } from "./parse.js";

/** Where the values of each selector are found, in the order in which they narrow. */
const kindsByKey: readonly (readonly [keyof Selector, readonly InventoryKind[]])[] = [
  ["listener", ["listeners", "filters", "hosts"]],
  ["hostname", ["hosts"]],
  ["httpRoute", ["routes"]],
  ["rule", ["routes"]],
  ["filter", ["filters"]],
  ["backend", ["clusters"]],
  ["policy", ["clusters"]],
  ["cluster", ["clusters"]],
];

function visible(kinds: readonly InventoryKind[], bench: Bench): Listed[] {
  const { redactor } = bench;
  return kinds
    .flatMap((kind) => inventoryOf(kind, bench))
    .filter(
      ({ spot }) =>
        redactor.maySee(spot) && (spot.address.length > 0 || redactor.mayNameResource(spot.type, spot.name)),
    );
}

/** What to write for the first term of a selector that fits nothing which the terms before it leave. */
export function fixForSelector({ select }: Merge, namespace: string, bench: Bench): string {
  const { redactor, gateway } = bench;
  // As the author would write it: without the policy's own namespace.
  const short = (key: keyof Selector, value: string): string => {
    if (key === "hostname") return value.toLowerCase();
    if (key === "listener") return value.replace(`${gateway}/`, "");
    return key === "httpRoute" || key === "policy"
      ? value.slice(value.startsWith(`${namespace}/`) ? namespace.length + 1 : 0)
      : value;
  };
  const valuesOf = (key: keyof Selector, { name, merge }: Listed): string[] => {
    const value = key === "cluster" ? name : merge?.select[key];
    if (value === undefined) return [];
    const isOthers = key === "listener" && value.includes("/") && !value.startsWith(`${namespace}/`);
    if (isOthers && !redactor.seesAll) return [];
    return key === "rule" ? [value, String(parseRouteName(name)?.rule)] : [short(key, value)];
  };
  const fits = (key: keyof Selector, value: string): boolean => {
    const wanted = short(key, select[key] ?? "");
    return (
      value === wanted ||
      (key === "filter" && value.startsWith(`${wanted}/`)) ||
      (key === "listener" && value.endsWith(`/${wanted}`))
    );
  };
  const settled: (keyof Selector)[] = [];
  for (const [key, kinds] of kindsByKey) {
    const written = select[key];
    if (written === undefined) continue;
    const known = visible(kinds, bench)
      .filter((item) =>
        settled.every(
          (earlier) =>
            item.merge?.select[earlier] === undefined || valuesOf(earlier, item).some((value) => fits(earlier, value)),
        ),
      )
      .flatMap((item) => valuesOf(key, item));
    const fix = known.some((value) => fits(key, value)) ? undefined : insteadOf(short(key, written), known);
    if (fix) return `for ${key}, ${fix}`;
    settled.push(key);
  }
  return "select something that `patchwarden ls` lists";
}
