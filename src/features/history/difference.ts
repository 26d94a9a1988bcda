import { nameOf, type KubeObject } from "../../kube/object.js";
import { equal } from "../../lib/json.js";
import { oneLine } from "../../lib/text.js";
import { policyKind } from "../../patch/policy.js";
import type { Schema } from "../../xds/schema.js";
import { yamlDiff } from "../diff/text.js";
import { changedInputs } from "./inputs.js";
import { policyNameOf, restored, type Action } from "./plan.js";
import type { RecordedPolicy, State } from "./record.js";
import { safePolicy } from "./secrets.js";
import { manifestOf } from "./state.js";

const fates = { created: "added", changed: "changed", deleted: "removed" };

/** The policies of two states as a diff, and a line for each other object that differs between them. */
export function statesDiff(before: State, after: State): string {
  const byName = ({ policies }: State): Map<string, RecordedPolicy> =>
    new Map(policies.map((policy) => [nameOf(policy.manifest), policy]));
  const [old, next] = [byName(before), byName(after)];
  const policies = [...new Set([...old.keys(), ...next.keys()])]
    .filter(
      (name) =>
        !equal(old.get(name)?.manifest, next.get(name)?.manifest) ||
        !equal(old.get(name)?.withheld, next.get(name)?.withheld),
    )
    .map((name) => yamlDiff(`${policyKind} ${name}`, old.get(name)?.manifest, next.get(name)?.manifest));
  const others = before.inputs && after.inputs ? changedInputs(before.inputs, after.inputs) : [];
  return [
    ...policies,
    ...others.map(({ kind, name, change }) => `${oneLine(`${kind} ${name}: ${fates[change]}`)}\n`),
  ].join("");
}

/** What a rollback does to each policy, without secret values. */
export function actionsDiff(actions: readonly Action[], schema: Schema): string {
  const shown = (policy?: KubeObject): KubeObject | undefined => policy && manifestOf(safePolicy(policy, [], schema));
  return actions
    .map((action) => {
      const after = action.verb === "update" ? restored(action.stored, action.wanted) : action.wanted;
      return yamlDiff(`${policyKind} ${policyNameOf(action)}`, shown(action.stored), shown(after));
    })
    .join("");
}
