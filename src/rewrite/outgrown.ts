import { equal, type Json } from "../lib/json.js";
import { policyOf } from "../patch/policy.js";
import { isApplied, replay, type Run } from "../patch/replay.js";
import type { ResourceChange } from "../xds/snapshot.js";
import { entriesOf, withEntries } from "./entries.js";
import { expansionOn } from "./expand.js";
import { ExpansionError } from "./problem.js";
import { ownEntries } from "./record.js";
import type { Cluster } from "./trial.js";

/** What expanding a policy again would give, and what that would change in the config. */
export interface Shortfall {
  readonly entries: readonly Json[];
  readonly changes: readonly ResourceChange[];
}

/** Undefined when a policy's operations all apply, and do what its merges and template now stand for. */
export function shortfallOf(run: Run, cluster: Cluster): Shortfall | ExpansionError | undefined {
  const { object } = run.policy;
  const own = ownEntries(object);
  const generated = expansionOn(object, own, run.input, cluster);
  if (generated instanceof ExpansionError) return generated;
  const entries = [...own, ...generated];
  if (equal(entries, entriesOf(object))) return undefined;
  const { config } = replay(run.input, [policyOf(withEntries(object, entries))], cluster.schema);
  const changes = config.changesSince(run.output);
  return changes.length === 0 && run.steps.every(isApplied) ? undefined : { entries, changes };
}
