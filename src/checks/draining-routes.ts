import { locationOf } from "../findings/blame.js";
import { wholeConfig } from "../findings/premises.js";
import { Budget, LimitExceeded } from "../lib/budget.js";
import { defineCodes } from "../lib/code.js";
import { gapsOf, isRefused, keepsProtections, passesOn, protectionsBeyond } from "../traffic/compare/protections.js";
import { shiftsBetween, type Shift } from "../traffic/compare/shifts.js";
import { entriesOfListener } from "../traffic/table/entries.js";
import { credentialKinds, protectionNames } from "../traffic/table/protections.js";
import { effectiveRoute, scopeOf } from "../traffic/table/routes.js";
import type { EffectiveRoute, Entry } from "../traffic/table/types.js";
import { routeTableName, routeTableOf } from "../traffic/walk.js";
import { AffectedRoutes, comparisonSteps } from "./affected-routes.js";
import type { Check, Report } from "./check.js";
import { drainsIn } from "./drains.js";
import type { Simulated } from "./impact.js";

const codes = defineCodes({
  PW503: {
    severity: "warning",
    category: "drain",
    title: "open connections are refused while they drain",
    detail:
      "A draining listener keeps its filters but gets the new routes. A route names a JWT requirement that the old filter lacks, so it answers 403 even to a valid token.",
    admissionOnly: true,
    shownOnlyIf: "admitted",
  },
  PW504: {
    severity: "warning",
    category: "drain",
    title: "open connections are unprotected while they drain",
    detail:
      "A route is protected before the change and after it, but by different filters. The new routes switch the old filter off, and a draining listener lacks the new one.",
    admissionOnly: true,
    shownOnlyIf: "admitted",
  },
});

const signsIn = (route: EffectiveRoute): boolean => credentialKinds.some((kind) => gapsOf(route, kind));

/** What requests meet on an open connection, if that is worse than both before and after. */
function harmOf(
  before: EffectiveRoute | undefined,
  meanwhile: EffectiveRoute,
  after: EffectiveRoute,
): string | undefined {
  if (!passesOn(after)) return undefined;
  if (isRefused(meanwhile)) return before && isRefused(before) ? undefined : "refused";
  const lacking = (before ? protectionsBeyond(before, meanwhile) : []).find(
    ({ kind }) => gapsOf(after, kind) ?? (credentialKinds.includes(kind) && signsIn(after) && !signsIn(meanwhile)),
  );
  return lacking && protectionNames[lacking.kind];
}

/** The routes whose filters the change alters, each also as the old entry would run the new route. */
function* meetings(entries: readonly Entry[], { simulation }: Simulated): Generator<[Shift, EffectiveRoute]> {
  const { schema } = simulation;
  const listener = simulation.after.config.get("Listener", entries[0]?.listener ?? "") ?? {};
  const before = { config: simulation.before.config, schema, entries };
  const after = { config: simulation.after.config, schema, entries: entriesOfListener(listener, schema) };
  // A route that stays as it is meets the same filters as before.
  const alike: typeof keepsProtections = (old, now) => keepsProtections(old, { ...now, entry: old.entry });
  for (const shift of shiftsBetween({ before, after, alike, budget: new Budget(comparisonSteps) })) {
    const [{ entry }, { table, host }] = [shift.site.before, shift.site.after];
    if (!entry?.manager || !shift.after || !host || table !== routeTableOf(entry.manager, after.config) || !table)
      continue;
    yield [shift, effectiveRoute(scopeOf(entry, table, host, schema), shift.after.node, schema)];
  }
}

function reportsOn(listener: string, entries: readonly Entry[], impact: Simulated): Report[] {
  const { simulation, redactor } = impact;
  const found = new Map<string, AffectedRoutes>();
  try {
    for (const [shift, meanwhile] of meetings(entries, impact)) {
      const harm = shift.after && harmOf(shift.before, meanwhile, shift.after);
      const routes = found.get(harm ?? "") ?? new AffectedRoutes(redactor);
      if (harm && routes.add(shift)) found.set(harm, routes);
    }
  } catch (error) {
    // PW411 says so.
    if (!(error instanceof LimitExceeded)) throw error;
  }
  const connections = `open connections to ${redactor.resource("Listener", listener)} keep the old filters but get the new routes`;
  return [...found].map(([harm, routes]) => ({
    identity: `${listener} ${harm}`,
    ...locationOf(undefined, simulation),
    ...(harm === "refused"
      ? {
          code: codes.PW503,
          cause: `${connections}, which name a JWT requirement that those lack: until it closes, each gets 403, even with a valid token, on ${routes.text()}`,
          fix: "apply it when few connections are open, or restart the proxies with it",
        }
      : {
          code: codes.PW504,
          cause: `${connections}: until it closes, each passes without ${routes.areVisible ? harm : "a protection"} on ${routes.text()}`,
          fix: "edit the existing policy in place, or restart the proxies with the change",
        }),
  }));
}

function drainingRoutes(impact: Simulated): Report[] {
  const { changes, before, schema } = impact.simulation;
  const tables = changes.filter(({ type, after }) => type === "RouteConfiguration" && after).map(({ name }) => name);
  if (tables.length === 0) return [];
  return drainsIn(impact).flatMap(({ listener, chains }) => {
    const entries = entriesOfListener(before.config.get("Listener", listener) ?? {}, schema).filter(
      ({ chain, manager }) =>
        chains.includes(chain?.node.name ?? "") && manager && tables.includes(routeTableName(manager) ?? ""),
    );
    return entries.length > 0 ? reportsOn(listener, entries, impact) : [];
  });
}

export const drainingRoutesCheck: Check = { codes, restsOn: wholeConfig, simulated: drainingRoutes };
