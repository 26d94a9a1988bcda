import { memoised } from "../../lib/memo.js";
import type { Rule } from "../rule.js";
import type { Spec } from "../spec.js";
import { boundsRule } from "./bounds.js";
import { builtInRule } from "./builtin.js";
import { codeRule } from "./code.js";
import { dormantRule } from "./dormant.js";
import { drainsRule } from "./drains.js";
import { filesRule } from "./files.js";
import { limitsRule } from "./limits.js";
import { listsRule } from "./lists.js";
import { locksRule } from "./locks.js";
import { neighboursRule } from "./neighbours.js";
import { ownershipRule } from "./ownership.js";
import { portsRule } from "./ports.js";
import { protectionsRule } from "./protections.js";
import { requireRule } from "./require.js";
import { restrictedRule } from "./restricted.js";
import { secretsRule } from "./secrets.js";
import { selectorsRule } from "./selectors.js";
import { templatesRule } from "./templates.js";
import { translatedRule } from "./translated.js";
import { upstreamsRule } from "./upstreams.js";
import { validationsRule } from "./validations.js";

/** Every guardrail rule, in the order in which their findings are shown. To add one, write its file and name it here. */
export const rules: readonly Rule[] = [
  codeRule,
  filesRule,
  secretsRule,
  upstreamsRule,
  builtInRule,
  ownershipRule,
  restrictedRule,
  selectorsRule,
  boundsRule,
  translatedRule,
  neighboursRule,
  portsRule,
  protectionsRule,
  locksRule,
  listsRule,
  limitsRule,
  templatesRule,
  validationsRule,
  dormantRule,
  requireRule,
  drainsRule,
];

const isEnabled = ({ enabledBy }: Rule, spec: Spec): boolean =>
  typeof enabledBy === "function" ? enabledBy(spec) : spec.profile === enabledBy || spec.profile === "restricted";

export const rulesOf = memoised((spec: Spec): readonly Rule[] => rules.filter((rule) => isEnabled(rule, spec)));
