import { child, equal, objectAt, sharedEnds, stringAt, type Json, type JsonList } from "../lib/json.js";
import { memoised } from "../lib/memo.js";
import { routesOf } from "./walk.js";

/** Positions in one list of routes: the earlier route takes every request that the later would match. */
export interface Shadow {
  readonly earlier: number;
  readonly later: number;
}

/** The texts of prefix matches, by length. */
type Prefixes = Map<number, Set<string>>;

/** Whether the order or the matches differ; nothing else can change what is reachable. */
export function matchesDiffer(routes: JsonList, previous: JsonList): boolean {
  if (routes.length !== previous.length) return true;
  const { start, tail } = sharedEnds(routes, previous);
  for (let index = start; index < routes.length - tail; index++) {
    if (!equal(child(routes[index], "match"), child(previous[index], "match"))) return true;
  }
  return false;
}

/** One pass, with the matches seen so far indexed by their text. Regular expressions are never compared. */
export const shadowsIn = memoised((routes: JsonList): readonly Shadow[] => {
  const found: Shadow[] = [];
  const seen = new Map<string, number>();
  const prefixes: Prefixes = new Map();
  routes.forEach((route, later) => {
    const { prefix, path, path_separated_prefix: segments, ...rest } = objectAt(route, "match") ?? {};
    const text = stringAt(prefix ?? path ?? segments);
    // A route that takes a share of requests leaves the rest.
    if ("runtime_fraction" in rest) return;
    const conditions = Object.keys(rest).length > 0 ? JSON.stringify(rest) : "";
    const kind =
      prefix !== undefined ? "prefix" : path !== undefined ? "path" : segments !== undefined ? "segments" : "other";
    const coverers = [`${kind} ${text ?? ""}`, ...covering(text, kind, prefixes, "connect_matcher" in rest)];
    const keys = coverers.flatMap((key) =>
      conditions && !("case_sensitive" in rest) ? [`${key}\0`, `${key}\0${conditions}`] : `${key}\0${conditions}`,
    );
    const earlier = keys.map((key) => seen.get(key)).find((index) => index !== undefined);
    if (earlier !== undefined) return void found.push({ earlier, later });
    seen.set(`${kind} ${text ?? ""}\0${conditions}`, later);
    if (text !== undefined && kind !== "path")
      prefixes.set(text.length, (prefixes.get(text.length) ?? new Set<string>()).add(text));
  });
  return found;
});

/** The prefix matches, among those seen, that would cover this one. */
function covering(text: string | undefined, kind: string, prefixes: Prefixes, isConnect: boolean): string[] {
  if (text === undefined) return isConnect ? [] : ["prefix /", "prefix "];
  const found: string[] = [];
  for (const [length, texts] of prefixes) {
    const start = text.slice(0, length);
    if (!texts.has(start)) continue;
    found.push(`prefix ${start}`);
    if (text[length] === "/" || (length === text.length && kind !== "prefix")) found.push(`segments ${start}`);
  }
  return found;
}

/** The shadows in a virtual host that none of its `others`, its earlier forms, has. */
export function freshShadows(host: Json, others: readonly (Json | undefined)[]): Shadow[] {
  const identify = (routes: JsonList, { later }: Shadow): string =>
    stringAt(routes[later], "name") ?? JSON.stringify(child(routes[later], "match"));
  const routes = routesOf(host);
  const now = shadowsIn(routes);
  if (now.length === 0) return [];
  const old = new Set(others.map(routesOf).flatMap((list) => shadowsIn(list).map((shadow) => identify(list, shadow))));
  return now.filter((shadow) => !old.has(identify(routes, shadow)));
}
