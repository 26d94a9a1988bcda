import { locationOf, type Location } from "../findings/blame.js";
import { wholeConfig } from "../findings/premises.js";
import type { Change } from "../kube/object.js";
import { Budget, LimitExceeded } from "../lib/budget.js";
import { defineCodes } from "../lib/code.js";
import { policyKind } from "../patch/policy.js";
import { isApplied } from "../patch/replay.js";
import { submittedSteps, type Simulation } from "../patch/simulation.js";
import { keepsProtections, mayProtect, passesOn, protectionsBeyond } from "../traffic/compare/protections.js";
import { mayAlterProtections } from "../traffic/compare/quick.js";
import { shiftsBetween, type Shift } from "../traffic/compare/shifts.js";
import { sideOf } from "../traffic/compare/summary.js";
import { ownerOfProtection } from "../traffic/table/attached.js";
import { backendsOf } from "../traffic/table/backends.js";
import { ownerText } from "../traffic/table/owners.js";
import { protectionNames } from "../traffic/table/protections.js";
import { protectionSources } from "../traffic/table/sources.js";
import type { EffectiveRoute, Protection, ProtectionKind } from "../traffic/table/types.js";
import { routeTableName } from "../traffic/walk.js";
import type { Snapshot } from "../xds/snapshot.js";
import { AffectedRoutes, comparisonSteps } from "./affected-routes.js";
import type { Check, Report } from "./check.js";
import type { Context } from "./context.js";
import type { Simulated } from "./impact.js";
import { intentOf, type Intent } from "./intent.js";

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
    return `attach a ${source.kind} with ${source.field.join(".")} to the route that now takes them, with mergeType if the Gateway has one too`;
  const merge = kind === "client-certificate" ? "" : ", or set mergeType on a policy for a route";
  return `only the most specific ${source.kind} applies, so repeat ${source.field.join(".")} in this one${merge}`;
}

function lostProtections({ simulation, redactor }: Simulated, context: Context): Report[] {
  const { change, objects, audit } = context;
  const { changes, schema } = simulation;
  if (audit || !changes.some(mayAlterProtections)) return [];
  const before = sideOf(simulation.before.config, schema);
  if (!before.entries.some(mayProtect)) return [];
  const after = sideOf(simulation.after.config, schema);
  const found = new Map<ProtectionKind, { lost: Protection; shift: Shift; routes: AffectedRoutes }>();
  const reports: Report[] = [];
  let isMeant: Intent | undefined;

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
        if ((isMeant ??= intentOf(context, simulation))(lost, old, now) || !exposes(old, now, simulation)) continue;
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
