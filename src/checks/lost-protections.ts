import { locationOf, type Location } from "../findings/blame.js";
import { wholeConfig } from "../findings/premises.js";
import { subjectOf, type Change, type KubeObject } from "../kube/object.js";
import { Budget, LimitExceeded } from "../lib/budget.js";
import { defineCodes } from "../lib/code.js";
import { objectsAt, valueAt } from "../lib/json.js";
import { memoised } from "../lib/memo.js";
import { policyKind, policyOf } from "../patch/policy.js";
import { isApplied } from "../patch/replay.js";
import { submittedSteps, type Simulation } from "../patch/simulation.js";
import { keepsProtections, mayProtect, passesOn, protectionsBeyond } from "../traffic/compare/protections.js";
import { mayAlterProtections } from "../traffic/compare/quick.js";
import { shiftsBetween, type Shift } from "../traffic/compare/shifts.js";
import { sideOf } from "../traffic/compare/summary.js";
import { ownerOfProtection } from "../traffic/table/attached.js";
import { backendsOf } from "../traffic/table/backends.js";
import { ownerText } from "../traffic/table/owners.js";
import { credentialKinds, protectionNames } from "../traffic/table/protections.js";
import { protectionSources } from "../traffic/table/sources.js";
import type { EffectiveRoute, Protection, ProtectionKind } from "../traffic/table/types.js";
import { routeTableName } from "../traffic/walk.js";
import { elementsOf } from "../xds/address.js";
import type { Snapshot } from "../xds/snapshot.js";
import { AffectedRoutes, comparisonSteps } from "./affected-routes.js";
import type { Check, Report } from "./check.js";
import type { Context } from "./context.js";
import type { Simulated } from "./impact.js";

const codes = defineCodes({
  PW410: {
    severity: "warning",
    category: "conflict",
    title: "a route loses a protection as a side effect",
    detail:
      "Requests that met authentication, authorization, a rate limit or TLS reach their backend without it, and the change does not speak of that protection. A policy on a route, for one, replaces the Gateway's whole policy.",
    admissionOnly: true,
    shownOnlyIf: "admitted",
  },
  PW411: {
    severity: "warning",
    category: "conflict",
    title: "not every route's protections were compared",
    detail:
      "The change adds, removes or moves so many routes that overlap that the search for lost protections stopped.",
    admissionOnly: true,
    shownOnlyIf: "admitted",
  },
});

/** What a patch that means to remove a protection has in a pointer, a JSONPath or a value. */
const patchWords: Readonly<Record<ProtectionKind, RegExp>> = {
  tls: /transport_?socket/i,
  "client-certificate": /validation_?context|transport_?socket/i,
  jwt: /jwt/i,
  oidc: /oauth2/i,
  "basic-auth": /basic_?auth/i,
  "api-key": /api_?key/i,
  "ext-auth": /ext_?auth/i,
  rbac: /rbac/i,
  "local-rate-limit": /rate_?limit/i,
  "global-rate-limit": /rate_?limit/i,
};

/** Without the names of the resources, which may hold any word. */
const operationsText = memoised((policy: KubeObject): string =>
  JSON.stringify(objectsAt(policy, "spec", "jsonPatches").map(({ operation }) => operation)),
);

function speaksOf(object: KubeObject | undefined, { kind, filter }: Protection): boolean {
  const source = protectionSources[kind];
  if (object?.kind === policyKind) {
    const operations = operationsText(object);
    return patchWords[kind].test(operations) || (!!filter?.name && operations.includes(filter.name));
  }
  const kinds = kind === "tls" ? ["Gateway", "ListenerSet"] : [source.kind];
  return kinds.includes(object?.kind ?? "") && valueAt(object, "spec", ...source.field) !== undefined;
}

/** The named items, such as filters, inside which the old or the new form of a patch policy edits. */
function itemsEdited(change: Change, { before, after }: Simulation): Set<string> {
  const id = subjectOf(change).kind === policyKind ? policyOf(subjectOf(change)).id : undefined;
  const steps = [...before.runs, ...after.runs].flatMap(({ policy, steps }) => (policy.id === id ? steps : []));
  const touches = steps.filter(isApplied).flatMap(({ outcome }) => outcome.touches);
  return new Set(touches.flatMap(({ address }) => elementsOf(address.slice(0, -1)).map(({ name }) => name)));
}

