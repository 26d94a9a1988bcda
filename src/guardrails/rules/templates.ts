import type { Context } from "../../checks/context.js";
import { objectAlone } from "../../findings/premises.js";
import { apiGroup } from "../../kube/object.js";
import { keepsSpec } from "../../kube/reach.js";
import { defineCodes } from "../../lib/code.js";
import { listed } from "../../lib/text.js";
import { annotationPlace, templateUsedBy } from "../../rewrite/annotations.js";
import { isFaithfulExpansion } from "../../rewrite/faithful.js";
import { fitsAny } from "../glob.js";
import type { Rule, Submission, Violation } from "../rule.js";
import type { Spec } from "../spec.js";

const codes = defineCodes({
  PW624: {
    severity: "error",
    category: "guardrail",
    rule: "templates",
    title: "not an allowed template",
    detail: "The operations must be exactly what one of the listed PatchTemplates gives.",
  },
});

function templateViolations(
  { policy, policyRun, isRequired }: Submission,
  { templates }: Spec,
  context: Context,
): Violation[] {
  if (!templates || (policy.patches.length > 0 && policy.patches.every(isRequired))) return [];
  const name = templateUsedBy(policy.object);
  const about = { code: codes.PW624, excuse: keepsSpec(context.change) ? "already-stored" : undefined } as const;
  if (name === undefined || !fitsAny(templates.allow, name)) {
    const fix = `set ${apiGroup}/template to one of: ${listed(templates.allow, 10) || "(none is allowed)"}`;
    return [
      {
        ...about,
        restsOn: objectAlone,
        place: annotationPlace("template"),
        cause: "it is not made from an allowed template",
        fix,
      },
    ];
  }
  if (!policyRun || isFaithfulExpansion(policyRun.run, context)) return [];
  const cause = "its operations are not exactly what its template gives";
  return [
    { ...about, place: "spec.jsonPatches", cause, fix: "remove its own operations and merges, and apply it again" },
  ];
}

export const templatesRule: Rule = {
  codes,
  enabledBy: ({ templates }) => templates !== undefined,
  policy: templateViolations,
  needsRun: () => true,
};
