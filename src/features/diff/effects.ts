import { styleText } from "node:util";
import type { GatewayId } from "../../kube/gateway-id.js";
import { counted, oneLine } from "../../lib/text.js";
import { effectKinds, isGrave, type EffectKind } from "../../traffic/compare/effects.js";
import {
  affectedText,
  exampleText,
  type Affected,
  type EffectGroup,
  type Summary,
} from "../../traffic/compare/summary.js";

/** A gateway's effects, cut to a length that does not grow with its routes. */
export interface GatewayEffects extends Summary {
  readonly gateway: GatewayId;
  /** How many more effects of each kind there are, and how often they befall a route. */
  readonly omitted: readonly { readonly kind: EffectKind; readonly effects: number; readonly count: number }[];
}

const [mostOfKind, mostRoutes] = [8, 3];

export function shortened(gateway: GatewayId, { effects, complete }: Summary): GatewayEffects {
  const byKind = effectKinds.map((kind) => ({ kind, all: effects.filter((effect) => effect.kind === kind) }));
  const omitted = byKind.flatMap(({ kind, all }) => {
    const rest = all.slice(mostOfKind);
    return rest.length > 0
      ? { kind, effects: rest.length, count: rest.reduce((sum, { count }) => sum + count, 0) }
      : [];
  });
  return { gateway, effects: byKind.flatMap(({ all }) => all.slice(0, mostOfKind)), omitted, complete };
}

const nouns: Readonly<Record<EffectKind, string>> = {
  "protection-lost": "lose another protection",
  "protection-weakened": "keep another protection in a weaker form",
  unreachable: "can no longer reach their backends",
  rerouted: "go somewhere else",
  added: "newly reach other backends",
  "protection-gained": "gain another protection",
  "protection-changed": "get other settings of a protection",
  setting: "get other settings",
};

export const omittedText = (kind: EffectKind, count: number): string =>
  `requests on ${counted(count, "more route")} ${nouns[kind]}`;

const routeLine = (route: Affected): string =>
  `${affectedText(route)}${route.owner ? ` (${route.owner})` : ""}${route.example ? `, such as ${exampleText(route.example)}` : ""}`;

function groupText({ kind, text, count, routes, ownerCount }: EffectGroup): string {
  const heading = oneLine(`Requests on ${counted(count, "route")} ${text}:`);
  const lines = routes.slice(0, mostRoutes).map(routeLine);
  if (count > mostRoutes)
    lines.push(`and ${count - mostRoutes} more; in all they belong to ${counted(ownerCount, "object")}`);
  return `  ${isGrave(kind) ? styleText("red", heading) : heading}\n${lines.map((line) => `    ${oneLine(line)}\n`).join("")}`;
}

export function effectsText({ gateway, effects, omitted, complete }: GatewayEffects): string {
  const lines = effectKinds.flatMap((kind) => [
    ...effects.filter((effect) => effect.kind === kind).map(groupText),
    ...omitted.filter((rest) => rest.kind === kind).map(({ count }) => `  And ${omittedText(kind, count)}.\n`),
  ]);
  if (!complete) lines.push("  Too many routes overlap to compare them all, so there may be more.\n");
  const body = lines.join("") || "  No route gets another backend, protection or setting.\n";
  return `${styleText("bold", oneLine(`${gateway}: effect on requests`))}\n${body}\n`;
}
