import { defineCodes } from "../../lib/code.js";
import { child } from "../../lib/json.js";
import type { Touch } from "../../patch/draft.js";
import type { Applied } from "../../patch/operation.js";
import { looseness } from "../../rewrite/ties.js";
import { elementsAt } from "../../traffic/walk.js";
import { resolve } from "../../xds/address.js";
import type { Edit, PolicyRun, Rule, Violation } from "../rule.js";

const codes = defineCodes({
  PW615: {
    severity: "error",
    category: "guardrail",
    rule: "selectors",
    title: "selector is not tied to the namespace",
    detail: "The operation would also select or overwrite what another namespace or the platform adds later.",
  },
  PW616: {
    severity: "error",
    category: "guardrail",
    rule: "positions",
    title: "selector may move",
    detail: "A position can come to stand for another namespace's route or virtual host.",
  },
});

/* An operation runs again on every later config, so it must be of a form that can reach nothing of others' there. */

/** Envoy Gateway puts a later policy's protections in these, and writing one whole would wipe them out. */
function overwritten({ effect, address }: Touch, { after }: Applied): string | undefined {
  const { host, route } = elementsAt(address);
  if (!host || effect === "read" || effect === "insert") return undefined;
  const forwards = child(resolve(after, address.slice(0, 4)), "route") !== undefined;
  if (address.at(-1) === "typed_per_filter_config") return "the config of all filters";
  if (effect === "remove") return undefined;
  if (route) return address.length === 4 && forwards ? "a whole route" : undefined;
  return address.length === 2 || address.at(-1) === "routes" ? "all routes of a host" : undefined;
}

function selectorViolations({ step: { patch, outcome } }: Edit, policyRun: PolicyRun): Violation[] {
  if (outcome.type !== "RouteConfiguration" || !outcome.before) return [];
  const { namespace } = policyRun.run.policy;
  const after = [patch.jsonPath ?? null, patch.path ?? null, patch.from ?? null];
  const fix = `select by name, as in $.virtual_hosts[*].routes[?(@.name =~ '^httproute/${namespace}/')]`;
  const loose = looseness(patch, outcome, { ...policyRun, namespace, config: policyRun.replay.base });
  if (loose === "position") {
    const cause = "it selects by a position, which can come to stand for another namespace's route";
    return [{ code: codes.PW616, cause, fix: patch.from ? `add the value instead, and ${fix}` : fix, after }];
  }
  if (loose)
    return [
      { code: codes.PW615, cause: "its JSONPath could also select what another namespace adds later", fix, after },
    ];
  const whole = outcome.touches.map((touch) => overwritten(touch, outcome)).find(Boolean);
  if (!whole) return [];
  const cause = `it overwrites ${whole}, and so any protection that the platform adds there later`;
  return [
    { code: codes.PW615, cause, fix: "write each field, or each filter's config, in an operation of its own", after },
  ];
}

export const selectorsRule: Rule = { codes, enabledBy: "restricted", edit: selectorViolations };
