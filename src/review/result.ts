import { redacted } from "../checks/redact.js";
import { subjectOf, type Change } from "../kube/object.js";
import { MemoryStore } from "../kube/store.js";
import { policyKind, policyOf } from "../patch/policy.js";
import { replay } from "../patch/replay.js";
import { policiesOn } from "../patch/targets.js";
import { staticNames } from "../xds/bootstrap.js";
import type { JsonObject } from "../xds/json.js";
import type { Schema } from "../xds/schema.js";
import type { Snapshot } from "../xds/snapshot.js";
import { worldsAfter } from "./commit.js";
import type { Base, BaseLookup, World } from "./ports.js";
import { patchedAhead, replayOn } from "./simulate.js";

export type Resulting =
  Exclude<BaseLookup, { kind: "found" }> | { readonly kind: "found"; readonly base: Base; readonly config: Snapshot };

/** What Envoy Gateway would serve to a gateway once `changes` are stored. */
export async function configAfter(
  gateway: string,
  changes: readonly Change[],
  stored: World,
  signal: AbortSignal,
): Promise<Resulting> {
  const world = worldsAfter(changes, stored)();
  const lookup = await world.bases.current(gateway, signal);
  if (lookup.kind !== "found") return lookup;
  const { base } = lookup;
  if (base.origin !== "dump") {
    const policies = world.controller.patchPoliciesEnabled ? policiesOn(gateway, world.objects) : [];
    return { ...lookup, config: (await replayOn(base, policies, world)).config };
  }

  // A dump already holds the stored policies, so only new ones that run after them can be applied to it.
  const policyChanges = changes.filter((change) => subjectOf(change).kind === policyKind);
  const held = policiesOn(gateway, stored.objects);
  for (const change of policyChanges) {
    const ahead = patchedAhead(base, policyOf(change.before ?? subjectOf(change)), held);
    const reason = `the config dump already holds the stored policy ${ahead?.id}; give the unpatched config with --base`;
    if (ahead) return { kind: "unknown", reason };
  }
  const added = new MemoryStore(policyChanges.flatMap(({ after }) => after ?? []));
  return { ...lookup, config: replay(base.config, policiesOn(gateway, added), stored.schema).config };
}

/** What Envoy's own dump would list: no secret values, and no cluster that the bootstrap's of that name displaces. */
export function asDumped(config: Snapshot, bootstrap: JsonObject | undefined, schema: Schema): Snapshot {
  let shown = config;
  for (const name of staticNames(bootstrap, "Cluster")) shown = shown.remove("Cluster", name);
  for (const name of config.names("Secret"))
    shown = shown.remove("Secret", name).add("Secret", redacted(config.get("Secret", name) ?? {}, "Secret", schema));
  return shown;
}
