import { wholeConfig } from "../../findings/premises.js";
import type { Check, Report } from "../check.js";
import { faultyResources, refusalCodes, routeSlices } from "./faults.js";
import { reportsOn } from "./reports.js";

/** What Envoy would refuse, stall on or ignore. The rules are in src/envoy. */
export const refusalsCheck: Check = {
  codes: refusalCodes,
  restsOn: wholeConfig,
  simulated(impact, context) {
    const reports = (): Report[] =>
      faultyResources(impact.simulation).flatMap((resource) => reportsOn(resource, impact, context));
    const slices = context.pause && routeSlices(impact.simulation);
    if (!slices || slices.next().done) return reports();
    return (async () => {
      do await context.pause?.();
      while (!slices.next().done);
      await context.pause?.();
      const found = reports();
      await context.pause?.();
      return found;
    })();
  },
};
