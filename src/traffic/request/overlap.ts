import { equal, listAt, stringAt, without, type JsonObject } from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import { templateOf } from "./template.js";

/** The literal text before a regular expression's first operator, less a character that the operator repeats. */
function literalStart(pattern: string): string {
  if (pattern.includes("|")) return "";
  const [, text = "", next] = /^\^?([\w/~%@:=,-]*)(.?)/s.exec(pattern) ?? [];
  return next && "*?{".includes(next) ? text.slice(0, -1) : text;
}

/** Text in lower case with which every path starts that a RouteMatch takes. */
export const stemOf = memoised((match: JsonObject): string => {
  const text =
    stringAt(match.prefix ?? match.path ?? match.path_separated_prefix) ??
    templateOf(match)?.replace(/[*{].*/s, "") ??
    literalStart(stringAt(match, "safe_regex", "regex") ?? "");
  return text.toLowerCase();
});

const conditionLists = ["headers", "query_parameters", "cookies"];

function pathCovers(outer: JsonObject, inner: JsonObject): boolean {
  const { prefix, path_separated_prefix: segments } = outer;
  if (prefix === "" || prefix === "/") return inner.connect_matcher === undefined;
  if (equal(without(outer, ...conditionLists), without(inner, ...conditionLists))) return true;
  const text = stringAt(inner.prefix ?? inner.path ?? inner.path_separated_prefix);
  if (text === undefined || (inner.case_sensitive === false && outer.case_sensitive !== false)) return false;
  if (typeof prefix === "string") return text.startsWith(prefix);
  return typeof segments === "string" && (inner.prefix === undefined ? `${text}/` : text).startsWith(`${segments}/`);
}

const understood = [...conditionLists, "prefix", "path", "path_separated_prefix", "safe_regex", "case_sensitive"];

/** How many of the requests that `inner` takes `outer` takes too. It is `some` wherever that cannot be told. */
export function overlapOf(outer: JsonObject, inner: JsonObject): "all" | "some" | "none" {
  const [a, b] = [stemOf(outer), stemOf(inner)];
  if (!b.startsWith(a) && (!a.startsWith(b) || inner.path !== undefined)) return "none";
  if (outer.path !== undefined && b.length > a.length) return "none";
  if (outer.path_separated_prefix !== undefined && !["", "/", "?"].includes(b.charAt(a.length))) return "none";
  const hasConditions = conditionLists.every((list) =>
    listAt(outer, list).every((wanted) => listAt(inner, list).some((had) => equal(had, wanted))),
  );
  const isPlain = Object.keys(outer).every((field) => understood.includes(field));
  return hasConditions && isPlain && pathCovers(outer, inner) ? "all" : "some";
}
