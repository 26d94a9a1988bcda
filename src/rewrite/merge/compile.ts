import { canonicalText, objectAt, stringAt, toPointer, type JsonObject, type Path } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import type { Patch } from "../../patch/policy.js";
import { httpFiltersOf, routerFilter } from "../../traffic/walk.js";
import { addressOf } from "../../xds/address.js";
import { isFilterNamed } from "../../xds/names.js";
import { resourceTypeUrl } from "../../xds/resource.js";
import { member, named } from "../pointer.js";
import { MissingTarget } from "../problem.js";
import type { Bench } from "../trial.js";
import { mergeEdits, type Edit } from "./edits.js";
import type { Merge } from "./parse.js";
import { matchesOf, select, type Selection } from "./select.js";

/** JSON Patch can only insert before an item, so "after" goes before the filter that follows now. */
function filterInsert({ fragment, before, after, place }: Merge, manager: JsonObject): Edit {
  const filters = httpFiltersOf({ node: manager, path: [] }).map(({ node }) => node.name);
  const wanted = after ?? before ?? routerFilter;
  const found = filters.flatMap((filter, index) => (isFilterNamed(filter, wanted) ? [index] : []));
  const index = after === undefined ? found[0] : found.map((at) => at + 1).at(-1);
  if (index === undefined) {
    const cause = `a selected listener has no HTTP filter ${quoted(wanted)}`;
    throw new MissingTarget(place, cause, "select only the listeners that have it, or name another filter");
  }
  const next = filters[index];
  if (next === undefined) return { op: "add", path: ["http_filters", "-"], value: fragment };
  return { op: "add", jsonPath: `.http_filters${named(next)}`, path: [], value: fragment };
}

function editsFor(merge: Merge, element: JsonObject, bench: Bench): Edit[] {
  if (merge.action === "merge") return mergeEdits(merge, element, bench.cluster.schema);
  if (merge.scope === "httpFilter") return [filterInsert(merge, element)];
  // The first route that matches wins, and Envoy Gateway's often end with a catch-all.
  return [
    { op: "add", path: merge.scope === "route" ? ["routes", "0"] : ["virtual_hosts", "-"], value: merge.fragment },
  ];
}

function patchOf({ type, name, jsonPath }: Selection, edit: Edit): Patch {
  return {
    index: 0,
    type,
    typeUrl: resourceTypeUrl(type),
    name,
    op: edit.op,
    jsonPath: jsonPath && jsonPath + (edit.jsonPath ?? ""),
    path: jsonPath && edit.path.length === 0 ? undefined : toPointer(edit.path),
    value: edit.value,
  };
}

const jsonPathTo = (resource: JsonObject | undefined, path: Path): string =>
  addressOf(resource, path).reduce<string>(
    (text, part) => text + (typeof part === "string" ? member(part) : part.name ? named(part.name) : `[${part.index}]`),
    "$",
  );

/** What all the elements need is done once for the whole selection. The rest goes first, to each by name. */
function patchesFor(merge: Merge, selection: Selection, paths: readonly Path[], bench: Bench): Patch[] {
  const resource = bench.config.first(selection.type, selection.name);
  const elements = paths.map((path) => {
    const edits = editsFor(merge, objectAt(resource, ...path) ?? {}, bench);
    const keys = edits.map(canonicalText);
    bench.budget.spend(keys.join("").length >> 4);
    return { path, edits, keys, keySet: new Set(keys) };
  });
  const [first] = elements;
  const shared = new Set(first?.keys.filter((key) => elements.every(({ keySet }) => keySet.has(key))));
  const particular = elements.flatMap(({ path, edits, keys }) =>
    edits
      .filter((_, index) => !shared.has(keys[index] ?? ""))
      .map((edit) => patchOf({ ...selection, jsonPath: jsonPathTo(resource, path) }, edit)),
  );
  const common = first?.edits.filter((edit) => shared.has(canonicalText(edit))) ?? [];
  return [...particular, ...common.map((edit) => patchOf(selection, edit))];
}

/** The plain operations that carry out a merge on this config. Throws MissingTarget. */
export function compileMerge(merge: Merge, namespace: string, bench: Bench): Patch[] {
  const { scope, action, fragment } = merge;
  if (action === "add" && (scope === "listener" || scope === "cluster")) {
    const resource = {
      type: scope === "listener" ? "Listener" : "Cluster",
      name: stringAt(fragment, "name") ?? "",
    } as const;
    return [patchOf(resource, { op: "add", path: [], value: fragment })];
  }
  const matched = select(merge, namespace, bench)
    .map((selection) => ({ selection, paths: matchesOf(selection, bench) }))
    .filter(({ paths }) => paths.length > 0);
  if (matched.length === 0) {
    const terms = Object.entries(merge.select).map(([key, value]) => `${key} ${quoted(value)}`);
    const cause = `${bench.gateway} has no ${scope} to ${action === "add" ? "add to" : "merge into"}`;
    throw new MissingTarget(
      merge.place,
      terms.length > 0 ? `${cause} for ${terms.join(" and ")}` : cause,
      "correct the selector",
    );
  }
  return matched.flatMap(({ selection, paths }) => patchesFor(merge, selection, paths, bench));
}
