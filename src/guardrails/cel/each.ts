import { AffectedRoutes, comparisonSteps } from "../../checks/affected-routes.js";
import type { Context } from "../../checks/context.js";
import type { Simulated } from "../../checks/impact.js";
import { routeKinds } from "../../kube/kinds.js";
import { subjectOf } from "../../kube/object.js";
import { Budget } from "../../lib/budget.js";
import { equal, type JsonObject } from "../../lib/json.js";
import { groupBy } from "../../lib/lists.js";
import { listed } from "../../lib/text.js";
import type { Simulation } from "../../patch/simulation.js";
import { alteredBelow, alteredRequests, alteredRows, sameScope, type Altered } from "../../traffic/compare/altered.js";
import { connectionTo, hostnameFor } from "../../traffic/compare/examples.js";
import type { Comparison } from "../../traffic/compare/shifts.js";
import { sideOf } from "../../traffic/compare/summary.js";
import { urlOf } from "../../traffic/request/request.js";
import { entriesOf } from "../../traffic/table/entries.js";
import { entryText } from "../../traffic/table/text.js";
import type { Entry } from "../../traffic/table/types.js";
import type { Violation } from "../rule.js";
import { answerOf, readsAny, type Compiled, type Values } from "./variables.js";
import { chainView, routeView } from "./views.js";
import { asStanding, violationOf } from "./violation.js";

/* Validations that are asked of each route or chain that a change alters. What it leaves alone is never held against it. */

export const comparisonOf = ({ before, after, schema }: Simulation): Comparison => ({
  before: sideOf(before.config, schema),
  after: sideOf(after.config, schema),
  alike: sameScope,
  budget: new Budget(comparisonSteps),
});

/** A fault that was there stays the same fault only while the fields that the expression names keep their values. */
const looksAlike = ({ validation }: Compiled, before: JsonObject, after: JsonObject): boolean =>
  Object.keys(after).every(
    (field) => equal(before[field], after[field]) || !validation.expression.includes(`.${field}`),
  );

/** Names the first few, with a request that gets there. */
export function routesText(shifts: readonly Altered[], { redactor }: Simulated): string {
  const routes = new AffectedRoutes(redactor);
  // The route that took the requests before may be another namespace's, and is not spoken of.
  for (const shift of shifts) routes.add({ ...shift, before: undefined, example: () => shift.example() ?? undefined });
  return routes.text();
}

function alteredFor(program: Compiled, simulation: Simulation): Iterable<Altered> {
  const { paths } = program.validation;
  if (paths) return alteredBelow(paths, comparisonOf(simulation));
  return (readsAny(program, "oldRoute") ? alteredRequests : alteredRows)(comparisonOf(simulation));
}

/** Throws LimitExceeded. */
export function routeViolations(
  program: Compiled,
  values: Values,
  impact: Simulated,
  { change }: Context,
): Violation[] {
  const subject = subjectOf(change);
  const ask = (route: JsonObject, oldRoute?: JsonObject): boolean | string =>
    answerOf(program, { ...values, route: () => route, oldRoute: () => oldRoute });
  const failed = new Map<object, { shift: Altered; answer: false | string; isStanding: boolean }>();
  for (const shift of alteredFor(program, impact.simulation)) {
    if (failed.get(shift.after)?.isStanding === false) continue;
    const [old, now] = [shift.before && routeView(shift.before), routeView(shift.after)];
    const answer = ask(now, old);
    if (answer === true) continue;
    const isSameRoute = old !== undefined && ["kind", "namespace", "name"].every((field) => old[field] === now[field]);
    const isStanding = isSameRoute && looksAlike(program, old, now) && ask(old, old) !== true;
    const isOwn = now.namespace === subject.metadata.namespace;
    if (!isStanding || (isOwn && !equal(old, now))) failed.set(shift.after, { shift, answer, isStanding });
  }
  const groups = groupBy(failed.values(), ({ answer, isStanding }) => `${isStanding} ${answer}`);
  return [...groups.values()].flatMap((group) => {
    const [first, shifts] = [group[0], group.map(({ shift }) => shift)];
    if (!first) return [];
    const violation = violationOf(program, first.answer, routesText(shifts, impact));
    // Whoever withdraws a route cannot help where another namespace's then takes its requests.
    const deniesDelete =
      ![...routeKinds, "ListenerSet"].includes(subject.kind) ||
      shifts.some(({ after }) => after.owner?.namespace === subject.metadata.namespace);
    return first.isStanding ? asStanding(violation) : { ...violation, deniesDelete };
  });
}

const keyOfChain = ({ transport, port, serverNames }: Entry): string => `${transport} ${port} ${serverNames.join()}`;

export function chainViolations(program: Compiled, values: Values, { simulation, redactor }: Simulated): Violation[] {
  const { before, after, schema } = simulation;
  const ask = (entry: Entry): boolean | string => answerOf(program, { ...values, chain: () => chainView(entry) });
  const earlier = new Map(entriesOf(before.config, schema).map((entry) => [keyOfChain(entry), entry]));
  const failed = entriesOf(after.config, schema).flatMap((entry) => {
    const old = earlier.get(keyOfChain(entry));
    const answer = old === entry || ask(entry);
    const isStanding =
      answer !== true && old && looksAlike(program, chainView(old), chainView(entry)) && ask(old) !== true;
    return answer === true || isStanding ? [] : { entry, answer };
  });
  return [...groupBy(failed, ({ answer }) => answer)].map(([answer, group]) => {
    const visible = group.filter(({ entry }) => redactor.mayNameFilter(entry.chain?.node.name ?? entry.listener));
    const names = visible.map(({ entry }) => {
      const request = connectionTo(entry, hostnameFor(entry.serverNames[0] ?? "*"));
      return `${entryText(entry)}, as for ${urlOf(request)}`;
    });
    const where = names.length > 0 ? listed(names, 3) : "a listener of another namespace";
    return { ...violationOf(program, answer, where), deniesDelete: true };
  });
}
