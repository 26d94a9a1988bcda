import { routes } from "../../envoy/first-match.js";
import { insteadOf } from "../../findings/not-found.js";
import { canonicalText, objectAt, stringAt, toPointer, type JsonObject, type Path } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import { onDraft } from "../../patch/drafted.js";
import { quote } from "../../patch/jsonpath/index.js";
import type { Patch } from "../../patch/policy.js";
import { httpFiltersOf, routerFilter } from "../../traffic/walk.js";
import { addressOf } from "../../xds/address.js";
import { isFilterNamed } from "../../xds/names.js";
import { resourceTypeUrl } from "../../xds/resource.js";
import { jsonPathOf, member, named } from "../pointer.js";
import { ExpansionError, MissingTarget } from "../problem.js";
import type { Bench } from "../trial.js";
import { mergeEdits, type Edit } from "./edits.js";
import type { Merge } from "./parse.js";
import { matchesOf, select, type Selection } from "./select.js";
import { fixForSelector } from "./unmatched.js";

/** JSON Patch can only insert before an item, so "after" goes before the filter that follows now. */
function filterInsert({ fragment, before, after, place }: Merge, manager: JsonObject, { redactor }: Bench): Edit {
  const filters = httpFiltersOf({ node: manager, path: [] }).map(({ node }) => node.name);
  const wanted = after ?? before ?? routerFilter;
  const found = filters.flatMap((filter, index) => (isFilterNamed(filter, wanted) ? [index] : []));
  const index = after === undefined ? found[0] : found.map((at) => at + 1).at(-1);
  if (index === undefined) {
    const cause = `a selected listener has no HTTP filter ${quoted(wanted)}`;
    const known = filters.flatMap((name) => (name && redactor.mayNameFilter(name) ? name : []));
    throw new MissingTarget(
      place,
      cause,
      `${insteadOf(wanted, known) ?? "name another filter"}, or select only the listeners that have it`,
    );
  }
  const next = filters[index];
  if (next === undefined) return { op: "add", path: ["http_filters", "-"], value: fragment };
  return { op: "add", jsonPath: `.http_filters${named(next)}`, path: [], value: fragment };
}

function editsFor(merge: Merge, element: JsonObject, bench: Bench, drafted: boolean): Edit[] {
  if (merge.action === "merge") return mergeEdits(merge, element, bench.cluster.schema, drafted);
  if (merge.first) return [{ op: "add", path: ["http_filters", "0"], value: merge.fragment }];
  if (merge.scope === "httpFilter") return [filterInsert(merge, element, bench)];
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

const keyOf = ({ op, jsonPath, path, value }: Edit): string => canonicalText({ op, jsonPath, path, value });

/** The edits for each element of a selection. */
interface Planned {
  readonly selection: Selection;
  readonly elements: readonly { readonly path: Path; readonly edits: readonly Edit[] }[];
  readonly drafted: boolean;
}

/** Replacing a route or a part of one would freeze the rest of it, so a route table is then edited on a draft. */
function plan(merge: Merge, selection: Selection, paths: readonly Path[], bench: Bench, drafted = false): Planned {
  const resource = bench.config.first(selection.type, selection.name);
  const elements = paths.map((path) => {
    const edits = editsFor(merge, objectAt(resource, ...path) ?? {}, bench, drafted);
    bench.budget.spend(edits.map(keyOf).join("").length >> 4);
    return { path, edits };
  });
  const freezes = elements.some(({ edits }) => edits.some(({ op }) => op === "replace"));
  return freezes && selection.type === "RouteConfiguration"
    ? plan(merge, selection, paths, bench, true)
    : { selection, elements, drafted };
}

/** A JSONPath removes whichever member each element has, and passes over those that have none. */
const clearing = ({ path, rivals = [] }: Edit): Edit => ({
  op: "remove",
  jsonPath: `${path.slice(0, -1).map(member).join("")}[${rivals.map(quote).join(",")}]`,
  path: [],
});

/** What all the elements need is done once for the whole selection. The rest goes first, to each by name. */
function patchesFor({ selection, elements: planned, drafted }: Planned, bench: Bench): Patch[] {
  const resource = bench.config.first(selection.type, selection.name);
  const clears = ({ rivals }: Edit): boolean => rivals !== undefined && selection.jsonPath !== undefined;
  const clearings = planned.flatMap(({ edits }) => edits.filter(clears).map(clearing));
  const elements = planned.map(({ path, edits: all }) => {
    const edits = all.filter((edit) => !clears(edit));
    const keys = edits.map(keyOf);
    return { path, edits, keys, keySet: new Set(keys) };
  });
  const [first] = elements;
  const shared = new Set(first?.keys.filter((key) => elements.every(({ keySet }) => keySet.has(key))));
  const particular = elements.flatMap(({ path, edits, keys }) =>
    edits
      .filter((_, index) => !shared.has(keys[index] ?? ""))
      .map((edit) => patchOf({ ...selection, jsonPath: jsonPathOf(addressOf(resource, path)) }, edit)),
  );
  const common = first?.edits.filter((edit) => shared.has(keyOf(edit))) ?? [];
  const forAll = (edits: Iterable<Edit>): Patch[] => [...edits].map((edit) => patchOf(selection, edit));
  const distinct = new Map(clearings.map((edit) => [edit.jsonPath, edit])).values();
  const patches = [...forAll(distinct), ...particular, ...forAll(common)];
  return drafted ? onDraft(selection.name, patches) : patches;
}

/** An item that Envoy reads in some of the elements is kept, and the review warns of the others. */
function refuseUnread({ place }: Merge, plans: readonly Planned[]): void {
  const elements = plans.flatMap((planned) => planned.elements);
  const isUnreadIn = (edits: readonly Edit[], key: string): boolean =>
    edits.some((edit) => edit.unreadIn && keyOf(edit) === key);
  for (const edit of elements[0]?.edits ?? []) {
    const list = edit.unreadIn;
    if (!list || !elements.every(({ edits }) => isUnreadIn(edits, keyOf(edit)))) continue;
    const field = edit.path.slice(0, -1).join(".");
    throw new ExpansionError(
      `${place}.merge.${field}`,
      `a merge appends, and Envoy reads only the first ${list.noun} ${list.which}, which would always be an earlier one`,
      list === routes
        ? "use scope: route with add, which puts the route first"
        : `set the whole list with "replace: [${field}]" beside merge, or change the earlier ${list.noun} where it is made`,
    );
  }
}

/** The plain operations that carry out a merge on this config. Throws ExpansionError. */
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
    const regardless =
      scope === "route" && "route" in fragment ? select({ ...merge, fragment: {} }, namespace, bench) : [];
    if (regardless.some((selection) => matchesOf(selection, bench).length > 0))
      throw new ExpansionError(
        merge.place,
        "it selects only redirects and direct responses, which a fragment with route passes over",
        "change the HTTPRoute's rule to forward",
      );
    const terms = Object.entries(merge.select).map(([key, value]) => `${key} ${quoted(value)}`);
    const cause = `${bench.gateway} has no ${scope} to ${action === "add" ? "add to" : "merge into"}`;
    throw new MissingTarget(
      merge.place,
      terms.length > 0 ? `${cause} for ${terms.join(" and ")}` : cause,
      fixForSelector(merge, namespace, bench),
    );
  }
  const plans = matched.map(({ selection, paths }) => plan(merge, selection, paths, bench));
  refuseUnread(merge, plans);
  return plans.flatMap((planned) => patchesFor(planned, bench));
}
