import { equal, type JsonObject } from "../../lib/json.js";
import { changedLeaves, type Leaf } from "../../lib/leaves.js";
import { listed } from "../../lib/text.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { backendsOf, backendsText } from "../table/backends.js";
import { ownerText } from "../table/owners.js";
import { gapNames, kindOfFilter, protectionNames } from "../table/protections.js";
import { protectionText } from "../table/text.js";
import type { EffectiveRoute, Gap, ProtectionKind } from "../table/types.js";
import { gapsOf, isRefused, passesOn, protectionsBeyond } from "./protections.js";
import { addressesOf, clusterSettings, connectionSettings, hostSettings, routeSettings } from "./settings.js";
import { settingChanges, tableSettings, workingFilters } from "./settings.js";
import type { Shift } from "./shifts.js";

/** The gravest first. */
export const effectKinds = [
  "protection-lost",
  "protection-weakened",
  "unreachable",
  "rerouted",
  "added",
  "protection-gained",
  "protection-changed",
  "setting",
] as const;

export type EffectKind = (typeof effectKinds)[number];

export const isGrave = (kind: EffectKind): boolean =>
  kind === "protection-lost" || kind === "protection-weakened" || kind === "unreachable";

export interface Effect {
  readonly kind: EffectKind;
  /** Completes "these requests …", as `lose JWT authentication` does. It holds no secret. */
  readonly text: string;
  readonly protection?: ProtectionKind;
  /** The family of a filter that requests now pass, or no longer do. */
  readonly filter?: string;
  /** The Envoy fields that differ, without their values. */
  readonly fields?: () => string[];
}

interface Configs {
  readonly before: Snapshot;
  readonly after: Snapshot;
}

/** Such as `Service shop/web:80`. */
export function destinationOf(route: EffectiveRoute, config: Snapshot): string {
  const { action } = route;
  if (isRefused(route)) return "a 403 answer for a missing JWT requirement";
  if (action.kind === "forward") return backendsText(backendsOf(action.targets, config));
  if (action.kind === "unknown") return `an unknown backend (${action.reason})`;
  return action.kind === "redirect" ? `a ${action.status} redirect` : `a direct ${action.status} answer`;
}

const clustersOf = ({ action }: EffectiveRoute): string[] =>
  action.kind === "forward" ? action.targets.map(({ cluster }) => cluster) : [];

function reroutingOf(before: EffectiveRoute, after: EffectiveRoute, configs: Configs): string | undefined {
  const [from, to] = [destinationOf(before, configs.before), destinationOf(after, configs.after)];
  if (from !== to) return `go to ${to} instead of ${from}`;
  const addresses = (route: EffectiveRoute, config: Snapshot): string[] =>
    [
      ...new Set(clustersOf(route).flatMap((name) => addressesOf(name, config).map((one) => JSON.stringify(one)))),
    ].sort();
  if (!equal(addresses(before, configs.before), addresses(after, configs.after)))
    return `go to other addresses for ${to}`;
  const [was, is] = [before, after].map(({ owner }) => (owner ? ownerText(owner) : "a route that a patch adds"));
  return was === is ? undefined : `are served by ${is} instead of ${was}`;
}

function protectionEffects(before: EffectiveRoute, after: EffectiveRoute): Effect[] {
  const lost = protectionsBeyond(before, after).map(({ kind, owner }): Effect => {
    const text = `lose ${protectionNames[kind]}${owner ? ` of ${ownerText(owner)}` : ""}`;
    return { kind: "protection-lost", protection: kind, text };
  });
  const gained = protectionsBeyond(after, before).map((one): Effect => ({
    kind: "protection-gained",
    protection: one.kind,
    text: `gain ${protectionText(one)}`,
  }));
  const changed = [...new Set(after.protections.map(({ kind }) => kind))].flatMap((protection) => {
    const [was, is] = [gapsOf(before, protection), gapsOf(after, protection)];
    if (!was || !is) return [];
    const effect = (kind: EffectKind, when: string, gap: Gap): Effect => ({
      kind,
      protection,
      text: `keep ${protectionNames[protection]}, which ${when} ${gapNames[gap]}`.replace(
        /(now|no longer) is/,
        "is $1",
      ),
    });
    return [
      ...is.filter((gap) => !was.includes(gap)).map((gap) => effect("protection-weakened", "now", gap)),
      ...was.filter((gap) => !is.includes(gap)).map((gap) => effect("protection-gained", "no longer", gap)),
    ];
  });
  return [...lost, ...changed, ...gained];
}

