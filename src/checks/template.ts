import { objectAlone } from "../findings/premises.js";
import { kindInfo } from "../kube/kinds.js";
import { apiGroup, nameOf, subjectOf, type Change } from "../kube/object.js";
import { defineCodes } from "../lib/code.js";
import { equal } from "../lib/json.js";
import { listed } from "../lib/text.js";
import type { Environment } from "../patch/environment.js";
import { policyKind } from "../patch/policy.js";
import { templateKind, templateUsedBy } from "../rewrite/annotations.js";
import { ExpansionError, orProblem } from "../rewrite/problem.js";
import { checkTemplate } from "../rewrite/template/check.js";
import type { Check, Report } from "./check.js";
import type { Context } from "./context.js";

const codes = defineCodes({
  PW733: {
    severity: "error",
    category: "gateway",
    title: "invalid PatchTemplate",
    detail: "Its parameter schema does not compile, it uses an undeclared parameter, or an example does not expand.",
  },
  PW735: {
    severity: "warning",
    category: "advice",
    title: "template in use",
    detail: "A PatchTemplate is changed or deleted while policies use it. Their stored operations stay as they are.",
  },
});

/** Templates are cluster-scoped, so whoever writes one may know who uses it. */
function templateInUse(change: Change, { objects }: Environment): Report[] {
  const { before, after } = change;
  if (!before || equal(before.spec, after?.spec)) return [];
  const users = objects.list(policyKind).filter((policy) => templateUsedBy(policy) === subjectOf(change).metadata.name);
  if (users.length === 0) return [];
  const cause = `it is used by ${listed(users.map(nameOf).sort())}, whose stored operations stay as they are`;
  const fix = after
    ? `apply those policies again; the ones with ${apiGroup}/follow-listeners are updated in the background`
    : "move those policies to another template, or delete them";
  return [{ code: codes.PW735, place: "spec", cause, fix }];
}

/** The review of a PatchTemplate. */
function reviewTemplate(context: Context): Report[] {
  const { change } = context;
  const { after } = change;
  const problem = after && orProblem(() => checkTemplate(after, context.schema));
  if (!(problem instanceof ExpansionError)) return templateInUse(change, context);
  const place = problem.place.replace(/^PatchTemplate \S+ /, "");
  return [{ code: codes.PW733, place, cause: problem.message, fix: problem.fix }];
}

export const templateCheck: Check = {
  codes,
  restsOn: objectAlone,
  object(context) {
    const subject = subjectOf(context.change);
    return subject.kind === templateKind && kindInfo(subject) ? reviewTemplate(context) : [];
  },
};
