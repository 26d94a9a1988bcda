import type { KubeObject } from "../kube/object.js";
import { equal, valueAt, type Json } from "../xds/json.js";
import type { Mode } from "./annotations.js";
import { digestOf, entriesOf } from "./entries.js";
import { recordOf } from "./record.js";

/** One of the author's entries in a request, with what became of it before. */
export interface Lineage {
  readonly submitted: Json;
  /** As the author wrote it. It differs from `submitted` when the request carries an earlier rewrite. */
  readonly original: Json;
  /** The stored rewrite, when the request carries the original again, as each `kubectl apply` does. */
  readonly stored?: Json;
}

/** Takes the first item of a key, so that equal entries are paired off in order. */
function queues<T>(items: readonly (readonly [string, T])[]): (key: string) => T | undefined {
  const byKey = new Map<string, T[]>();
  for (const [key, item] of items) byKey.set(key, [...(byKey.get(key) ?? []), item]);
  return (key) => byKey.get(key)?.shift();
}

/** The stored rewrites by the digest of their originals. They lapse when a mode is dropped or the target changes. */
function storedRewrites(object: KubeObject, stored: KubeObject | undefined, modes: readonly Mode[]): [string, Json][] {
  const record = recordOf(stored);
  const sameTarget = equal(valueAt(object, "spec", "targetRef"), valueAt(stored, "spec", "targetRef"));
  if (!sameTarget || !record.modes.every((mode) => modes.includes(mode))) return [];
  return record.rewritten.flatMap(({ index, original, digest }): [string, Json][] => {
    const entry = entriesOf(stored)[index];
    return entry !== undefined && digestOf(entry) === digest ? [[digestOf(original), entry]] : [];
  });
}

export function lineagesOf(
  entries: readonly Json[],
  object: KubeObject,
  stored: KubeObject | undefined,
  modes: readonly Mode[],
): Lineage[] {
  const originalOf = queues(recordOf(object).rewritten.map(({ digest, original }) => [digest, original]));
  const rewriteOf = queues(storedRewrites(object, stored, modes));
  return entries.map((submitted) => {
    const digest = digestOf(submitted);
    const rewrite = rewriteOf(digest);
    return { submitted, original: (rewrite ? undefined : originalOf(digest)) ?? submitted, stored: rewrite };
  });
}
