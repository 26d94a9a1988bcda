import { predictedRefusals, provenRejections, type Named } from "../envoy/rejections.js";
import type { Finding } from "../findings/finding.js";
import { Redactor } from "../findings/redactor.js";
import { isAmong } from "../kube/requester.js";
import { listed } from "../lib/text.js";
import type { Simulation } from "../patch/simulation.js";
import type { Proxy } from "../xds/proxy.js";
import type { Snapshot } from "../xds/snapshot.js";
import type { Judgement } from "./judgement.js";
import type { World } from "./ports.js";
import type { ReviewRequest } from "./verdict.js";

/** Where our rules cannot tell why the proxy refuses a resource, any change to it may be the cure. */
function mends(simulation: Simulation, proxy: Proxy, resource: Named): boolean {
  const { before, after, changes, schema } = simulation;
  const faultsIn = (config: Snapshot): number => predictedRefusals(proxy, resource, config, schema).length;
  const known = faultsIn(before.config);
  if (known > 0) return faultsIn(after.config) < known;
  return changes.some(({ type, name }) => type === resource.type && name === resource.name);
}

function frozenGateway({ gateway, simulation, proxies }: Judgement): Finding[] {
  if (!simulation || simulation.changes.length === 0) return [];
  const rejected = proxies
    .filter((proxy) => !proxy.terminating)
    .flatMap((proxy) =>
      provenRejections(proxy, simulation.before, simulation.schema).map((resource) => ({ proxy, resource })),
    );
  if (rejected.length === 0 || rejected.some(({ proxy, resource }) => mends(simulation, proxy, resource))) return [];
  const redactor = new Redactor(simulation);
  const names = new Set(rejected.map(({ resource }) => redactor.resource(resource.type, resource.name)));
  return [
    {
      code: "PW910",
      gateway,
      place: "spec",
      cause: `${gateway} is frozen because its proxies reject ${listed([...names])}, and this change does not mend that`,
      fix: "mend or delete what they reject first; the gateway's operator can find it with `patchwarden status`, and undo it with `patchwarden rollback`",
    },
  ];
}

/** While a gateway's proxies reject its config, refuses each change to that config but deletes and cures. */
export function frozen(
  request: ReviewRequest,
  judgements: readonly Judgement[],
  { options }: Pick<World, "options">,
): Finding[] {
  if (!request.change.after) return [];
  const findings = judgements.flatMap(frozenGateway);
  // Flux dry-runs a whole commit first, so a denial there would also hold back the cure in the same commit.
  const rehearsal = request.dryRun && isAmong(request.requester, options.anyOrderRequesters ?? []);
  return rehearsal ? findings.map((finding) => ({ ...finding, severity: "warning" })) : findings;
}
