import { defineCodes } from "../../lib/code.js";
import { staticNames } from "../../xds/bootstrap.js";
import { isBuiltInName } from "../../xds/names.js";
import { ownerOf, type ResourceType } from "../../xds/resource.js";
import type { Difference } from "../difference.js";
import { askOperator, violationsAmong, type Edit, type PolicyRun, type Rule, type Violation } from "../rule.js";

const codes = defineCodes({
  PW606: {
    severity: "error",
    category: "guardrail",
    rule: "builtin",
    title: "edits what is Envoy Gateway's",
    detail: "Its own listeners, clusters and metadata, or the name of a resource that it made.",
  },
});

export type Site = Pick<PolicyRun, "gateway" | "bootstrap">;

/** The cluster that bears the gateway's name holds the proxies themselves, for zone-aware routing. */
export function isBuiltIn(type: ResourceType, name: string, { bootstrap, gateway }: Site): boolean {
  const family = type === "ClusterLoadAssignment" ? "Cluster" : type;
  return (
    isBuiltInName(name) || (family === "Cluster" && name === gateway) || staticNames(bootstrap, family).includes(name)
  );
}

const violation = (cause: string): Violation => ({ code: codes.PW606, cause, fix: askOperator });

/** Ownership is read from this metadata, by patchwarden from dumps and by others from logs. */
function metadataViolation({ address, trail, holders, after }: Difference, namespace: string): Violation | undefined {
  const depth = trail.findIndex(({ name }) => name === "filter_metadata" || name === "typed_filter_metadata");
  if (depth < 1 || address[address.indexOf(trail[depth]?.name ?? "") + 1] !== "envoy-gateway") return undefined;
  const element = holders[depth - 1];
  const isAnswer = element?.message.name === "Route" && !element.after?.route && !ownerOf(element.after);
  const goesWithElement =
    after === undefined && (!element?.after || isAnswer || element.message.name === "LocalityLbEndpoints");
  const marksAsOwn = !element?.before && ownerOf(element?.after)?.namespace === namespace;
  return goesWithElement || marksAsOwn ? undefined : violation("it changes the envoy-gateway metadata");
}

function builtInViolations({ step: { patch, outcome, input }, differences }: Edit, policyRun: PolicyRun): Violation[] {
  const { type, name, before } = outcome;
  const whole = (cause: string): Violation[] => [{ ...violation(cause), after: patch.value }];
  if (isBuiltIn(type, name, policyRun) || (before && isBuiltIn(type, patch.name, policyRun)))
    return whole(`it edits or replaces a ${type} that Envoy Gateway keeps for itself`);
  const arrives = !before || name !== patch.name;
  if (arrives && input.get(type, name)) return whole(`it takes the name of an existing ${type}, and so its place`);
  if (before && arrives && policyRun.replay.base.get(type, patch.name))
    return whole(`it renames a ${type} that Envoy Gateway made`);
  return violationsAmong(differences, (difference) => metadataViolation(difference, policyRun.run.policy.namespace));
}

export const builtInRule: Rule = {
  codes,
  enabledBy: "baseline",
  judgesValueAlone: true,
  edit: builtInViolations,
};
