import { drainsIn } from "../../checks/drains.js";
import type { Simulated } from "../../checks/impact.js";
import type { Change } from "../../kube/object.js";
import type { JsonObject } from "../../lib/json.js";
import { memoisedWith } from "../../lib/memo.js";
import type { Simulation } from "../../patch/simulation.js";
import { alteredRows, type Altered } from "../../traffic/compare/altered.js";
import { effectiveRoutes } from "../../traffic/table/routes.js";
import type { EffectiveRoute } from "../../traffic/table/types.js";
import type { ResourceType } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";
import type { Snapshot } from "../../xds/snapshot.js";
import type { Violation } from "../rule.js";
import { acknowledgementIn } from "../rules/drains.js";
import { comparisonOf, routesText } from "./each.js";
import { answerOf, perList, readsAny, type Compiled, type Values } from "./variables.js";
import { routeView } from "./views.js";
import { asStanding, violationOf } from "./violation.js";

/* Validations that are asked once, of a gateway as a whole. */

const routesIn = memoisedWith((config: Snapshot, schema: Schema) => effectiveRoutes(config, schema).map(routeView));

const configValues = (config: Snapshot, schema: Schema): Values => ({
  config: () => perList((type) => config.all(type)),
  routes: () => routesIn(config, schema),
});

/** The variables that follow from the simulation. */
export function outcomeValues(impact: Simulated, change: Change): Values {
  const { before, after, schema } = impact.simulation;
  return {
    ...configValues(after.config, schema),
    oldRoutes: () => routesIn(before.config, schema),
    drains: () => drainsIn(impact).map(({ listener, connections }) => ({ listener, connections })),
    acknowledged: () => acknowledgementIn(change) !== undefined,
  };
}

/** One thing that the change alters, as if it were the only one of its sort: before, and after. */
interface Part {
  readonly before: Values;
  readonly after: Values;
  readonly shift?: Altered;
}

/** Beyond these, a change is not told apart from what was wrong before it. */
const mostParts = 2_000;

function* partsOf(program: Compiled, simulation: Simulation): Generator<Part> {
  const only = (type: ResourceType, resource: JsonObject | undefined): Values => ({
    config: () => perList((each) => (each !== type ? simulation.after.config.all(each) : resource ? [resource] : [])),
  });
  const onlyRoute = (route: EffectiveRoute | undefined): Values => {
    const table = route && { ...route.scope.table, virtual_hosts: [{ ...route.scope.host, routes: [route.node] }] };
    return { ...only("RouteConfiguration", table), routes: () => (route ? [routeView(route)] : []) };
  };
  for (const shift of alteredRows(comparisonOf(simulation)))
    yield { before: onlyRoute(shift.before), after: onlyRoute(shift.after), shift };
  for (const { type, before, after } of readsAny(program, "config") ? simulation.changes : [])
    if (after && (type === "Listener" || type === "Cluster"))
      yield { before: only(type, before), after: only(type, after) };
}

/**
 * An expression that was false already must not get everybody's changes denied, nor hide a second fault behind the
 * first. So it is then asked of each altered part alone. Throws LimitExceeded.
 */
export function wholeViolations(program: Compiled, values: Values, impact?: Simulated): Violation[] {
  const answer = answerOf(program, values);
  if (answer === true) return [];
  const failsClosed = answer !== false && impact?.submitted !== undefined;
  if (!impact || failsClosed || !readsAny(program, "config", "routes")) return [violationOf(program, answer)];
  const { simulation } = impact;
  const holds = (others: Values): boolean => answerOf(program, { ...values, ...others }) === true;
  const faulty: Part[] = [];
  let tried = 0;
  for (const part of answer === false ? partsOf(program, simulation) : []) {
    if (faulty.length > 3 || tried++ === mostParts) break;
    if (!holds(part.after) && holds(part.before)) faulty.push(part);
  }
  const shifts = faulty.flatMap(({ shift }) => shift ?? []);
  const violation = violationOf(
    program,
    answer,
    shifts.length > 0 ? routesText(shifts.slice(0, 3), impact) : undefined,
  );
  const blamesRequest =
    readsAny(program, "object", "oldObject", "changes", "requester", "drains", "acknowledged", "now") &&
    !holds({ config: () => perList(() => []), routes: () => [] });
  const isNew = faulty.length > 0 || blamesRequest || holds(configValues(simulation.before.config, simulation.schema));
  return [isNew ? { ...violation, deniesDelete: faulty.length > 0 } : asStanding(violation)];
}
