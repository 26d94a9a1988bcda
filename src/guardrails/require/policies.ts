import { isInNamespace, isMergedClass } from "../../kube/gateway-id.js";
import { parseQualifiedName } from "../../kube/object.js";
import type { ObjectStore } from "../../kube/store.js";
import { policyKind } from "../../patch/policy.js";
import { isApplied, type Run } from "../../patch/replay.js";
import type { Simulation } from "../../patch/simulation.js";
import { fitsAny } from "../glob.js";
import type { Violation } from "../rule.js";
import { requireCodes } from "./codes.js";

const applied = (run: Run | undefined): number => run?.steps.filter(isApplied).length ?? 0;

/** Counted, so that an operation may hand over to another as a listener is renamed. Its author may also shorten it. */
const stopsApplying = (before: Run, after: Run | undefined): boolean =>
  applied(after) < applied(before) && (applied(after) === 0 || applied(after) < (after?.steps.length ?? 0));

/** Routes and clusters come after their Gateway, so only listeners can be asked for as it arrives. */
function missesListeners({ steps }: Run): boolean {
  const onListeners = steps.filter(({ patch }) => patch.type === "Listener");
  return onListeners.length > 0 && !onListeners.some(isApplied);
}

/** `patterns` name the policies that must keep applying. With its gateway gone, a policy is no longer needed. */
export function policyViolations(
  patterns: readonly string[],
  simulation: Simulation,
  objects: ObjectStore,
): Violation[] {
  const { before, after, gateway } = simulation;
  const violation = (id: string, what: string, fix: string): Violation => ({
    code: requireCodes.PW631,
    owner: id,
    aboutStored: "required",
    cause: `the required policy ${id} ${what}`,
    fix,
  });
  const required = (runs: readonly Run[]): Run[] => runs.filter(({ policy }) => fitsAny(patterns, policy.id));
  if (after.base.names("Listener").length === 0) return [];
  if (before.base.names("Listener").length > 0)
    return required(before.runs).flatMap((run) => {
      const { id } = run.policy;
      const next = after.runs.find(({ policy }) => policy.id === id);
      const fix = next
        ? "first give it operations that apply after this change, beside those that apply now"
        : "take it out of the guardrail's require.policies first";
      return stopsApplying(run, next) ? violation(id, "would stop applying", fix) : [];
    });
  const absent = patterns.filter((id) => {
    const { namespace = "", name } = parseQualifiedName(id);
    const mayTarget = isMergedClass(gateway) || isInNamespace(gateway, namespace);
    return mayTarget && !id.includes("*") && !objects.get(policyKind, namespace, name);
  });
  return [
    ...absent.map((id) => violation(id, "does not exist", "apply it first")),
    ...required(after.runs)
      .filter(missesListeners)
      .map(({ policy }) =>
        violation(policy.id, "would apply to no listener", "first give it this Gateway's listener names"),
      ),
  ];
}
