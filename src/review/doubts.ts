import type { Allowances } from "../checks/operations.js";
import { inspect } from "../envoy/inspect.js";
import { locationOf, submittedSteps } from "../findings/blame.js";
import { isError, type Finding, type Remark } from "../findings/finding.js";
import type { Redactor } from "../findings/redactor.js";
import { Budget, unlimited } from "../lib/budget.js";
import type { JsonObject } from "../lib/json.js";
import { applyPatch, type Failure } from "../patch/operation.js";
import { isApplied, limits, type Step } from "../patch/replay.js";
import type { Simulation } from "../patch/simulation.js";
import { bearsOn, driftOf } from "../xds/drift.js";
import type { Proxy } from "../xds/proxy.js";
import type { ResourceType } from "../xds/resource.js";
import type { Base, World } from "./ports.js";

/* The reasons for which a simulated failure may not be a real one. */

/** Envoy Gateway's translation, the push to the proxies and the age of our reading of them. */
const lagMilliseconds = 5_000;

export const proxiesMayLag = ({ now, changedAt }: World): boolean =>
  changedAt !== undefined && now - changedAt < lagMilliseconds;

const release = (version: string | undefined): number => {
  const [, major, minor] = /^v?(\d+)\.(\d+)/.exec(version ?? "") ?? [];
  return Number(major) * 1000 + Number(minor);
};

/** Positive when the controller is a later release than the schema, and zero when that is not known. */
export const versionGap = ({ controller, schema }: World): number =>
  release(controller.version) - release(schema.version) || 0;

export function newerSchema(world: World): Remark {
  const { version } = world.controller;
  return {
    code: "PW805",
    cause: `the controller is ${version}, newer than this schema (${world.schema.version})`,
    fix: `load the descriptors of ${version} with --descriptors`,
  };
}

export const isUnknownName = (failure: Failure): boolean =>
  failure.kind === "parse" && ["unknown-field", "unknown-type", "enum"].includes(failure.error.problem.kind);

const expectedOf = (
  type: ResourceType,
  name: string,
  { before, running = before.config }: Simulation,
): JsonObject | undefined => running.get(type, name);

/** The proxies that should by now hold this resource as simulated. */
function settledProxies(
  type: ResourceType,
  name: string,
  simulation: Simulation,
  proxies: readonly Proxy[],
  world: World,
): Proxy[] {
  const { schema, bootstrap } = simulation;
  if (proxies.length === 0 || (proxiesMayLag(world) && world.controller.extensionServers.length === 0)) return [];
  const expected = expectedOf(type, name, simulation);
  // A dump shows only a listener's rejection, and only for a while.
  if (
    expected &&
    inspect(expected, schema.resource(type), { schema, bootstrap, budget: unlimited() }).some((fault) =>
      isError({ ...fault, place: "" }),
    )
  )
    return [];
  return proxies.filter(
    ({ terminating, dump }) => !terminating && dump.listed.has(type) && !isRejecting(dump, type, name),
  );
}

const isRejecting = ({ rejections }: Proxy["dump"], type: ResourceType, name: string): boolean =>
  rejections.some((rejection) => rejection.type === type && rejection.name === name);

