import { annotation } from "../kube/object.js";
import { equal } from "../lib/json.js";
import type { Run } from "../patch/replay.js";
import { templateUsedBy } from "./annotations.js";
import { entriesOf } from "./entries.js";
import { expansionOn } from "./expand.js";
import { ExpansionError } from "./problem.js";
import type { Cluster } from "./trial.js";

/** Whether a policy's operations are exactly what its template gives. The record decides only whether they are confined. */
export function isFaithfulExpansion({ policy: { object }, input }: Run, cluster: Cluster): boolean {
  if (templateUsedBy(object) === undefined || annotation(object, "merge") !== undefined) return false;
  const expected = expansionOn(object, [], input, cluster);
  return !(expected instanceof ExpansionError) && equal(expected, entriesOf(object));
}
