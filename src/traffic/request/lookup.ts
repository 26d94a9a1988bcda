import type { Budget } from "../../lib/budget.js";
import { stringAt, stringsAt, type JsonObject } from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import { hostsOf, matchOf, type Route, type VirtualHost } from "../walk.js";
import { withoutPort, type Headers } from "./headers.js";
import { matchesRoute } from "./match.js";
import { stemOf } from "./overlap.js";

const byDomain = memoised(
  (hosts: readonly VirtualHost[]) =>
    new Map(hosts.flatMap((host) => stringsAt(host, "domains").map((domain) => [domain.toLowerCase(), host] as const))),
);

/** RouteMatcher::findVirtualHost: the name, the longest `*suffix`, the longest `prefix*`, then `*`. */
export function hostNamed(table: JsonObject, authority: string): VirtualHost | undefined {
  const hosts = byDomain(hostsOf(table));
  const name = (table.ignore_port_in_host_matching ? withoutPort(authority) : authority).toLowerCase();
  let host = hosts.get(name);
  for (let cut = 1; !host && cut < name.length; cut++) host = hosts.get(`*${name.slice(cut)}`);
  for (let cut = name.length - 1; !host && cut > 0; cut--) host = hosts.get(`${name.slice(0, cut)}*`);
  return host ?? hosts.get("*");
}

export const hostFor = (table: JsonObject, headers: Headers): VirtualHost | undefined =>
  hostNamed(table, headers.get(stringAt(table, "vhost_header")?.toLowerCase() ?? ":authority") ?? "");

const stemsOf = memoised((routes: readonly Route[]) => routes.map((route) => stemOf(matchOf(route))));

/** The positions of a list's routes by the stems of their matches, so that a lookup does not try them all. */
const indexOf = memoised((routes: readonly Route[]) => {
  const positions = new Map<string, number[]>();
  stemsOf(routes).forEach((stem, position) => {
    if (!positions.get(stem)?.push(position)) positions.set(stem, [position]);
  });
  return { positions, lengths: [...new Set([...positions.keys()].map(({ length }) => length))] };
});

/** Building an index costs as much as this many scans, and most lists are asked only a few times. */
const scansPerIndex = 16;
const scansOf = memoised((_routes: readonly Route[]) => ({ count: 0 }));

/** The positions, in order, of the routes that may take a path. */
export function candidatesFor(routes: readonly Route[], path: string): number[] {
  const text = path.toLowerCase();
  if (scansOf(routes).count++ < scansPerIndex) {
    const found: number[] = [];
    stemsOf(routes).forEach((stem, position) => text.startsWith(stem) && found.push(position));
    return found;
  }
  const { positions, lengths } = indexOf(routes);
  return lengths
    .flatMap((length) => (length <= text.length && positions.get(text.slice(0, length))) || [])
    .sort((a, b) => a - b);
}

/** Those of `routes` whose paths may all be taken by one of `others`. */
export function routesBelow(routes: readonly Route[], others: readonly Route[]): Route[] {
  const [stems, { positions, lengths }] = [stemsOf(routes), indexOf(others)];
  const [only] = positions.size === 1 ? positions.keys() : [];
  const isBelow = (stem = ""): boolean =>
    only === undefined ? lengths.some((length) => positions.has(stem.slice(0, length))) : stem.startsWith(only);
  return routes.filter((_, position) => isBelow(stems[position]));
}

export interface Found {
  readonly route: Route;
  /** Otherwise it is the first that may match, and one after it may take the request instead. */
  readonly isCertain: boolean;
}

export function routeFor(routes: readonly Route[], path: string, headers: Headers, budget?: Budget): Found | undefined {
  for (const position of candidatesFor(routes, path)) {
    budget?.spend();
    const route = routes[position] ?? {};
    const matches = matchesRoute(matchOf(route), path, headers);
    if (matches !== false) return { route, isCertain: matches === true };
  }
  return undefined;
}
