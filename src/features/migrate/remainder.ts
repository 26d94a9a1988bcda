import { apiGroup, type KubeObject } from "../../kube/object.js";
import { entriesOf, withEntries, withValueAt } from "../../rewrite/entries.js";
import { ownEntries } from "../../rewrite/record.js";
import type { OperationResult } from "./migrate.js";

const expansionKeys = ["merge", "template", "parameters", "follow-listeners"];

const withAnnotation = (policy: KubeObject, key: string, value: string | undefined): KubeObject =>
  withValueAt(policy, ["metadata", "annotations", `${apiGroup}/${key}`], value) as KubeObject;

/**
 * A policy without the operations that moved, or undefined if none is left. A merge would bring its moved operations
 * back, so what is left of it becomes plain operations.
 */
export function remainderOf(policy: KubeObject, results: readonly OperationResult[]): KubeObject | undefined {
  const stays = (index: number): boolean => !("fields" in (results[index] ?? {}));
  const entries = entriesOf(policy).filter((_, index) => stays(index));
  if (entries.length === 0) return undefined;
  const own = ownEntries(policy).length;
  const remainder = withEntries(policy, entries);
  if (results.every((_, index) => index < own || stays(index))) return remainder;
  const plain = expansionKeys.reduce((result, key) => withAnnotation(result, key, undefined), remainder);
  return withAnnotation(plain, "original", "");
}
