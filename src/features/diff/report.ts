import { clip, oneLine } from "../../lib/text.js";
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
  /** A sentence for each gateway that gets no config after the change. */
  readonly stopped?: readonly string[];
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
  const stopped = compared.flatMap(({ gateway, stopped: reason }) =>
    reason === undefined
      ? []
      : oneLine(
          `Envoy Gateway would publish no config for ${gateway}, so its proxies keep what they have: ${clip(reason, 1000).replace(/\.$/, "")}`,
        ),
  );
  return {
    gateways,
    stopped,
    diff: [...stopped.map((sentence) => `${sentence}.\n\n`), ...gateways.map(effectsText), ...resources].join(""),
  };
}
