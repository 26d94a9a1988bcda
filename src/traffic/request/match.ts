import { numberAt, objectAt, objectsAt, stringAt, valueAt, type JsonObject } from "../../lib/json.js";
import { fractionOf } from "../table/protections.js";
import type { Headers } from "./headers.js";
import { every, splitPath, type Maybe } from "./request.js";
import { matchesRegex, matchesString } from "./strings.js";
import { templateRegex } from "./template.js";

/** The StringMatcher of a HeaderMatcher, whichever of its spellings it uses. */
export function valueMatcherOf(matcher: JsonObject): JsonObject | undefined {
  const field = ["exact", "prefix", "suffix", "contains", "safe_regex"].find((kind) => `${kind}_match` in matcher);
  return field ? { [field]: matcher[`${field}_match`] ?? "" } : objectAt(matcher, "string_match");
}

function isInRange(range: JsonObject, value: string): boolean {
  const number = /^\s*[+-]?\d+\s*$/.test(value) ? Number(value) : NaN;
  return number >= (numberAt(range, "start") ?? 0) && number < (numberAt(range, "end") ?? 0);
}

/** HeaderUtility::matchHeaders: a missing header fails a match on its value, even an inverted one. */
export function matchesHeader(matcher: JsonObject, headers: Headers): Maybe {
  const found = headers.valuesToMatch(stringAt(matcher, "name")?.toLowerCase() ?? "");
  if (found === null) return undefined;
  const values = found.length === 0 && matcher.treat_missing_header_as_empty ? [""] : found;
  const [wanted, range, inverts] = [valueMatcherOf(matcher), objectAt(matcher, "range_match"), !!matcher.invert_match];
  const isPresent = values.length > 0;
  if (!wanted && !range) return (isPresent === (matcher.present_match !== false)) !== inverts;
  if (!isPresent) return false;
  const results = values.map((value) =>
    range ? isInRange(range, value) : matcher.exact_match === "" || matchesString(wanted ?? {}, value),
  );
  return results.includes(undefined) ? undefined : results.includes(true) !== inverts;
}

/** The first value of a key in `a=1&b=2` or the like, not decoded. */
function valueIn(pairs: readonly string[], key: string): string | undefined {
  const pair = pairs.find((each) => each === key || each.startsWith(`${key}=`));
  return pair?.slice(key.length + 1);
}

export const queryValue = (headers: Headers, key: string): string | undefined =>
  valueIn(
    splitPath(headers.get(":path") ?? "")[1]
      .slice(1)
      .split("&"),
    key,
  );

export function cookieValue(headers: Headers, key: string): string | undefined {
  const pairs = headers.cookies.split(";").map((pair) => pair.trimStart());
  return valueIn(
    pairs.filter((pair) => pair.includes("=")),
    key,
  )?.replace(/^"(.*)"$/, "$1");
}

function matchesQuery(matcher: JsonObject, headers: Headers): Maybe {
  const [value, wanted] = [queryValue(headers, stringAt(matcher, "name") ?? ""), objectAt(matcher, "string_match")];
  if (!wanted) return (value !== undefined) === (matcher.present_match !== false);
  return value !== undefined && matchesString(wanted, value);
}

function matchesCookie(matcher: JsonObject, headers: Headers): Maybe {
  if (headers.get("cookie") === null) return undefined;
  const value = cookieValue(headers, stringAt(matcher, "name") ?? "");
  const holds = value !== undefined && matchesString(objectAt(matcher, "string_match") ?? {}, value);
  return holds === undefined ? undefined : holds !== !!matcher.invert_match;
}

export const isGrpc = (headers: Headers): boolean => /^application\/grpc($|\+)/.test(headers.get("content-type") ?? "");

function matchesPath(match: JsonObject, path: string, isConnect: boolean): Maybe {
  if (match.connect_matcher ?? isConnect) return isConnect && match.connect_matcher !== undefined;
  const fold = (text: string): string => (match.case_sensitive === false ? text.toLowerCase() : text);
  const { prefix, path: exact, path_separated_prefix: segments } = match;
  if (typeof prefix === "string") return fold(path).startsWith(fold(prefix));
  if (typeof exact === "string") return fold(path) === fold(exact);
  if (typeof segments === "string") return fold(`${path}/`).startsWith(fold(`${segments}/`));
  const regex = objectAt(match, "safe_regex");
  return regex ? matchesRegex(regex, path) : templateRegex(match)?.matches(path);
}

function isDrawn({ runtime_fraction: fraction }: JsonObject): Maybe {
  const share = fraction ? fractionOf(valueAt(fraction, "default_value")) : 1;
  return share === 1 || (share === 0 ? false : undefined);
}

/** Whether a RouteMatch takes a request. `path` is from `pathToMatch`. */
export function matchesRoute(match: JsonObject, path: string, headers: Headers): Maybe {
  const onPath = matchesPath(match, path, headers.get(":method") === "CONNECT");
  if (onPath === false) return false;
  const conditions = [
    onPath,
    isDrawn(match),
    !match.grpc || isGrpc(headers),
    every(objectsAt(match, "headers"), (matcher) => matchesHeader(matcher, headers)),
    every(objectsAt(match, "query_parameters"), (matcher) => matchesQuery(matcher, headers)),
    every(objectsAt(match, "cookies"), (matcher) => matchesCookie(matcher, headers)),
    (match.tls_context ?? match.dynamic_metadata ?? match.filter_state) ? undefined : true,
  ];
  return every(conditions, (holds) => holds);
}
