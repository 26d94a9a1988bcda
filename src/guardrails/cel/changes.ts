import { toPointer, type Json } from "../../lib/json.js";
import { isApplied } from "../../patch/replay.js";
import { elementsOf, pathOf, resolve, type Address } from "../../xds/address.js";
import { ownerOf } from "../../xds/resource.js";
import { nameOfField } from "../difference.js";
import { editOf, effectBudget } from "../edit.js";
import type { PolicyRun } from "../rule.js";

/** The variable `changes`. Throws LimitExceeded. */
export function changesIn(policyRun: PolicyRun): Json {
  const budget = effectBudget();
  return policyRun.run.steps.filter(isApplied).flatMap((step) => {
    const { type, name } = step.outcome;
    const unpatched = policyRun.replay.base.get(type === "ClusterLoadAssignment" ? "Cluster" : type, step.patch.name);
    return editOf(step, policyRun, budget).differences.map(
      ({ address, trail, extensions, before = null, after = null }) => ({
        type,
        name,
        path: toPointer(pathOf(address)),
        field: trail.length > 0 ? nameOfField(trail.at(-1)) : "",
        owner: ownerAt(unpatched, address),
        operation: step.patch.index,
        extensions,
        ...(type === "Secret" ? { before: null, after: null } : { before, after }),
      }),
    );
  });
}

/** The namespace of the innermost element that has an owner in the unpatched resource. */
const ownerAt = (unpatched: Json | undefined, address: Address): string =>
  [unpatched, ...elementsOf(address).map((element) => resolve(unpatched, element.address))]
    .map(ownerOf)
    .findLast(Boolean)?.namespace ?? "";
