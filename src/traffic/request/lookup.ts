import { stringAt, type JsonObject } from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import { hostsOf, type Route, type VirtualHost } from "../walk.js";
import { withoutPort, type Headers } from "./headers.js";
import { matchesRoute } from "./match.js";
import { stemOf } from "./overlap.js";

const byDomain = memoised(
  (hosts: readonly VirtualHost[]) =>
    new Map(hosts.flatMap((host) => (host.domains ?? []).map((domain) => [domain.toLowerCase(), host] as const))),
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

/** The positions of a list's routes by the stems of their matches, so that a lookup does not try them all. */
const indexOf = memoised((routes: readonly Route[]) => {
  const positions = new Map<string, number[]>();
  routes.forEach(({ match = {} }, position) => {
    const stem = stemOf(match);
    if (!positions.get(stem)?.push(position)) positions.set(stem, [position]);
  });
  return { positions, lengths: [...new Set([...positions.keys()].map(({ length }) => length))] };
});

/** The positions, in order, of the routes that may take a path. */
export function candidatesFor(routes: readonly Route[], path: string): number[] {
  const { positions, lengths } = indexOf(routes);
  const text = path.toLowerCase();
  return lengths
    .flatMap((length) => (length <= text.length && positions.get(text.slice(0, length))) || [])
    .sort((a, b) => a - b);
}

export interface Found {
  readonly route: Route;
  /** Otherwise it is the first that may match, and one after it may take the request instead. */
  readonly isCertain: boolean;
}

export function routeFor(routes: readonly Route[], path: string, headers: Headers): Found | undefined {
  for (const position of candidatesFor(routes, path)) {
    const route = routes[position] ?? {};
    const matches = matchesRoute(route.match ?? {}, path, headers);
    if (matches !== false) return { route, isCertain: matches === true };
  }
  return undefined;
}
