import { guardrailKind } from "../../guardrails/guardrail.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { policiesOn } from "../../patch/targets.js";
import type { BaseLookup, World } from "../../review/ports.js";
import { proxiesMayLag } from "../../review/recent-changes.js";
import { templateKind } from "../../rewrite/annotations.js";
import type { Proxies } from "../../xds/proxy.js";

/** All that the audit of a gateway reads but the clock. Each part is replaced when it changes, so identity is enough. */
export type Evidence = readonly unknown[];

/** Absent while something is in doubt or in motion, when time alone can change the result. */
export function evidenceOf(gateway: GatewayId, lookup: BaseLookup, live: Proxies, world: World): Evidence | undefined {
  if (lookup.kind !== "found" || lookup.base.caveat || world.staleness || proxiesMayLag(gateway, world))
    return undefined;
  return [
    lookup.base.config,
    lookup.base.origin,
    world.release,
    world.controller,
    world.changedAt?.(gateway),
    ...[guardrailKind, templateKind, "Namespace"].map((kind) => world.objects.list(kind)),
    ...policiesOn(gateway, world.objects).map(({ object }) => object),
    ...live.proxies.flatMap(({ name, terminating, dump }) => [name, terminating, dump]),
    ...live.problems,
  ];
}

const isEmptyList = (part: unknown): boolean => Array.isArray(part) && part.length === 0;

export const isSameEvidence = (a: Evidence, b: Evidence): boolean =>
  a.length === b.length && a.every((part, index) => part === b[index] || (isEmptyList(part) && isEmptyList(b[index])));
