import { insteadOf } from "../findings/not-found.js";
import { objectAlone } from "../findings/premises.js";
import { apiGroup } from "../kube/object.js";
import { defineCodes } from "../lib/code.js";
import type { Policy } from "../patch/policy.js";
import type { Targeting } from "../patch/targets.js";
import type { Check, Report } from "./check.js";
import type { Context } from "./context.js";

export const targetCodes = defineCodes({
  PW114: {
    severity: "error",
    category: "gateway",
    title: "target cannot be patched",
    detail:
      "The target is not a Gateway API Gateway or GatewayClass, or is the wrong one of the two for the class's mergeGateways setting.",
  },
  PW115: {
    failsWholeResult: true,
    severity: "warning",
    category: "gateway",
    title: "patch policies are disabled",
    detail: "The controller ignores every EnvoyPatchPolicy until extensionApis.enableEnvoyPatchPolicy is set.",
  },
  PW800: {
    failsWholeResult: true,
    severity: "warning",
    category: "unverified",
    title: "target does not exist yet",
    detail:
      "The policy was checked against the schema only, and is judged again when its Gateway arrives. Failing closed does not deny it.",
  },
});

function unpatchableTarget({ target }: Policy, targeting: Targeting, mayWait: boolean): Report {
  const report = { code: targetCodes.PW114, place: "spec.targetRef" };
  if (targeting.kind !== "wrong-mode") {
    return {
      ...report,
      restsOn: objectAlone,
      cause: "Envoy Gateway patches only a Gateway, or a GatewayClass under mergeGateways",
      fix: "set group to gateway.networking.k8s.io and kind to Gateway",
    };
  }
  const later = mayWait
    ? ""
    : `. If the setting is about to change, set the annotation ${apiGroup}/await-target: "true"`;
  const { gatewayClass } = targeting;
  return target.kind === "Gateway"
    ? {
        ...report,
        targetMayCome: true,
        cause: `the class ${gatewayClass} has mergeGateways, so a policy on one Gateway is never applied`,
        fix: `target the GatewayClass ${gatewayClass}${later}`,
      }
    : {
        ...report,
        targetMayCome: true,
        cause: `the class ${gatewayClass} does not have mergeGateways, so a policy on it is never applied`,
        fix: `target a Gateway${later}`,
      };
}

/** A policy reaches only the Gateways of its own namespace, so no other's is named. */
function absentTarget({ target, gateway, namespace }: Policy, { objects, options }: Context): Report {
  const names = objects
    .list(target.kind)
    .filter(({ metadata }) => (metadata.namespace ?? namespace) === namespace && metadata.name !== target.name)
    .map(({ metadata }) => metadata.name);
  const instead = insteadOf(target.name, names);
  const report = { code: targetCodes.PW800, excuse: "awaits-target", place: "spec.targetRef" } as const;
  if (options.wholeResult)
    return {
      ...report,
      cause: `there is no ${target.kind} ${gateway} after this change, so the policy does nothing`,
      fix: `${instead ?? "check the name"}. If it lives elsewhere, give it with --resources`,
    };
  return {
    ...report,
    cause: `Envoy Gateway serves no ${target.kind} ${gateway} yet, so the patches were checked against the schema only`,
    fix: `check the name${instead ? `, or ${instead}` : ""}; the policy is judged again when its Gateway arrives`,
  };
}

function controllerReports(context: Context): Report[] {
  const { patchPoliciesEnabled } = context.controller;
  const reports: Report[] = [];
  if (!patchPoliciesEnabled) {
    reports.push({
      code: targetCodes.PW115,
      place: "spec",
      cause: "patch policies are disabled, so Envoy Gateway will ignore this one",
      fix: "set extensionApis.enableEnvoyPatchPolicy in the controller's settings",
    });
  }
  return reports;
}

/** Whether Envoy Gateway would apply the submitted policy at all. */
export const targetCheck: Check = {
  codes: targetCodes,
  restsOn: ["targets"],
  gateway(impact, context) {
    const { submitted } = impact;
    if (!submitted) return [];
    return [
      ...(impact.kind === "unpatchable" ? [unpatchableTarget(submitted, impact.targeting, context.mayWait)] : []),
      ...(impact.kind === "absent" ? [absentTarget(submitted, context)] : []),
      ...controllerReports(context),
    ].map((report) => ({ ...report, owner: submitted.id }));
  },
};
