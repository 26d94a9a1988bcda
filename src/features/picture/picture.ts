import type { GatewayId } from "../../kube/gateway-id.js";
import { canonicalText } from "../../lib/json.js";
import type { Replay } from "../../patch/replay.js";
import { destinationOf, effectsOf } from "../../traffic/compare/effects.js";
import { protectionsBeyond } from "../../traffic/compare/protections.js";
import { workingFilters } from "../../traffic/compare/settings.js";
import { entriesOf } from "../../traffic/table/entries.js";
import { ownerText } from "../../traffic/table/owners.js";
import { kindOfFilter } from "../../traffic/table/protections.js";
import { routesAt } from "../../traffic/table/routes.js";
import { entryText, matchText } from "../../traffic/table/text.js";
import type { EffectiveRoute, Entry, Protection } from "../../traffic/table/types.js";
import type { Schema } from "../../xds/schema.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { Patched } from "./patched.js";

/* A gateway's table of effective routes, as the text of a drawing. It holds no value that could be a secret. */

export type Mark = "added" | "removed" | "changed";

export interface DrawnProtection extends Pick<Protection, "kind" | "gaps"> {
  readonly owner?: string;
  readonly mark?: Mark;
}

export interface DrawnRoute {
  readonly match: string;
  readonly name: string;
  readonly owner?: string;
  readonly protections: readonly DrawnProtection[];
  /** The other filters that do something here. */
  readonly filters: readonly string[];
  readonly destination: string;
  readonly formerDestination?: string;
  /** The policies that write to the route, and to its clusters. */
  readonly patches: readonly string[];
  readonly backendPatches: readonly string[];
  readonly mark?: Mark;
  /** Each completes "these requests …". */
  readonly effects: readonly string[];
}

export interface DrawnHost {
  readonly domains: string;
  readonly patches: readonly string[];
  readonly routes: DrawnRoute[];
}

export interface DrawnListener {
  readonly title: string;
  readonly name: string;
  readonly serverNames: readonly string[];
  readonly patches: readonly string[];
  readonly mark?: Mark;
  /** Such as that it drains. */
  readonly alerts: readonly string[];
  readonly hosts: readonly DrawnHost[];
}

export interface Picture {
  readonly gateway: GatewayId;
  readonly listeners: readonly DrawnListener[];
  /** What is not drawn, or may be out of date. */
  readonly notes: readonly string[];
}

export interface Subject {
  readonly config: Snapshot;
  /** The config that a change starts from. Without it, nothing is marked as changed. */
  readonly before?: Snapshot;
  readonly replay?: Replay;
  readonly schema: Schema;
  readonly alertsOn: (entry: Entry) => string[];
}

interface Pair<T> {
  readonly old?: T;
  readonly now?: T;
  /** `now`, or else `old`. */
  readonly shown: T;
}

/** In the new order, followed by what is gone. Items of one key pair off in turn. */
function paired<T>(olds: readonly T[], nows: readonly T[], keyOf: (item: T) => string): Pair<T>[] {
  const waiting = new Map<string, T[]>();
  for (const old of olds) waiting.set(keyOf(old), [...(waiting.get(keyOf(old)) ?? []), old]);
  const kept = nows.map((now) => ({ old: waiting.get(keyOf(now))?.shift(), now, shown: now }));
  return [...kept, ...[...waiting.values()].flat().map((old) => ({ old, shown: old }))];
}

const drawProtection = ({ kind, gaps, owner }: Protection, mark?: Mark): DrawnProtection => ({
  kind,
  gaps,
  owner: owner && ownerText(owner),
  mark,
});

function drawRoute(
  { old, now, shown }: Pair<EffectiveRoute>,
  { before, config }: Subject,
  patched: Patched,
): DrawnRoute {
  const effects = before && old && now ? effectsOf({ before: old, after: now }, { before, after: config }) : [];
  const [gained, lost] = old && now ? [protectionsBeyond(now, old), protectionsBeyond(old, now)] : [[], []];
  const [former, destination] = [old && before && destinationOf(old, before), now && destinationOf(now, config)];
  return {
    match: matchText(shown.match) || "every connection",
    name: shown.name ?? "",
    owner: shown.owner && ownerText(shown.owner),
    protections: [
      ...shown.protections.map((each) => drawProtection(each, gained.includes(each) ? "added" : undefined)),
      ...lost.map((each) => drawProtection(each, "removed")),
    ],
    filters: [...workingFilters(shown)].flatMap(([key, filter]) =>
      kindOfFilter(filter) || key === "router" ? [] : key,
    ),
    destination: destination ?? former ?? "",
    formerDestination: destination && former !== destination ? former : undefined,
    patches: now ? patched.route(now) : [],
    backendPatches: now ? patched.backend(now) : [],
    mark: !now ? "removed" : before && !old ? "added" : effects.length > 0 ? "changed" : undefined,
    effects: effects.map(({ text }) => text),
  };
}

const domainsOf = ({ scope }: EffectiveRoute): string => scope.domains.join(", ") || "*";

/** Routes go by what they match, as their names follow the positions of rules. */
function drawHosts({ old, now }: Pair<Entry>, subject: Subject, patched: Patched): DrawnHost[] {
  const { before, config, schema } = subject;
  const [olds, nows] = [old && before ? routesAt(old, before, schema) : [], now ? routesAt(now, config, schema) : []];
  const hosts = new Map<string, DrawnHost>();
  for (const pair of paired(olds, nows, (route) => `${domainsOf(route)} ${canonicalText(route.match)}`)) {
    const domains = domainsOf(pair.shown);
    const host = hosts.get(domains) ?? { domains, patches: pair.now ? patched.host(pair.now.scope) : [], routes: [] };
    hosts.set(domains, host);
    host.routes.push(drawRoute(pair, subject, patched));
  }
  return [...hosts.values()];
}

export function drawListeners(subject: Subject): DrawnListener[] {
  const { before, config, replay, schema, alertsOn } = subject;
  const patched = new Patched(replay);
  const keyOf = (entry: Entry): string => `${entryText(entry)} ${entry.serverNames.join()}`;
  return paired(before ? entriesOf(before, schema) : [], entriesOf(config, schema), keyOf).map((pair) => {
    const { old, now, shown } = pair;
    return {
      title: entryText(shown),
      name: shown.listener,
      serverNames: shown.serverNames,
      patches: now ? patched.entry(now) : [],
      mark: !now ? "removed" : before && !old ? "added" : undefined,
      alerts: alertsOn(old ?? shown),
      hosts: drawHosts(pair, subject, patched),
    };
  });
}
