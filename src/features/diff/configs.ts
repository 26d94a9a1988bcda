import { InputError } from "../../adapters/files/text.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { servedGateways } from "../../kube/gateways.js";
import { listenerRelatedKinds, translatedKinds } from "../../kube/kinds.js";
import { subjectOf, type Change } from "../../kube/object.js";
import { gatewaysReached } from "../../kube/reach.js";
import { withChanges } from "../../kube/store.js";
import { deadline } from "../../lib/deadline.js";
import { policyKind, policyOf } from "../../patch/policy.js";
import type { World } from "../../review/ports.js";
import { configAfter, type ConfigLookup } from "../../review/result.js";
import { Snapshot } from "../../xds/snapshot.js";

/** The gateways whose config the changes may alter. A Service or the like may have a part in any. */
export function gatewaysAltered(changes: readonly Change[], world: World): GatewayId[] {
  const changed = { ...world, objects: withChanges(world.objects, changes) };
  const names = changes.flatMap((change) => {
    const { kind } = subjectOf(change);
    if (kind === policyKind)
      return [change.before, change.after].flatMap((policy) => (policy ? policyOf(policy).gateway : []));
    if (listenerRelatedKinds.includes(kind))
      return [world, changed].flatMap((one) => gatewaysReached(change, one.objects, one.controller));
    const isTranslated = kind === "Secret" || translatedKinds.some((known) => known.kind === kind);
    return isTranslated ? [...servedGateways(changed.objects, world.controller).keys()] : [];
  });
  return [...new Set(names)].sort();
}

/** A gateway's config after `changes`, which is empty if it is not served. Throws InputError unless it is certain. */
export async function certainConfig(
  gateway: GatewayId,
  changes: readonly Change[],
  world: World,
  signal = deadline(),
): Promise<Snapshot> {
  return configIn(await configAfter(gateway, changes, world, signal), gateway);
}

function configIn(found: ConfigLookup, gateway: GatewayId): Snapshot {
  if (found.kind === "absent") return Snapshot.of({});
  if ("reason" in found) throw new InputError(`the config of ${gateway} is not known: ${found.reason}`);
  if (found.base.caveat) throw new InputError(`all that is known of ${gateway} is ${found.base.caveat}`);
  return found.config;
}

export interface Compared {
  readonly gateway: GatewayId;
  readonly before: Snapshot;
  readonly after: Snapshot;
  /** How `after` came about, where the gateway is served. */
  readonly found?: Extract<ConfigLookup, { kind: "found" }>;
  /** Why Envoy Gateway publishes nothing after the commit. The proxies then keep what they have. */
  readonly stopped?: string;
}

/** One gateway, or all that a commit may alter, without and with it. Without `signal`, each translation has its own deadline. */
export async function commitConfigs(
  changes: readonly Change[],
  only: GatewayId | undefined,
  world: World,
  signal?: AbortSignal,
): Promise<Compared[]> {
  const compared: Compared[] = [];
  for (const gateway of only ? [only] : gatewaysAltered(changes, world)) {
    const old = await configAfter(gateway, [], world, signal ?? deadline());
    const before = old.kind === "stopped" ? Snapshot.of({}) : configIn(old, gateway);
    const next = await configAfter(gateway, changes, world, signal ?? deadline());
    if (next.kind === "stopped") {
      compared.push({ gateway, before, after: before, stopped: next.reason });
      continue;
    }
    const after = configIn(next, gateway);
    if (only && [before, after].every((config) => config.names("Listener").length === 0))
      throw new InputError(`there is no config for ${gateway}: no such gateway is served`);
    compared.push({ gateway, before, after, found: next.kind === "found" ? next : undefined });
  }
  return compared;
}
