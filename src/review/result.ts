import { redacted } from "../findings/redact.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { subjectOf, type Change } from "../kube/object.js";
import type { JsonObject } from "../lib/json.js";
import { policyKind, policyOf } from "../patch/policy.js";
import type { Replay } from "../patch/replay.js";
import { appliedPoliciesOn, policiesOn } from "../patch/targets.js";
import { staticNames } from "../xds/bootstrap.js";
import type { Schema } from "../xds/schema.js";
import type { Snapshot } from "../xds/snapshot.js";
import { worldsAfter } from "./commit/worlds.js";
import type { Base, BaseLookup, World } from "./ports.js";
import { patchedAhead, replayOn } from "./replay.js";
import { afterWrites } from "./writes.js";

export type ConfigLookup =
  | Exclude<BaseLookup, { kind: "found" }>
  | { readonly kind: "found"; readonly base: Base; readonly config: Snapshot; readonly replay: Replay };

/** What Envoy Gateway would serve to a gateway once `changes` are stored. */
export async function configAfter(
  gateway: GatewayId,
  changes: readonly Change[],
  stored: World,
  signal: AbortSignal,
): Promise<ConfigLookup> {
  const world = worldsAfter(changes, stored)();
  const lookup = await world.bases.current(gateway, signal);
  if (lookup.kind !== "found") return lookup;
  const held = policiesOn(gateway, stored.objects);
  for (const change of changes.filter((other) => subjectOf(other).kind === policyKind)) {
    const ahead = patchedAhead(lookup.base, policyOf(change.before ?? subjectOf(change)), held);
    const reason = `the config dump already holds the stored policy ${ahead?.id}; give the unpatched config with --base`;
    if (ahead) return { kind: "unknown", reason };
  }
  const policies = appliedPoliciesOn(gateway, world);
  const written = await replayOn(lookup.base, policies, world);
  const earlier = changes.length > 0 && policies.length > 0 ? await stored.bases.current(gateway, signal) : lookup;
  const { config } = (earlier.kind === "found" ? earlier : lookup).base;
  const replay = lookup.base.origin === "dump" ? written : await afterWrites(gateway, config, written, changes, world);
  return { ...lookup, config: replay.config, replay };
}

/** What Envoy's own dump would list: no secret values, and no cluster that the bootstrap's of that name displaces. */
export function asDumped(config: Snapshot, bootstrap: JsonObject | undefined, schema: Schema): Snapshot {
  let shown = config;
  for (const name of staticNames(bootstrap, "Cluster")) shown = shown.remove("Cluster", name);
  for (const name of config.names("Secret"))
    shown = shown.remove("Secret", name).add("Secret", redacted(config.get("Secret", name) ?? {}, "Secret", schema));
  return shown;
}
