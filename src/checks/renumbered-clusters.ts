import { locationOf } from "../findings/blame.js";
import { defineCodes } from "../lib/code.js";
import { canonicalText } from "../lib/json.js";
import { memoised } from "../lib/memo.js";
import { quoted } from "../lib/text.js";
import { isApplied } from "../patch/replay.js";
import { walkRoutes } from "../traffic/walk.js";
import { parseClusterName, parseRouteName, sourcePrefix } from "../xds/names.js";
import type { Snapshot } from "../xds/snapshot.js";
import type { JsonObject } from "../lib/json.js";
import type { Check, Report } from "./check.js";
import type { Context } from "./context.js";
import type { Simulated } from "./impact.js";
import { comesWithCommit } from "./operations/rewritten.js";

const codes = defineCodes({
  PW409: {
    failsWholeResult: true,
    severity: "warning",
    category: "conflict",
    title: "a stored policy's cluster serves other requests",
    detail:
      "A cluster is named after the position of its rule. When the rules of a route move, a patch on that name stays Programmed and applies to another rule's traffic.",
  },
});

/** Which rule takes which requests. */
interface RuleMatch {
  readonly match: string;
  readonly rule: number;
}

/** By the route object, as in `httproute/shop/cart`. */
const matchesByRoute = memoised((table: JsonObject): ReadonlyMap<string, readonly RuleMatch[]> => {
  const index = new Map<string, RuleMatch[]>();
  for (const { node } of walkRoutes(table)) {
    const route = parseRouteName(node.name ?? "");
    if (!route) continue;
    const matches = index.get(sourcePrefix(route)) ?? [];
    matches.push({ match: canonicalText(node.match), rule: route.rule });
    index.set(sourcePrefix(route), matches);
  }
  return index;
});

const matchesOf = (route: string, config: Snapshot): RuleMatch[] =>
  config.all("RouteConfiguration").flatMap((table) => matchesByRoute(table).get(route) ?? []);

/** The rule that now takes requests which `rule` took and takes no more. */
function successorOf(route: string, rule: number, before: Snapshot, after: Snapshot): number | undefined {
  const now = matchesOf(route, after);
  for (const { match } of matchesOf(route, before).filter((old) => old.rule === rule)) {
    const heirs = now.filter((other) => other.match === match);
    if (heirs[0] && !heirs.some((heir) => heir.rule === rule)) return heirs[0].rule;
  }
  return undefined;
}

function renumbered({ simulation, redactor }: Simulated, context: Context): Report[] {
  const { before, after } = simulation;
  if (before.base === after.base) return [];
  return after.runs.flatMap(({ policy, steps }) => {
    const edits = steps.filter(isApplied).flatMap((step) => {
      const { type, name } = step.outcome;
      const cluster = type === "Cluster" || type === "ClusterLoadAssignment" ? parseClusterName(name) : undefined;
      if (!cluster || !("rule" in cluster)) return [];
      const operation = canonicalText({ ...step.patch, index: 0, name: sourcePrefix(cluster.route) });
      return { step, operation, route: sourcePrefix(cluster.route), rule: cluster.rule };
    });
    const reports = new Map<string, Report>();
    for (const { step, operation, route, rule } of edits) {
      const { type, name } = step.outcome;
      const successor =
        reports.has(name) || comesWithCommit(step, context)
          ? undefined
          : successorOf(route, rule, before.base, after.base);
      // A policy that does the same to both clusters still does what it did.
      if (successor === undefined || edits.some((other) => other.operation === operation && other.rule === successor))
        continue;
      const moved = redactor.mayNameResource(type, name)
        ? `the requests of ${type} ${quoted(name)} move to rule ${successor}`
        : "the requests of its cluster move to another rule";
      reports.set(name, {
        code: codes.PW409,
        ...locationOf(step, simulation),
        cause: `policy ${policy.id} stays Programmed but patches another rule's traffic: ${moved}, as clusters are named by position`,
        fix: "keep the order of the rules and add new ones at the end, or update the name in that policy",
      });
    }
    return [...reports.values()];
  });
}

export const renumberedClustersCheck: Check = { codes, restsOn: ["routes", "clusters"], simulated: renumbered };