/** Whoever edits the protection's own settings, or puts another way to sign in for it, means to. */
function isMeant(lost: Protection, after: EffectiveRoute, change: Change): boolean {
  const replaces = (other: Protection): boolean =>
    credentialKinds.includes(other.kind) && speaksOf(change.after, other);
  return (
    speaksOf(change.before, lost) ||
    speaksOf(change.after, lost) ||
    (credentialKinds.includes(lost.kind) && after.protections.some(replaces))
  );
}

const backendNames = ({ action }: EffectiveRoute, config: Snapshot): string[] =>
  action.kind === "forward" ? backendsOf(action.targets, config).map(({ name }) => name) : [];

/** Requests that another object sends to another backend have not got past what guarded the old one. */
function exposes(before: EffectiveRoute, after: EffectiveRoute, simulation: Simulation): boolean {
  if (before.owner && after.owner && ownerText(before.owner) === ownerText(after.owner)) return true;
  const guarded = backendNames(before, simulation.before.config);
  return (
    before.name === after.name || backendNames(after, simulation.after.config).some((name) => guarded.includes(name))
  );
}

function placeOf({ site }: Shift, simulation: Simulation): Location {
  const { entry } = site.after;
  const names = [entry?.listener, entry?.manager && routeTableName(entry.manager)];
  const edits = submittedSteps(simulation).filter((step) => isApplied(step) && names.includes(step.outcome.name));
  return locationOf(edits.length === 1 ? edits[0] : undefined, simulation);
}

function fixFor({ kind }: Protection, { after }: Change): string {
  const source = protectionSources[kind];
  if (after?.kind === policyKind)
    return "add to what is there instead of replacing it, and give a new route the per-filter config of the one that it precedes";
  if (after?.kind !== source.kind)
    return `attach a ${source.kind} with ${source.field.join(".")} to the route that now takes them`;
  const merge = kind === "client-certificate" ? "" : ", or set mergeType on a policy for a route";
  return `only the most specific ${source.kind} applies, so repeat ${source.field.join(".")} in this one${merge}`;
}

function lostProtections({ simulation, redactor }: Simulated, { change, objects, audit }: Context): Report[] {
  const { changes, schema } = simulation;
  if (audit || !changes.some(mayAlterProtections)) return [];
  const before = sideOf(simulation.before.config, schema);
  if (!before.entries.some(mayProtect)) return [];
  const after = sideOf(simulation.after.config, schema);
  const found = new Map<ProtectionKind, { lost: Protection; shift: Shift; routes: AffectedRoutes }>();
  const reports: Report[] = [];
  let edited: Set<string> | undefined;

  try {
    for (const shift of shiftsBetween({
      before,
      after,
      alike: keepsProtections,
      budget: new Budget(comparisonSteps),
    })) {
      const { before: old, after: now } = shift;
      if (!old || !now || !passesOn(old) || !passesOn(now)) continue;
      for (const lost of protectionsBeyond(old, now)) {
        edited ??= itemsEdited(change, simulation);
        if (edited.has(lost.filter?.name ?? "") || isMeant(lost, now, change) || !exposes(old, now, simulation))
          continue;
        const group = found.get(lost.kind) ?? { lost, shift, routes: new AffectedRoutes(redactor) };
        if (group.routes.add(shift)) found.set(lost.kind, group);
      }
    }
  } catch (error) {
    if (!(error instanceof LimitExceeded)) throw error;
    const cause = "too many routes overlap to tell of each whether it keeps its protections";
    reports.push({
      code: codes.PW411,
      ...locationOf(undefined, simulation),
      cause,
      fix: "make the change in smaller parts",
    });
  }
  for (const { lost, shift, routes } of found.values()) {
    const owner = shift.before && routes.areVisible ? ownerOfProtection(lost, shift.before, objects) : undefined;
    const whose = owner && redactor.mayRead(owner.namespace) ? ` of ${ownerText(owner)}` : "";
    reports.push({
      code: codes.PW410,
      identity: lost.kind,
      ...placeOf(shift, simulation),
      cause: `the change takes ${routes.areVisible ? protectionNames[lost.kind] + whose : "a protection"} off ${routes.text()}`,
      fix: routes.areVisible ? fixFor(lost, change) : undefined,
    });
  }
  return reports;
}

export const lostProtectionsCheck: Check = { codes, restsOn: wholeConfig, simulated: lostProtections };
