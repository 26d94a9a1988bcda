import { Budget, LimitExceeded } from "../../lib/budget.js";
import type { Schema } from "../../xds/schema.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { urlOf, type Request } from "../request/request.js";
import { entriesOf } from "../table/entries.js";
import { ownerText } from "../table/owners.js";
import { entryText, matchText } from "../table/text.js";
import { effectKinds, effectsOf, type Effect } from "./effects.js";
import { shiftsBetween, type Shift } from "./shifts.js";
import type { Side } from "./sites.js";

export interface Example {
  readonly method: string;
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
}

/** Requests that an effect befalls. */
export interface Affected {
  /** Such as `HTTPS :443`. */
  readonly listener: string;
  readonly host: string;
  readonly path: string;
  /** The object behind the route that took them, or for new ones the route that takes them. */
  readonly owner: string | null;
  readonly example: Example | null;
}

export interface EffectGroup extends Effect {
  readonly count: number;
  /** The first few. */
  readonly routes: readonly Affected[];
  readonly ownerCount: number;
  /** The first few. */
  readonly owners: readonly string[];
}

export interface Summary {
  /** The gravest first. */
  readonly effects: readonly EffectGroup[];
  /** False if there were too many overlapping routes to compare them all. */
  readonly complete: boolean;
}

export const sideOf = (config: Snapshot, schema: Schema): Side => ({
  config,
  schema,
  entries: entriesOf(config, schema),
});

const [mostListed, steps] = [10, 20_000_000];

const exampleOf = (request: Request): Example => ({
  method: request.method,
  url: urlOf(request),
  headers: Object.fromEntries(request.headers),
});

/** Such as `POST http://shop.example.com/cart -H "x-team: red"`. */
export const exampleText = ({ method, url, headers }: Example): string =>
  [
    url.startsWith("http") ? `${method} ${url}` : url,
    ...Object.entries(headers).map(([name, value]) => `-H ${JSON.stringify(`${name}: ${value}`)}`),
  ].join(" ");

export function affectedBy({ site, match, before, after }: Shift, request: Request | undefined): Affected {
  const entry = site.after.entry ?? site.before.entry;
  const { owner } = before?.match === match || !after ? (before ?? {}) : after;
  return {
    listener: entry ? entryText(entry) : "",
    host: site.name,
    path: matchText(match),
    owner: owner ? ownerText(owner) : null,
    example: request ? exampleOf(request) : null,
  };
}

/** Such as `shop.example.com/admin on HTTPS :443`. */
export const affectedText = ({ listener, host, path }: Affected): string =>
  `${host}${/^(\/|$)/.test(path) ? "" : " "}${path} on ${listener}`;

/** All that becomes different for requests, with those that the same befalls taken together. */
export function summarise(before: Side, after: Side): Summary {
  const groups = new Map<string, { effect: Effect; count: number; routes: Affected[]; owners: Set<string> }>();
  const configs = { before: before.config, after: after.config };
  let complete = true;
  try {
    for (const shift of shiftsBetween({ before, after, alike: () => false, budget: new Budget(steps) })) {
      const effects = effectsOf(shift, configs);
      const request = effects.length > 0 ? shift.example() : null;
      if (request === null) continue;
      const affected = affectedBy(shift, request);
      for (const [text, effect] of new Map(effects.map((each) => [each.text, each]))) {
        const group = groups.get(text) ?? { effect, count: 0, routes: [], owners: new Set() };
        groups.set(text, group);
        if (group.count++ < mostListed) group.routes.push(affected);
        if (affected.owner) group.owners.add(affected.owner);
      }
    }
  } catch (error) {
    if (!(error instanceof LimitExceeded)) throw error;
    complete = false;
  }
  const effects = [...groups.values()].map(({ effect: { kind, text, protection }, count, routes, owners }) => ({
    kind,
    text,
    ...(protection && { protection }),
    count,
    routes,
    ownerCount: owners.size,
    owners: [...owners].slice(0, mostListed),
  }));
  const rank = ({ kind }: Effect): number => effectKinds.indexOf(kind);
  return { effects: effects.sort((a, b) => rank(a) - rank(b) || b.count - a.count), complete };
}