export function doubtAbout(
  simulation: Simulation,
  base: Base,
  proxies: readonly Proxy[],
  world: World,
): Allowances["doubt"] {
  return ({ patch, outcome }) => {
    const { type, name } = patch;
    if (!type || outcome.kind === "limit" || outcome.kind === "shape" || outcome.kind === "reserved-secret")
      return undefined;
    if (versionGap(world) > 0 && isUnknownName(outcome)) return newerSchema(world);
    if (base.unlisted?.includes(type) && outcome.kind === "not-found") {
      return {
        code: "PW806",
        cause: `the config at hand lists no ${type} at all`,
        fix: "take the dump from /config_dump?include_eds",
      };
    }
    if (dependsOnStandIn(type, outcome, base))
      return {
        code: "PW806",
        cause: `patchwarden sees only a stand-in for this ${type}`,
        fix: "watch the policy's status once it is stored",
      };

    const expected = expectedOf(type, name, simulation);
    const differing = settledProxies(type, name, simulation, proxies, world)
      .map(({ dump }) => dump.config.get(type, name))
      .find((live) => live && driftOf(type, expected, live).length > 0);
    if (!differing) return undefined;
    if (!expected && world.controller.extensionServers.length > 0) {
      return {
        code: "PW116",
        cause: "the proxies have one, which an extension server adds after all patches have run",
        fix: "make the change in that server's own settings",
      };
    }
    if (applyPatch(patch, differing, world.schema, new Budget(limits.stepsPerOperation)).kind !== "applied")
      return undefined;
    return {
      code: "PW804",
      cause: "a live proxy's copy differs from the simulated one, and the operation applies to it",
      fix: "watch the policy's status once it is stored",
    };
  };
}

/** The twin has one endpoint for each Service and made-up secrets; a dump hides secret values and drops endpoint metadata. */
function dependsOnStandIn(type: ResourceType, failure: Failure, base: Base): boolean {
  if (type === "Secret")
    return failure.kind === "pointer" && failure.error.problem === "differs" && failure.error.reached[0] !== "name";
  if (type !== "ClusterLoadAssignment") return false;
  if (failure.kind === "pointer" && failure.error.reached.length === 0) return false;
  const gap =
    failure.kind === "parse" && failure.error.problem.kind === "value" && failure.error.problem.found === null;
  return (
    base.origin !== "dump" &&
    base.origin !== "file" &&
    (failure.kind === "pointer" || failure.kind === "no-match" || gap)
  );
}

/** What the live proxies say of the resources that the submitted policy edits: drift, and rejections. */
export function checkLive(
  simulation: Simulation,
  redactor: Redactor,
  proxies: readonly Proxy[],
  world: World,
): Finding[] {
  if (proxies.length === 0) return [];
  const findings = new Map<string, Finding>();
  for (const step of submittedSteps(simulation).filter(isApplied)) {
    const { type, name } = step.outcome;
    const location = locationOf(step, simulation);
    const rejecting = proxies.filter(({ dump }) => isRejecting(dump, type, name)).length;
    if (rejecting > 0) {
      const cause = `${rejecting} of ${proxies.length} proxies refused the last update to ${redactor.resource(type, name)} and run an older copy`;
      findings.set(`PW200 ${type} ${name}`, {
        code: "PW200",
        ...location,
        cause,
        fix: "see why with `patchwarden status`",
      });
    }
    const drift = driftAt(step, simulation, redactor, proxies, world);
    if (drift)
      findings.set(drift.code === "PW804" ? location.place : `PW809 ${type} ${name}`, { ...drift, ...location });
  }
  return [...findings.values()];
}

function driftAt(
  { patch, outcome }: Step,
  simulation: Simulation,
  redactor: Redactor,
  proxies: readonly Proxy[],
  world: World,
): Remark | undefined {
  if (outcome.kind !== "applied") return undefined;
  const { type, name, touches } = outcome;
  const expected = expectedOf(type, name, simulation);
  const drifts = settledProxies(type, name, simulation, proxies, world).flatMap(({ dump }) =>
    driftOf(type, expected, dump.config.get(type, name)),
  );
  const bearing = drifts.find((drift) =>
    touches.some(({ address }) => bearsOn(drift, address, patch.jsonPath === undefined)),
  );
  const address = bearing ?? drifts[0];
  if (!address) return undefined;
  const why = world.controller.extensionServers.length > 0 ? ", probably through an extension server" : "";
  const cause = `a live proxy has drifted from the simulated config in ${redactor.spot({ type, name, address })}${why}`;
  return bearing
    ? {
        code: "PW804",
        cause: `${cause}, so this operation may land elsewhere`,
        fix: "select by name with jsonPath, and confirm with `patchwarden status`",
      }
    : { code: "PW809", cause };
}
