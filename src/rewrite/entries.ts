import { createHash } from "node:crypto";
import type { KubeObject } from "../kube/object.js";
import {
  canonicalText,
  child,
  listAt,
  objectAt,
  type Json,
  type JsonList,
  type JsonObject,
  type Path,
} from "../lib/json.js";
import { policyOf, type Patch } from "../patch/policy.js";

/** `spec.jsonPatches`, as JSON. */
export const entriesOf = (policy: KubeObject | undefined): JsonList => listAt(policy, "spec", "jsonPatches");

export function withEntries(policy: KubeObject, entries: JsonList): KubeObject {
  const { jsonPatches: _replaced, ...spec } = objectAt(policy, "spec") ?? {};
  return { ...policy, spec: entries.length > 0 ? { ...spec, jsonPatches: entries } : spec };
}

export const patchesIn = (policy: KubeObject, entries: JsonList): readonly Patch[] =>
  policyOf(withEntries(policy, entries)).patches;

/** JSON has no `undefined`, and `equal` counts members. */
export const compact = (members: Readonly<Record<string, Json | undefined>>): JsonObject =>
  Object.fromEntries(Object.entries(members).filter((member): member is [string, Json] => member[1] !== undefined));

/** A copy of `root` with `value` at `path`, or without that member. Missing parents are created. */
export function withValueAt(root: Json | undefined, path: Path, value: Json | undefined): Json | undefined {
  const [key, ...rest] = path;
  if (key === undefined) return value;
  const inner = withValueAt(child(root, key), rest, value);
  if (typeof key === "number") return listAt(root).toSpliced(key, 1, ...(inner === undefined ? [] : [inner]));
  return compact({ ...objectAt(root), [key]: inner });
}

export const entryOf = ({ typeUrl, name, op, jsonPath, path, from, value }: Omit<Patch, "index">): JsonObject => ({
  type: typeUrl,
  name,
  operation: compact({ op, jsonPath, path, from, value }),
});

export const digestOf = (value: Json): string =>
  createHash("sha256").update(canonicalText(value)).digest("hex").slice(0, 16);
