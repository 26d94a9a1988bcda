import type { LiveListeners } from "../../envoy/drains.js";
import { premisesAt } from "../../findings/premises.js";
import { Redactor } from "../../findings/redactor.js";
import type { Change } from "../../kube/object.js";
import { withChanges, type ObjectStore } from "../../kube/store.js";
import { clip, listed, shown } from "../../lib/text.js";
import type { Environment } from "../../patch/environment.js";
import type { Replay } from "../../patch/replay.js";
import type { Simulation } from "../../patch/simulation.js";
import type { Violation } from "../rule.js";
import { requireCodes } from "./codes.js";
import { manifestFor } from "./manifest.js";
import { concerns, fallsShort, partsOf, type Part, type Requirement } from "./requirement.js";
import { standbysOf } from "./standby.js";

/** A longer manifest would be cut off in a denial. The next attempt is told of the parts that were left out. */
const longestManifest = 3200;
const mostParts = 64;

function fitting(parts: readonly Part[], write: (parts: readonly Part[]) => string): string {
  const text = write(parts);
  return text.length > longestManifest && parts.length > 1
    ? fitting(parts.slice(0, Math.floor(parts.length * 0.75)), write)
    : text;
}

function settingIn(parts: readonly Part[]): string {
  const { path = [], value } = parts[0]?.gaps[0] ?? {};
  return `${clip(path.filter((key) => key !== "-").join("."))}: ${shown(value)}`;
}

export function settingViolations(
  requirement: Requirement,
  simulation: Simulation,
  proxies: readonly LiveListeners[],
  environment: Environment & { readonly change?: Change },
): Violation[] {
  const { objects, controller, release, schema, change } = environment;
  const { before, after, gateway, namespace = controller.namespace } = simulation;
  const { type } = requirement;
  const redactor = new Redactor(simulation);
  const [lost, standing]: [Part[], Part[]] = [[], []];
  for (const name of after.config.names(type).filter((each) => concerns(requirement, each, simulation))) {
    const short = partsOf(requirement, name, after.config.get(type, name), schema).filter(fallsShort);
    const earlier = short.length > 0 ? partsOf(requirement, name, before.config.get(type, name), schema) : [];
    for (const part of short) {
      const known = earlier.find(({ chain }) => chain === part.chain)?.gaps.map(({ path }) => path.join()) ?? [];
      (part.gaps.every(({ path }) => known.includes(path.join())) ? standing : lost).push(part);
    }
  }
  const draining = proxies
    .flatMap(({ dump }) => (type === "Listener" ? [...dump.listeners] : []))
    .filter(([name]) => concerns(requirement, name, simulation))
    .flatMap(([name, states]) => partsOf(requirement, name, states.draining, schema).filter(fallsShort));

  const exposedIn = (replayed: Replay, stored: ObjectStore): Part[] =>
    standbysOf(replayed, gateway, { objects: stored, controller, release, schema })
      .filter(({ current }) => concerns(requirement, current, simulation))
      .flatMap(({ name, config }) => partsOf(requirement, name, config.get(type, name), schema).filter(fallsShort));
  const isMet = type === "Listener" && lost.length + standing.length === 0;
  const exposed = isMet ? exposedIn(after, change ? withChanges(objects, [change]) : objects) : [];
  const wasExposed = new Set(exposed.length > 0 && change ? exposedIn(before, objects).map(({ name }) => name) : []);
  const fragile = change ? exposed.filter(({ name }) => !wasExposed.has(name)) : [];

  const named = (parts: readonly Part[]): string =>
    listed([...new Set(parts.map(({ name }) => redactor.resource(type, name)))], 3);
  const remedy = (parts: readonly Part[], when: string): string => {
    const visible = parts.filter(({ name }) => redactor.mayNameResource(type, name)).slice(0, mostParts);
    return visible.length > 0
      ? `apply this${when}: ${fitting(visible, (some) => JSON.stringify(manifestFor(requirement, some, gateway, namespace, objects)))}`
      : `ask the cluster's operator to add the setting${when}`;
  };
  const about = { rules: ["require", requirement.name], restsOn: premisesAt(type, ["filter_chains"]) };
  const violations: Violation[] = [];
  if (lost.length > 0)
    violations.push({
      ...about,
      code: requireCodes.PW630,
      cause: `${named(lost)} would be without ${settingIn(lost)}`,
      fix: simulation.submitted
        ? "keep the operation that sets it for as long as its target exists, and do not override it"
        : remedy(lost, " first"),
    });
  if (standing.length > 0)
    violations.push({
      ...about,
      code: requireCodes.PW632,
      cause: `${named(standing)} is already without ${settingIn(standing)}`,
      fix: remedy(standing, ""),
      excuse: "already-stored",
    });
  if (fragile.length > 0)
    violations.push({
      ...about,
      code: requireCodes.PW635,
      cause: `while the certificates of the listeners before it are missing, the port is served as ${named(fragile)}, which would be without ${settingIn(fragile)}`,
      fix: remedy(fragile, ""),
    });
  if (draining.length > 0)
    violations.push({
      ...about,
      code: requireCodes.PW633,
      cause: `a draining copy of ${named(draining)} is without ${settingIn(draining)}, and no patch can reach it`,
      fix: "wait for its connections to close, or restart the proxy",
      excuse: "already-stored",
    });
  return violations;
}
