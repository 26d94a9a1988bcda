import { targetOfGateway, type GatewayId } from "../../kube/gateway-id.js";
import type { KubeObject } from "../../kube/object.js";
import type { ObjectStore } from "../../kube/store.js";
import { canonicalText, type Json } from "../../lib/json.js";
import { groupBy } from "../../lib/lists.js";
import type { Environment } from "../../patch/environment.js";
import type { Replay } from "../../patch/replay.js";
import { suppliedPrefix } from "../../patch/supplied.js";
import { digestOf, entriesOf, withEntries } from "../../rewrite/entries.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { guardrailsIn, type Guardrail } from "../guardrail.js";
import { selectsGateway } from "../select.js";
import { entriesFor, policyWith } from "./manifest.js";
import { concerns, fallsShort, partsOf, requirementsOf } from "./requirement.js";
import { standbysOf } from "./standby.js";

/** Those that have patchwarden store what they require of this gateway. */
export const suppliersOf = (gateway: GatewayId, objects: ObjectStore): Guardrail[] =>
  guardrailsIn(objects).filter(
    (each) =>
      each.spec.require?.supply &&
      each.spec.action !== "Audit" &&
      each.faults.length === 0 &&
      selectsGateway(each, gateway, objects),
  );

const distinct = (entries: readonly Json[]): Json[] => [
  ...new Map(entries.map((entry) => [canonicalText(entry), entry])).values(),
];

/** `stored` with the operations of `more` too. */
export const withEntriesOf = (stored: KubeObject, more: KubeObject): KubeObject =>
  withEntries(stored, distinct([...entriesOf(stored), ...entriesOf(more)]));

/**
 * The policies that fill the gaps of a final config. Each name that a listener has or may take gets its own, so that one
 * which waits leaves the status of the others alone. A gateway's clusters share one.
 */
export function suppliesFor(final: Replay, gateway: GatewayId, environment: Environment): KubeObject[] {
  const { objects, schema, controller } = environment;
  const requirements = suppliersOf(gateway, objects).flatMap(({ spec }) => requirementsOf(spec, schema));
  if (requirements.length === 0) return [];
  const standbys = standbysOf(final, gateway, environment);
  const found = requirements.flatMap((requirement) => {
    const { type } = requirement;
    const lacking = (name: string, config: Snapshot) =>
      partsOf(requirement, name, config.get(type, name), schema)
        .filter(fallsShort)
        .flatMap((part) => entriesFor(requirement, part))
        .map((entry) => ({ target: type === "Listener" ? name : "", entry }));
    const isWanted = (name: string): boolean => concerns(requirement, name, { gateway, bootstrap: undefined });
    return [
      ...final.base
        .names(type)
        .filter(isWanted)
        .flatMap((name) => lacking(name, final.config)),
      ...(type === "Listener" ? standbys.filter(({ current }) => isWanted(current)) : []).flatMap(({ name, config }) =>
        lacking(name, config),
      ),
    ];
  });
  const { namespace = controller.namespace } = targetOfGateway(gateway);
  return [...groupBy(found, ({ target }) => target)].map(([target, items]) => {
    const name = suppliedPrefix + digestOf([gateway, target]);
    return policyWith(distinct(items.map(({ entry }) => entry)), { namespace, name }, gateway, objects);
  });
}
