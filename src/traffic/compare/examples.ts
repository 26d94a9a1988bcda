import { numberAt, objectAt, objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import { valueMatcherOf } from "../request/match.js";
import type { Request } from "../request/request.js";
import { matchesString } from "../request/strings.js";
import { templateOf } from "../request/template.js";
import type { Entry } from "../table/types.js";
import { sampleOf } from "./regex-sample.js";

/* Requests that are likely to meet a match. Whether one does is for `follow` to say. */

/** Paths that a RouteMatch takes. There are several, as an earlier route may take the first. */
export const pathsFor = memoised((match: JsonObject): readonly string[] => {
  const { prefix, path, path_separated_prefix: segments } = match;
  if (typeof path === "string") return [path];
  const start = stringAt(prefix ?? segments);
  if (start !== undefined)
    return [start || "/", ...["x", "x/y/z"].map((rest) => `${start.replace(/\/$/, "")}/${rest}`)];
  const regex = stringAt(match, "safe_regex", "regex");
  if (regex === undefined)
    return [
      templateOf(match)
        ?.replace(/\{\w+=([^}]*)\}/g, "$1")
        .replace(/\{\w+\}|\*+/g, "x") ?? "/",
    ];
  const sample = sampleOf(regex).replace(/^(?!\/)/, "/");
  return [sample, `${sample}x`];
});

function valueFor(matcher: JsonObject | undefined): string {
  const regex = stringAt(matcher, "safe_regex", "regex");
  if (regex !== undefined) return sampleOf(regex) || "x";
  return stringAt(matcher?.exact ?? matcher?.prefix ?? matcher?.suffix ?? matcher?.contains) ?? "x";
}

/** Undefined where the header must be absent. */
function headerFor(matcher: JsonObject): string | undefined {
  const [wanted, range] = [valueMatcherOf(matcher), objectAt(matcher, "range_match")];
  if (!wanted && !range) return (matcher.present_match !== false) !== !!matcher.invert_match ? "x" : undefined;
  if (matcher.invert_match) return "other";
  return range ? String(numberAt(range, "start") ?? 0) : valueFor(wanted);
}

const pairsOf = (matches: readonly JsonObject[], list: string): string[] => [
  ...new Set(
    matches
      .flatMap((match) => objectsAt(match, list))
      .filter((each) => each.present_match !== false && !each.invert_match)
      .map((each) => `${stringAt(each, "name")}=${valueFor(objectAt(each, "string_match"))}`),
  ),
];

/** `base` with that path, and with what the other conditions of all the `matches` ask for. */
export function requestFor(base: Request, path: string, matches: readonly JsonObject[]): Request {
  const headers = new Map(base.headers);
  for (const match of matches) {
    if (match.grpc) headers.set("content-type", "application/grpc");
    if (match.connect_matcher) headers.set(":method", "CONNECT");
    for (const matcher of objectsAt(match, "headers")) {
      const value = headerFor(matcher);
      if (value !== undefined) headers.set(stringAt(matcher, "name")?.toLowerCase() ?? "", value);
    }
  }
  const [cookies, query] = [pairsOf(matches, "cookies"), pairsOf(matches, "query_parameters")];
  if (cookies.length > 0) headers.set("cookie", cookies.join("; "));
  if (headers.has(":authority")) headers.set("host", headers.get(":authority") ?? "");
  return {
    ...base,
    path: query.length > 0 ? `${path}?${query.join("&")}` : path,
    method: headers.get(":method") ?? "GET",
    headers: [...headers].filter(([name]) => !name.startsWith(":")),
  };
}

const otherMethods = ["POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE", "PROPFIND"];

/**
 * A made-up request is a GET with no headers, so it meets the matches that ask for that method or for the lack of a
 * header. These are conditions under which it meets none of those.
 */
export function dodgesOf(matches: readonly JsonObject[]): JsonObject[] {
  const matchers = matches.flatMap((match) => objectsAt(match, "headers"));
  const named = matchers.filter(({ name }) => name === ":method").map(valueMatcherOf);
  const exact = otherMethods.find((method) => !named.some((matcher) => matcher && matchesString(matcher, method)));
  const method = named.length > 0 && exact ? [{ name: ":method", string_match: { exact } }] : [];
  const unwanted = matchers
    .filter(
      (matcher) => matcher.name !== ":method" && (matcher.invert_match === true || headerFor(matcher) === undefined),
    )
    .map((matcher) => ({ ...matcher, invert_match: matcher.invert_match !== true }));
  return [method, unwanted, method.length > 0 && unwanted.length > 0 ? [...method, ...unwanted] : []].flatMap(
    (headers) => (headers.length > 0 ? { headers } : []),
  );
}

/** A name that a domain or a server name covers, and that is unlikely to have a host or chain of its own. */
export const hostnameFor = (pattern: string): string => (pattern === "*" ? "any.example" : pattern.replace("*", "any"));

/** A connection that is likely to come in at an entry. */
export const connectionTo = ({ protocol, port, transport, chain }: Entry, hostname: string): Request => {
  const alpn = stringAt(chain?.node, "filter_chain_match", "application_protocols", 0);
  return {
    scheme: protocol.toLowerCase() as Request["scheme"],
    hostname,
    port,
    path: "/",
    method: "GET",
    headers: [],
    ...(alpn !== undefined && { alpn: [alpn] }),
    ...(protocol === "HTTPS" && transport === "udp" && { http3: true }),
  };
};
