import { defineCodes } from "../../lib/code.js";
import type { Touch } from "../../patch/draft.js";
import { createsResource } from "../../patch/policy.js";
import type { Step } from "../../patch/replay.js";
import { elementsAt } from "../../traffic/walk.js";
import { parseSource } from "../../xds/names.js";
import { attemptedTouches } from "../restricted/attempts.js";
import { ownsCluster, ownsHost, ownsRoute, ownsRouteList, servesOthers } from "../restricted/owners.js";
import type { PolicyRun, Rule, Violation } from "../rule.js";

const codes = defineCodes({
  PW610: {
    severity: "error",
    category: "guardrail",
    rule: "ownership",
    title: "not the namespace's own",
    detail: "The operation reads or writes something that the policy's namespace does not own alone.",
  },
});

/** What a touch of a route table reaches, if that is not the namespace's. */
function trespass({ address, effect }: Touch, table: string, policyRun: PolicyRun): string | undefined {
  const { host, route } = elementsAt(address);
  if (!host) return effect === "read" && address[0] === "name" ? undefined : "a route table as a whole";
  const moves = effect === "insert" || effect === "remove";
  if (route && !(moves && address.length === 4))
    return ownsRoute(table, host, route, policyRun) ? undefined : "a route";
  if (route && ownsRouteList(table, host, policyRun)) return undefined;
  if (!ownsHost(table, host, policyRun)) return "a virtual host";
  const reachesRoutes = effect !== "read" && (address.length === 2 || address[2] === "routes");
  return reachesRoutes && !ownsRouteList(table, host, policyRun) ? "a list of routes" : undefined;
}

/** By what the operation reached and not by what it changed: writing today's value over another's decides tomorrow's. */
function ownershipViolations(step: Step, policyRun: PolicyRun): Violation[] {
  const { patch, outcome, input } = step;
  const { namespace } = policyRun.run.policy;
  const after = [patch.op, patch.jsonPath ?? null, patch.path ?? null, patch.from ?? null, patch.value ?? null];
  const violation = (cause: string, fix: string): Violation[] => [
    { code: codes.PW610, trespass: true, cause, fix, after },
  ];
  if (!patch.type || patch.type === "Secret" || createsResource(patch)) return [];
  if (patch.type === "Listener")
    return violation(
      "listeners are shared, and not a tenant's to patch",
      "patch your routes and clusters, or ask the cluster's operator",
    );
  if (patch.type !== "RouteConfiguration") {
    const own = ownsCluster(patch.name, policyRun) && !servesOthers(patch.name, namespace, policyRun.replay.base);
    // A typo in one's own name is for the check of names to explain.
    if (own || (!input.first(patch.type, patch.name) && parseSource(patch.name)?.namespace === namespace)) return [];
    return violation(
      `that ${patch.type} is not the namespace ${namespace}'s alone`,
      "patch one that your own routes or policies made",
    );
  }
  const touches = outcome.kind === "applied" ? outcome.touches : attemptedTouches(step, policyRun.schema);
  return touches.flatMap((touch) => {
    const what = trespass(touch, patch.name, policyRun);
    if (!what) return [];
    const whose = elementsAt(touch.address).host ? ` that is not the namespace ${namespace}'s alone` : "";
    const cause = `it ${touch.effect === "read" ? "reads" : "changes"} ${what}${whose}`;
    const fix =
      touch.address[2] === "domains"
        ? "add the name to the hostnames of your route"
        : `select your own routes, as in $.virtual_hosts[*].routes[?(@.name =~ '^httproute/${namespace}/')]`;
    return { code: codes.PW610, trespass: true, cause, fix, address: touch.address, after };
  });
}

export const reachesOthers = (step: Step, policyRun: PolicyRun): boolean =>
  ownershipViolations(step, policyRun).length > 0;

export const ownershipRule: Rule = {
  codes,
  enabledBy: "restricted",
  step: ownershipViolations,
};
