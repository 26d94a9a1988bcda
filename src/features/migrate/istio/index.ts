import { InputError } from "../../../adapters/files/text.js";
import { gatewayId, targetOfGateway, type GatewayId } from "../../../kube/gateway-id.js";
import { servedAs } from "../../../kube/gateways.js";
import { groupOf } from "../../../kube/kinds.js";
import { nameOf, type Change, type KubeObject } from "../../../kube/object.js";
import { deadline } from "../../../lib/deadline.js";
import { listAt, numberAt, objectAt, objectsAt, stringAt } from "../../../lib/json.js";
import { listed } from "../../../lib/text.js";
import { policyKind, policyOf } from "../../../patch/policy.js";
import { replay } from "../../../patch/replay.js";
import { worldsAfter } from "../../../review/commit/worlds.js";
import type { World } from "../../../review/ports.js";
import { configAfter } from "../../../review/result.js";
import { withEntries } from "../../../rewrite/entries.js";
import { expansionOn } from "../../../rewrite/expand.js";
import { ExpansionError } from "../../../rewrite/problem.js";
import type { Snapshot } from "../../../xds/snapshot.js";
import { translate, type Translation } from "./translate.js";

export const isEnvoyFilter = ({ apiVersion, kind }: KubeObject): boolean =>
  kind === "EnvoyFilter" && groupOf(apiVersion) === "networking.istio.io";

export interface Imported extends Translation {
  readonly filter: KubeObject;
  readonly gateway: GatewayId;
  /** The filter names no Gateway, and this is the only one. */
  readonly isGuessed: boolean;
  /** The merges were tried on the gateway's config. */
  readonly wasTried: boolean;
}

export interface ImportOptions {
  /** The gateway of every filter, whatever they name. */
  readonly gateway?: GatewayId;
  readonly known: readonly GatewayId[];
  /** Objects that are not stored yet. */
  readonly given: readonly Change[];
}

/** Istio puts these on the pods that it runs for a Gateway. */
const gatewayLabels = ["gateway.networking.k8s.io/gateway-name", "istio.io/gateway-name"];

function gatewaysNamedBy(filter: KubeObject, { objects, controller }: World): GatewayId[] {
  const labels = objectAt(filter, "spec", "workloadSelector", "labels");
  const names = [
    ...objectsAt(filter, "spec", "targetRefs").map((ref) => ref.kind === "Gateway" && stringAt(ref, "name")),
    ...gatewayLabels.map((label) => stringAt(labels, label)),
  ];
  return [...new Set(names)].flatMap((name) => {
    if (!name) return [];
    const [id, stored] = [
      gatewayId(filter.metadata.namespace, name),
      objects.get("Gateway", filter.metadata.namespace, name),
    ];
    const served = stored && servedAs(stored, objects, controller);
    if (served && served !== id)
      throw new InputError(
        `a patch of ${id} would reach every Gateway of the merged class. To accept that, give --gateway ${served}`,
      );
    return id;
  });
}

function onlyGateway(filter: KubeObject, known: readonly GatewayId[]): GatewayId {
  const [only, other] = known;
  if (only && !other) return only;
  const choices = other ? `, one of ${listed(known)}` : " NAMESPACE/NAME";
  throw new InputError(`EnvoyFilter ${nameOf(filter)} names no Gateway: give --gateway${choices}`);
}

const priorityOf = (filter: KubeObject): number => numberAt(filter, "spec", "priority") ?? 0;

function freeName(wanted: string, isTaken: (name: string) => boolean): string {
  let name = wanted;
  for (let count = 2; isTaken(name); count++) name = `${wanted}-${count}`;
  return name;
}

function withPolicy(config: Snapshot, policy: KubeObject, world: World): Snapshot {
  const entries = expansionOn(policy, [], config, world);
  if (entries instanceof ExpansionError) return config;
  return replay(config, [policyOf(withEntries(policy, entries))], world.schema).config;
}

/** A policy for each filter and each of its gateways, in the order in which both Istio and Envoy Gateway apply them. */
export async function importFilters(
  filters: readonly KubeObject[],
  { gateway: chosen, known, given }: ImportOptions,
  stored: World,
): Promise<Imported[]> {
  const world = worldsAfter(given, stored)();
  const addedClusters = new Set(
    filters.flatMap((filter) =>
      listAt(filter, "spec", "configPatches").flatMap((patch) =>
        stringAt(patch, "applyTo") === "CLUSTER" ? (stringAt(patch, "patch", "value", "name") ?? []) : [],
      ),
    ),
  );
  const configs = new Map<GatewayId, Snapshot | undefined>();
  const imported: Imported[] = [];
  const inOrder = filters.toSorted(
    (a, b) => priorityOf(a) - priorityOf(b) || (a.metadata.name < b.metadata.name ? -1 : 1),
  );
  for (const filter of inOrder) {
    const named = chosen ? [chosen] : gatewaysNamedBy(filter, world);
    for (const gateway of named.length > 0 ? named : [onlyGateway(filter, known)]) {
      if (!configs.has(gateway)) {
        const found = await configAfter(gateway, given, stored, deadline());
        configs.set(gateway, "config" in found ? found.config : undefined);
      }
      const config = configs.get(gateway);
      const namespace = targetOfGateway(gateway).namespace ?? filter.metadata.namespace ?? "default";
      // Applying the output must not overwrite a policy that somebody wrote by hand.
      const name = freeName(filter.metadata.name, (candidate) => {
        const existing = world.objects.get(policyKind, namespace, candidate);
        const isOutput = imported.some(({ policy }) => policy && nameOf(policy) === `${namespace}/${candidate}`);
        return isOutput || existing !== undefined;
      });
      const translation = translate(filter, { gateway, name, namespace, cluster: world, config, addedClusters });
      if (config && translation.policy) configs.set(gateway, withPolicy(config, translation.policy, world));
      imported.push({ ...translation, filter, gateway, isGuessed: named.length === 0, wasTried: config !== undefined });
    }
  }
  return imported;
}
