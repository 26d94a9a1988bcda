import type { DescField, DescMessage } from "@bufbuild/protobuf";
import { balancers, balancerType, firstMatchOf, thresholds, type FirstMatch } from "../../envoy/first-match.js";
import {
  child,
  isObject,
  listAt,
  objectAt,
  stringAt,
  type Json,
  type JsonList,
  type JsonObject,
} from "../../lib/json.js";
import { violationsOf } from "../../xds/constraints.js";
import { normaliseTrusted } from "../../xds/normalise.js";
import { typeNameOf } from "../../xds/resource.js";
import { fieldOf, type Schema } from "../../xds/schema.js";
import { nestedType } from "../../xds/walk.js";
import { anyType, hasOwnJsonForm } from "../../xds/well-known.js";
import { compact } from "../entries.js";
import { bodyType } from "../pointer.js";

/** One operation, relative to a selected element. `jsonPath` continues the JSONPath that selects it. */
export type Edit = {
  readonly op: "add" | "replace" | "remove";
  readonly jsonPath?: string;
  readonly path: readonly string[];
  readonly value?: Json;
  /** For the removal of a oneof's member: every member that has to give way, in whichever element. */
  readonly rivals?: readonly string[];
  /** For an appended item that Envoy would never read: the list. */
  readonly unreadIn?: FirstMatch;
};

/** A place in both the fragment and the element. */
interface Cursor {
  readonly schema: Schema;
  readonly path: readonly string[];
  /** What is left of each `replace` path. */
  readonly replace: readonly (readonly string[])[];
  /** Envoy Gateway validates after every operation, but not inside an Any. */
  readonly validated: boolean;
  /** The operations are made on a draft, which is validated only when it is whole. */
  readonly drafted: boolean;
}

const into = (at: Cursor, written: string, key = written): Cursor => ({
  ...at,
  path: [...at.path, key],
  replace: at.replace.filter(([head]) => head === written).map((path) => path.slice(1)),
});

const set = ({ path }: Cursor, value: Json): Edit[] => [{ op: "add", path, value }];

const typeIn = (any: Json | undefined): string => typeNameOf(stringAt(any, "@type") ?? "");

/** protobuf would replace an Any whole. Merging into one of the same type is what lets a fragment reach a filter's config. */
function anyEdits(value: Json, existing: Json | undefined, type: DescMessage, at: Cursor): Edit[] {
  const body = bodyType(type, value, at.schema);
  if (!body || hasOwnJsonForm(body) || typeIn(value) !== typeIn(existing)) return set(at, value);
  return fieldEdits(objectAt(value) ?? {}, objectAt(existing), body, { ...at, validated: false });
}

/**
 * A message is set field by field, so that the operations also suit elements that come later and have it. A new one
 * with required fields has to arrive whole.
 */
function messageEdits(value: JsonObject, existing: JsonObject | undefined, type: DescMessage, at: Cursor): Edit[] {
  const edits = fieldEdits(value, existing, type, at);
  const arrivesWhole = edits.length === 0 || (!at.drafted && violationsOf({}, type, at.schema).length > 0);
  return !existing && arrivesWhole ? set(at, value) : edits;
}

/** Items are appended, except where Envoy would stop at one that is already there. */
function listEdits(items: JsonList, holder: JsonObject | undefined, field: DescField, at: Cursor): Edit[] {
  const [list, type, existing] = [firstMatchOf(field, holder), nestedType(field), listAt(holder, field.name)];
  if (!list || !type) return items.flatMap((item) => set(into(at, "-"), item));
  const normal = items.map((item) => normaliseTrusted(objectAt(item) ?? {}, type, at.schema));
  const isOtherBalancer = items.length > 1 || balancerType(normal[0]) !== balancerType(existing[0]);
  if (list === balancers && existing.length > 0 && items.length > 0 && isOtherBalancer) return set(at, items);
  const all = [...existing, ...normal];
  return items.flatMap((item, index): Edit[] => {
    const hider = list.hiderOf(all, existing.length + index);
    if (hider === undefined || hider >= existing.length) return set(into(at, "-"), item);
    if (list === thresholds || list === balancers)
      return fieldEdits(objectAt(item) ?? {}, objectAt(existing, hider), type, into(at, String(hider)));
    return [{ op: "add", path: into(at, "-").path, value: item, unreadIn: list }];
  });
}

function valueEdits(value: Json, holder: JsonObject | undefined, field: DescField, at: Cursor): Edit[] {
  const [type, existing] = [nestedType(field), child(holder, field.name)];
  if (at.replace.some((path) => path.length === 0)) return set(at, value);
  if (field.fieldKind === "list") return listEdits(listAt(value), holder, field, at);
  if (field.fieldKind === "map" || field.message?.typeName === "google.protobuf.Struct") {
    return Object.entries(objectAt(value) ?? {}).flatMap(([key, entry]) =>
      type?.typeName === anyType
        ? anyEdits(entry, child(existing, key), type, into(at, key))
        : set(into(at, key), entry),
    );
  }
  if (!type || !isObject(value)) return set(at, value);
  return type.typeName === anyType
    ? anyEdits(value, existing, type, at)
    : messageEdits(value, objectAt(existing), type, at);
}

/** Setting one member of a oneof clears the other. Where one is required, both must change in a single operation. */
function switchEdits(value: Json, existing: JsonObject, field: DescField, rival: DescField, at: Cursor): Edit[] {
  const cleared = compact({ ...existing, [rival.name]: undefined });
  if (at.validated && violationsOf(cleared, field.parent, at.schema).length > 0)
    return [{ op: "replace", path: at.path, value: { ...cleared, [field.name]: value } }];
  const rivals = field.oneof?.fields.filter((other) => other !== field).map(({ name }) => name);
  return [
    { op: "remove", path: [...at.path, rival.name], rivals },
    ...valueEdits(value, cleared, field, into(at, field.name)),
  ];
}

function fieldEdits(fragment: JsonObject, existing: JsonObject | undefined, type: DescMessage, at: Cursor): Edit[] {
  const switches: Edit[] = [];
  const edits: Edit[] = [];
  // Sorted, because the API server does not keep the order of a template's members.
  for (const key of Object.keys(fragment).sort()) {
    const [field, value] = [fieldOf(type, key), child(fragment, key) ?? null];
    if (!field || value === null) continue;
    const rival = field.oneof?.fields.find((other) => other !== field && child(existing, other.name) !== undefined);
    if (rival && existing) switches.push(...switchEdits(value, existing, field, rival, at));
    else edits.push(...valueEdits(value, existing, field, into(at, key, field.name)));
  }
  return [...switches, ...edits];
}

/**
 * The operations that merge a fragment into an element as protobuf does: scalars are set, messages merged, lists
 * appended to and map entries replaced. Unlike in protobuf, a `false` or `0` that is written out is set too.
 */
export function mergeEdits(
  { fragment, type, replace }: { fragment: JsonObject; type: DescMessage; replace: readonly string[] },
  element: JsonObject,
  schema: Schema,
  drafted: boolean,
): Edit[] {
  const validated = !drafted && !("@type" in element);
  const at = { schema, path: [], replace: replace.map((path) => path.split(".")), validated, drafted };
  return fieldEdits(fragment, element, type, at);
}
