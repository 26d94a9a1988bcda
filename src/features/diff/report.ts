import { sideOf, summarise } from "../../traffic/compare/summary.js";
import type { ResourceType } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";
import type { Compared } from "./configs.js";
import { effectsText, shortened, type GatewayEffects } from "./effects.js";
import { diffText } from "./text.js";

export interface GatewayDiff extends GatewayEffects {
  readonly resources: readonly {
    readonly type: ResourceType;
    readonly name: string;
    readonly change: "added" | "removed" | "changed";
  }[];
}

export interface DiffReport {
  /** Those whose config differs. */
  readonly gateways: readonly GatewayDiff[];
  /** The effects on requests, and then each resource's difference. Empty if there is none. */
  readonly diff: string;
}

export function diffReport(compared: readonly Compared[], schema: Schema): DiffReport {
  const changed = compared
    .map((each) => ({ ...each, changes: each.after.changesSince(each.before) }))
    .filter(({ changes }) => changes.length > 0);
  const gateways = changed.map(({ gateway, before, after, changes }): GatewayDiff => ({
    ...shortened(gateway, summarise(sideOf(before, schema), sideOf(after, schema))),
    resources: changes.map(({ type, name, before: old, after: now }) => ({
      type,
      name,
      change: !old ? "added" : now ? "changed" : "removed",
    })),
  }));
  const resources = changed.map(({ gateway, changes }) => diffText(gateway, changes, schema));
  return { gateways, diff: [...gateways.map(effectsText), ...resources].join("") };
}
