import { memoised } from "../lib/memo.js";
import type { StockBuild } from "../release/build.js";
import { all } from "./compose.js";
import type { Rule, Rules } from "./rule.js";
import { authRules } from "./rules/auth.js";
import { commonRules, moduleRules } from "./rules/common.js";
import { httpFilterRules } from "./rules/http-filters.js";
import { listenerRules } from "./rules/listeners.js";
import { loggingRules } from "./rules/logging.js";
import { managerRules } from "./rules/manager.js";
import { matcherRules } from "./rules/matcher.js";
import { mutationRules } from "./rules/mutations.js";
import { networkFilterRules } from "./rules/network-filters.js";
import { rateLimitRules } from "./rules/rate-limits.js";
import { rbacRules } from "./rules/rbac.js";
import { routeRules } from "./rules/routes.js";
import { upstreamRules } from "./upstream/index.js";

function merged(...sets: Rules[]): Rules {
  const byType: Record<string, Rule> = {};
  for (const [type, rule] of sets.flatMap((set) => Object.entries(set))) {
    const earlier = byType[type];
    byType[type] = earlier ? all(earlier, rule) : rule;
  }
  return byType;
}

export const rules: Rules = merged(
  commonRules,
  listenerRules,
  managerRules,
  routeRules,
  matcherRules,
  loggingRules,
  networkFilterRules,
  httpFilterRules,
  mutationRules,
  authRules,
  rbacRules,
  rateLimitRules,
  upstreamRules,
);

export const rulesOf = memoised((stock: StockBuild): Rules => merged(moduleRules(stock), rules));
