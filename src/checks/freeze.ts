import { predictedRefusals, provenRejections, type Named } from "../envoy/rejections.js";
import { defineCodes } from "../lib/code.js";
import { listed } from "../lib/text.js";
import type { Simulation } from "../patch/simulation.js";
import type { Release } from "../release/release.js";
import type { Proxy } from "../xds/proxy.js";
import type { Snapshot } from "../xds/snapshot.js";
import type { Check, Report } from "./check.js";
import type { Context } from "./context.js";
import type { Simulated } from "./impact.js";

const codes = defineCodes({
  PW910: {
    severity: "error",
    category: "envoy",
    title: "the gateway is frozen",
    detail:
      "With `--freeze-rejected`, while a gateway's proxies reject its config, only deletes and changes that fix the config are admitted.",
  },
});

/** Where our rules cannot tell why the proxy refuses a resource, any change to it may be the cure. */
function fixes(simulation: Simulation, proxy: Proxy, resource: Named, release: Release): boolean {
  const { before, after, changes } = simulation;
  const faultsIn = (config: Snapshot): number => predictedRefusals(proxy, resource, config, release).length;
  const known = faultsIn(before.config);
  if (known > 0) return faultsIn(after.config) < known;
  return changes.some(({ type, name }) => type === resource.type && name === resource.name);
}

/** While a gateway's proxies reject its config, refuses each change to that config but deletes and fixes. */
function frozenGateway(
  { gateway, simulation, redactor, live }: Simulated,
  { change, options, audit, release }: Context,
): Report[] {
  if (!options.freezeRejected || audit || !change.after || simulation.changes.length === 0) return [];
  const rejected = live.proxies
    .filter((proxy) => !proxy.terminating)
    .flatMap((proxy) => provenRejections(proxy, simulation.before, release).map((resource) => ({ proxy, resource })));
  if (rejected.length === 0 || rejected.some(({ proxy, resource }) => fixes(simulation, proxy, resource, release)))
    return [];
  const names = new Set(rejected.map(({ resource }) => redactor.resource(resource.type, resource.name)));
  return [
    {
      code: codes.PW910,
      commitMayFix: true,
      place: "spec",
      cause: `${gateway} is frozen because its proxies reject ${listed([...names])}, and this change does not fix that`,
      fix: "fix or delete what they reject first; the gateway's operator can find it with `patchwarden status`, and undo it with `patchwarden rollback`",
    },
  ];
}

/** The proxies themselves show a rejection, so no doubt about the simulated config lowers it. */
export const freezeCheck: Check = { codes, restsOn: ["proxies"], simulated: frozenGateway };
