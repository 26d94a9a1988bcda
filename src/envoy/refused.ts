import { unlimited } from "../lib/budget.js";
import { listed, quoted } from "../lib/text.js";
import { resourceName, resourceTypes } from "../xds/resource.js";
import type { Snapshot } from "../xds/snapshot.js";
import { faultsAcross, type ResourceFault } from "./across.js";
import { isRefusal } from "./catalogue.js";
import { inspect } from "./inspect.js";

type Proxy = Omit<Parameters<typeof inspect>[2], "budget">;

/** All that Envoy would refuse in a whole config, as an update to `running` or else at its start. */
export function refusalsIn(config: Snapshot, { schema, build, bootstrap }: Proxy, running?: Snapshot): ResourceFault[] {
  const context = { schema, build, bootstrap, budget: unlimited() };
  const changes = resourceTypes.flatMap((type) =>
    config.all(type).map((after) => {
      const name = resourceName(type, after);
      return { type, name, before: running?.get(type, name), after };
    }),
  );
  const faults: ResourceFault[] = changes.flatMap(({ type, name, after }) =>
    inspect(after, schema.resource(type), context).map((fault) => ({ ...fault, type, name })),
  );
  return [...faults, ...faultsAcross(changes, config, context)].filter(isRefusal);
}

/** Why no proxy would serve a config, if that is so. Secrets are left out, as they are stand-ins, and so are causes, which quote values. */
export function whyUnserved(config: Snapshot, proxy: Proxy): string | undefined {
  const refused = refusalsIn(config, proxy)
    .filter(({ type }) => type !== "Secret")
    .map(({ type, name, code }) => `${type} ${quoted(name)} (${code})`);
  return refused.length > 0
    ? `Envoy would refuse ${listed([...new Set(refused)], 3)} and keep what it had, which check --all explains`
    : undefined;
}
