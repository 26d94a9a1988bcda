import { locationOf } from "../findings/blame.js";
import { defineCodes } from "../lib/code.js";
import { listAt, stringAt } from "../lib/json.js";
import type { Applied } from "../patch/operation.js";
import { isApplied, type Step } from "../patch/replay.js";
import { submittedSteps } from "../patch/simulation.js";
import { pathOf } from "../xds/address.js";
import type { Check, Report } from "./check.js";
import type { Simulated } from "./impact.js";

const codes = defineCodes({
  PW408: {
    severity: "warning",
    category: "conflict",
    title: "position depends on another object",
    detail:
      "A filter is inserted at a position counted from the start, past filters that are there only while a route or a policy asks for them. Deleting that object moves the filter, perhaps behind the router, and such a delete is denied.",
    shownOnlyIf: "admitted",
  },
});

/** Of the filters that Envoy Gateway puts in these lists, only the last is always there. */
const filterLists = ["http_filters", "filters"];

function countedFilters(step: Step<Applied>, { simulation, redactor }: Simulated): Report[] {
  const { type, name, touches, before } = step.outcome;
  if (type !== "Listener" || !/\/\+?0*[1-9]\d*$/.test(step.patch.path ?? "")) return [];
  for (const { effect, address } of touches) {
    const [list, item] = address.slice(-2);
    if (effect !== "insert" || typeof list !== "string" || !filterLists.includes(list) || typeof item !== "object")
      continue;
    const path = pathOf(address.slice(0, -1));
    const native = listAt(simulation.after.base.get(type, name), ...path).slice(0, -1);
    const ahead = listAt(before, ...path).slice(0, item.index);
    const index = ahead.findIndex((filter) => native.some((own) => stringAt(own, "name") === stringAt(filter, "name")));
    if (index < 0) continue;
    const optional = { index, name: stringAt(ahead[index], "name") };
    const filter = redactor.element({ type, name, address: [...address.slice(0, -1), optional] });
    return [
      {
        code: codes.PW408,
        ...locationOf(step, simulation, "operation", "path"),
        cause: `position ${item.index} counts ${filter ?? "a filter"}, which goes when the object that asks for it is deleted; the new filter then moves, and may land behind the last one, which Envoy refuses`,
        fix: "end the path with /0 to run first, or with /-2 to run just before the last filter",
      },
    ];
  }
  return [];
}

export const positionsCheck: Check = {
  codes,
  restsOn: ["filter-chains", "http-filters"],
  simulated: (impact) =>
    submittedSteps(impact.simulation)
      .filter(isApplied)
      .flatMap((step) => countedFilters(step, impact)),
};