/** A change inside a list goes by the list's name. */
function fieldAt(leaf: Leaf): string | [] {
  const item = leaf.findIndex((step) => typeof step !== "string");
  const field = leaf.at(item < 0 ? -1 : item - 1);
  return typeof field === "string" ? field : [];
}

function settingEffect(layer: string, before: JsonObject = {}, after: JsonObject = {}): Effect[] {
  const changes = settingChanges(before, after);
  if (changes.length === 0) return [];
  const fields = (): string[] => changedLeaves(before, after).flatMap(fieldAt);
  return [{ kind: "setting", text: `get other settings of ${layer}: ${listed(changes, 3)}`, fields }];
}

/** `told` are the protections that another effect speaks of. */
function filterEffects(before: EffectiveRoute, after: EffectiveRoute, told: readonly Effect[]): Effect[] {
  const [was, is] = [workingFilters(before), workingFilters(after)];
  const effects = [...new Map([...was, ...is])].flatMap(([key, filter]): Effect[] => {
    const [old, now, protection] = [was.get(key), is.get(key), kindOfFilter(filter)];
    if (protection && told.some((effect) => effect.protection === protection)) return [];
    if (!old || !now)
      return [{ kind: "setting", filter: key, text: `${now ? "now" : "no longer"} pass the ${key} filter` }];
    if (!protection) return settingEffect(`the ${key} filter`, old.config, now.config);
    return settingEffect(protectionNames[protection], old.config, now.config).map((effect): Effect => ({
      ...effect,
      kind: "protection-changed",
      protection,
    }));
  });
  const [oldOrder, order] = [
    [...was.keys()].filter((key) => is.has(key)),
    [...is.keys()].filter((key) => was.has(key)),
  ];
  if (equal(oldOrder, order)) return effects;
  return [...effects, { kind: "setting", text: `pass their filters in another order: ${order.join(", ")}` }];
}

function clusterEffects(before: EffectiveRoute, after: EffectiveRoute, configs: Configs): Effect[] {
  const old = clustersOf(before);
  return clustersOf(after).flatMap((name, index) => {
    const [was, is] = [configs.before.get("Cluster", old[index] ?? ""), configs.after.get("Cluster", name)];
    if (was && is) return was === is ? [] : settingEffect("the cluster", clusterSettings(was), clusterSettings(is));
    return [];
  });
}

/** What becomes different for the requests of a shift. */
export function effectsOf({ before, after }: Pick<Shift, "before" | "after">, configs: Configs): Effect[] {
  if (!before || !after) {
    if (before) return [{ kind: "unreachable", text: `can no longer reach ${destinationOf(before, configs.before)}` }];
    if (!after) return [];
    const guards = after.protections.map(({ kind }) => protectionNames[kind]);
    const behind = guards.length > 0 ? `behind ${[...new Set(guards)].join(", ")}` : "with no protection";
    return [{ kind: "added", text: `newly reach ${destinationOf(after, configs.after)}, ${behind}` }];
  }
  const text = reroutingOf(before, after, configs);
  const rerouted: Effect[] = text ? [{ kind: "rerouted", text }] : [];
  if (passesOn(before) && !passesOn(after)) return rerouted;
  const protections = protectionEffects(before, after);
  if (before.action.kind !== after.action.kind) return [...protections, ...rerouted];
  const [old, now] = [before.scope, after.scope];
  return [
    ...protections,
    ...rerouted,
    ...filterEffects(before, after, protections),
    ...(before === after ? [] : settingEffect("the route", routeSettings(before), routeSettings(after))),
    ...settingEffect("the virtual host", hostSettings(old), hostSettings(now)),
    ...settingEffect("the route table", tableSettings(old), tableSettings(now)),
    ...settingEffect("the listener", connectionSettings(old.entry), connectionSettings(now.entry)),
    ...clusterEffects(before, after, configs),
  ];
}
