import { listed } from "../lib/text.js";
import type { Outcome } from "../patch/operation.js";
import type { Patch } from "../patch/policy.js";
import { otherNameScheme } from "./repairs/names.js";
import { camelCaseJsonPath, camelCasePointers, replaceOfAbsentField, wrongFilterChain } from "./repairs/pointers.js";
import { filterAfterRouter } from "./repairs/router.js";
import { misspeltValue } from "./repairs/values.js";
import { attempt, type Bench, type Rewrite } from "./trial.js";

type Repair = (patch: Patch, outcome: Outcome, bench: Bench) => Rewrite | undefined;

/** From the outside in: the resource, the place in it, the operation, the value. */
const repairs: readonly Repair[] = [
  otherNameScheme,
  wrongFilterChain,
  camelCaseJsonPath,
  camelCasePointers,
  replaceOfAbsentField,
  misspeltValue,
];

const maxRepairs = 64;

function nextRepair(patch: Patch, outcome: Outcome, later: readonly Patch[], bench: Bench): Rewrite | undefined {
  for (const repair of repairs) {
    const rewrite = repair(patch, outcome, bench);
    if (rewrite) return rewrite;
  }
  return outcome.kind === "applied" ? filterAfterRouter(patch, outcome, later) : undefined;
}

/** Fixes every mistake that can mean only one thing. An operation that would still fail is left exactly as written. */
export function repair(written: Patch, later: readonly Patch[], bench: Bench): Rewrite | undefined {
  const reasons = new Set<string>();
  let patch = written;
  for (let round = 0; round <= maxRepairs; round++) {
    const outcome = attempt(patch, bench);
    const next = nextRepair(patch, outcome, later, bench);
    if (!next) {
      if (patch === written || outcome.kind !== "applied") return undefined;
      return { patch, reason: `repaired: ${listed([...reasons])}` };
    }
    patch = next.patch;
    reasons.add(next.reason);
  }
  return undefined;
}
