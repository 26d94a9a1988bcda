import type { Finding } from "../findings/finding.js";
import { apiGroup, nameOf, subjectOf, type Change } from "../kube/object.js";
import { equal } from "../lib/json.js";
import { listed } from "../lib/text.js";
import { policyKind } from "../patch/policy.js";
import { templateUsedBy } from "../rewrite/annotations.js";
import { ExpansionError, orProblem } from "../rewrite/problem.js";
import { checkTemplate } from "../rewrite/template/check.js";
import type { World } from "./ports.js";

/** Templates are cluster-scoped, so whoever writes one may know who uses it. */
function usersFindings(change: Change, { objects }: World): Finding[] {
  const { before, after } = change;
  if (!before || equal(before.spec, after?.spec)) return [];
  const users = objects.list(policyKind).filter((policy) => templateUsedBy(policy) === subjectOf(change).metadata.name);
  if (users.length === 0) return [];
  const cause = `it is used by ${listed(users.map(nameOf).sort())}, whose stored operations stay as they are`;
  const fix = after
    ? `apply those policies again; the ones with ${apiGroup}/follow-listeners are updated in the background`
    : "move those policies to another template, or delete them";
  return [{ code: "PW735", place: "spec", cause, fix }];
}

/** The review of a PatchTemplate. */
export async function templateFindings(change: Change, world: World): Promise<Finding[]> {
  const { after } = change;
  const problem = after && (await orProblem(() => checkTemplate(after, world.schema)));
  if (!(problem instanceof ExpansionError)) return usersFindings(change, world);
  const place = problem.place.replace(/^PatchTemplate \S+ /, "");
  return [{ code: "PW733", place, cause: problem.message, fix: problem.fix }];
}
