import type { Remark } from "../../findings/fact.js";
import { Budget } from "../../lib/budget.js";
import { defineCodes } from "../../lib/code.js";
import { applyPatch, type Failure } from "../../patch/operation.js";
import { limits, type Step } from "../../patch/replay.js";
import type { ResourceType } from "../../xds/resource.js";
import type { Report } from "../check.js";
import type { Context } from "../context.js";
import type { Simulated } from "../impact.js";
import { driftedCopies, expectedCopy, proxyCodes } from "../proxies.js";
import { newerSchemaDoubt } from "./newer-schema.js";

export const doubtCodes = defineCodes({
  PW116: {
    severity: "error",
    category: "gateway",
    title: "only an extension server adds the target",
    detail: "The hook that adds resources runs after all patches, so no policy can reach them.",
  },
  PW806: {
    severity: "warning",
    category: "unverified",
    title: "endpoints or secrets are not known",
    detail: "The operation depends on contents that patchwarden replaces by stand-ins or that the dump leaves out.",
  },
});

/** The twin has one endpoint for each Service and made-up secrets; a dump hides secret values and drops endpoint metadata. */
function dependsOnStandIn(type: ResourceType, failure: Failure, { realEndpoints }: Simulated): boolean {
  if (type === "Secret")
    return failure.kind === "pointer" && failure.error.problem === "differs" && failure.error.reached[0] !== "name";
  if (type !== "ClusterLoadAssignment") return false;
  if (failure.kind === "pointer" && failure.error.reached.length === 0) return false;
  const gap =
    failure.kind === "parse" && failure.error.problem.kind === "value" && failure.error.problem.found === null;
  return !realEndpoints && (failure.kind === "pointer" || failure.kind === "no-match" || gap);
}

const watchStatus = "watch the policy's status once it is stored";

/** Says why a simulated failure may not be a real one, or has another cause than it seems to. */
export function doubtAbout(
  { patch, outcome, input }: Step<Failure>,
  impact: Simulated,
  context: Context,
): Remark | undefined {
  const { type, name } = patch;
  if (!type || outcome.kind === "limit" || outcome.kind === "shape" || outcome.kind === "reserved-secret")
    return undefined;
  const newer = newerSchemaDoubt(patch, outcome, context, input.first(type, name));
  if (newer) return newer;
  if (impact.simulation.unlisted.includes(type) && outcome.kind === "not-found")
    return {
      code: doubtCodes.PW806,
      cause: `the config at hand lists no ${type} at all`,
      fix: "take the dump from /config_dump?include_eds",
    };
  if (dependsOnStandIn(type, outcome, impact))
    return { code: doubtCodes.PW806, cause: `patchwarden sees only a stand-in for this ${type}`, fix: watchStatus };

  const differing = driftedCopies(type, name, impact, context).find(({ copy }) => copy)?.copy;
  if (!differing) return undefined;
  if (!expectedCopy(type, name, impact.simulation) && context.controller.extensionServers.length > 0) {
    return {
      code: doubtCodes.PW116,
      cause: "the proxies have one, which an extension server adds after all patches have run",
      fix: "make the change in that server's own settings",
    };
  }
  if (applyPatch(patch, differing, context.schema, new Budget(limits.stepsPerOperation)).kind !== "applied")
    return undefined;
  const cause = "a live proxy's copy differs from the simulated one, and the operation applies to it";
  return { code: proxyCodes.PW804, cause, fix: watchStatus };
}

/** A report that a doubt overrides keeps its place and its cause, followed by the doubt's. */
export const overriddenBy = ({ owner, place, cause, restsOn }: Report, doubt: Remark): Report => ({
  ...doubt,
  owner,
  place,
  restsOn,
  cause: `${cause}; but ${doubt.cause}`,
});
