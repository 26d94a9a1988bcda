import { isRefusal } from "../envoy/catalogue.js";
import { inspect } from "../envoy/inspect.js";
import { locationOf } from "../findings/blame.js";
import { wholeConfig } from "../findings/premises.js";
import { unlimited } from "../lib/budget.js";
import { defineCodes } from "../lib/code.js";
import type { JsonObject } from "../lib/json.js";
import { listed } from "../lib/text.js";
import type { Environment } from "../patch/environment.js";
import type { Applied } from "../patch/operation.js";
import { isApplied, type Step } from "../patch/replay.js";
import { submittedSteps, type Simulation } from "../patch/simulation.js";
import type { Address } from "../xds/address.js";
import { bearsOn, driftOf } from "../xds/drift.js";
import type { Proxy } from "../xds/proxy.js";
import type { ResourceType } from "../xds/resource.js";
import type { Check, Report } from "./check.js";
import type { Context } from "./context.js";
import type { Simulated } from "./impact.js";

export const proxyCodes = defineCodes({
  PW200: {
    severity: "warning",
    category: "envoy",
    title: "a proxy is rejecting this resource",
    detail: "The proxy refused the last update to a resource that the policy edits, and still runs an older copy.",
    admissionOnly: true,
  },
  PW804: {
    severity: "warning",
    category: "unverified",
    title: "proxy differs from the simulation",
    detail:
      "A live proxy holds something else than base plus stored policies, at a place that the policy depends on. Extension servers cause this.",
  },
  PW808: {
    severity: "info",
    category: "advice",
    title: "live proxies could not be read",
    detail: "The verdict stands, without connection counts, draining copies or drift.",
  },
  PW809: {
    severity: "info",
    category: "advice",
    title: "proxy differs elsewhere",
    detail:
      "A live proxy differs from base plus stored policies in a resource that the policy edits, but not where it edits it.",
  },
});

/** What the proxies should hold of a resource now. */
export const expectedCopy = (
  type: ResourceType,
  name: string,
  { before, running = before.config }: Simulation,
): JsonObject | undefined => running.get(type, name);

const isRejecting = ({ rejections }: Proxy["dump"], type: ResourceType, name: string): boolean =>
  rejections.some((rejection) => rejection.type === type && rejection.name === name);

/** One proxy's copy of a resource, and where it differs from the expected one. */
interface DriftedCopy {
  readonly proxy: Proxy;
  readonly copy: JsonObject | undefined;
  readonly drifts: readonly Address[];
}

/** Of the proxies that should by now hold the resource as simulated. */
export function driftedCopies(
  type: ResourceType,
  name: string,
  { simulation, live, proxiesMayLag }: Simulated,
  { controller }: Environment,
): DriftedCopy[] {
  const { schema, build, bootstrap } = simulation;
  if (live.proxies.length === 0 || (proxiesMayLag && controller.extensionServers.length === 0)) return [];
  const expected = expectedCopy(type, name, simulation);
  // A dump shows only a listener's rejection, and only for a while.
  if (
    expected &&
    inspect(expected, schema.resource(type), { schema, build, bootstrap, budget: unlimited() }).some(isRefusal)
  )
    return [];
  return live.proxies.flatMap((proxy) => {
    const { terminating, dump } = proxy;
    if (terminating || !dump.listed.has(type) || isRejecting(dump, type, name)) return [];
    const copy = dump.config.get(type, name);
    const drifts = driftOf(type, expected, copy);
    return drifts.length > 0 ? { proxy, copy, drifts } : [];
  });
}

/** Whether an operation could go another way because of a drift. */
export const landsOnDrift = ({ patch, outcome }: Step<Applied>, drift: Address): boolean =>
  outcome.touches.some(({ address }) => bearsOn(drift, address, patch.jsonPath === undefined));

/** What the live proxies say of the resources that the submitted policy edits: drift, and rejections. */
function compareWithProxies(impact: Simulated, context: Context): Report[] {
  const { simulation, redactor, gateway } = impact;
  const { proxies, problems } = impact.live;
  const reports = new Map<string, Report>();
  for (const step of proxies.length > 0 ? submittedSteps(simulation).filter(isApplied) : []) {
    const { type, name } = step.outcome;
    const location = locationOf(step, simulation);
    const rejecting = proxies.filter(({ dump }) => isRejecting(dump, type, name)).length;
    if (rejecting > 0) {
      const cause = `${rejecting} of ${proxies.length} proxies refused the last update to ${redactor.resource(type, name)} and run an older copy`;
      reports.set(`rejected ${type} ${name}`, {
        code: proxyCodes.PW200,
        ...location,
        cause,
        fix: "see why with `patchwarden status`",
      });
    }
    const drifts = driftedCopies(type, name, impact, context).flatMap((copy) => copy.drifts);
    const bearing = drifts.find((drift) => landsOnDrift(step, drift));
    const address = bearing ?? drifts[0];
    if (!address) continue;
    const why = context.controller.extensionServers.length > 0 ? ", probably through an extension server" : "";
    const cause = `a live proxy has drifted from the simulated config in ${redactor.spot({ type, name, address })}${why}`;
    if (bearing)
      reports.set(location.place, {
        code: proxyCodes.PW804,
        ...location,
        cause: `${cause}, so this operation may land elsewhere`,
        fix: "select by name with jsonPath, and confirm with `patchwarden status`",
      });
    else reports.set(`drifted ${type} ${name}`, { code: proxyCodes.PW809, ...location, cause });
  }
  if (problems.length > 0) {
    const cause = `the proxies of ${gateway} could not all be read: ${listed(problems, 2)}`;
    reports.set("unread", { code: proxyCodes.PW808, place: "spec", cause });
  }
  return [...reports.values()];
}

export const proxiesCheck: Check = { codes: proxyCodes, restsOn: wholeConfig, simulated: compareWithProxies };
