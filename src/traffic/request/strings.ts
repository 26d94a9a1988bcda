import { RE2JS, RE2JSException } from "re2js";
import { objectAt, stringAt, type JsonObject } from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import type { Maybe } from "./request.js";

export function compilePattern(pattern: string): RE2JS | null {
  try {
    return RE2JS.compile(pattern);
  } catch (error) {
    if (error instanceof RE2JSException) return null;
    throw error;
  }
}

/** Of a RegexMatcher. Null for one that does not compile. */
export const compiled = memoised((matcher: JsonObject) => compilePattern(stringAt(matcher, "regex") ?? ""));

/** Envoy's regular expressions must match the whole text. */
export const matchesRegex = (matcher: JsonObject, text: string): Maybe => compiled(matcher)?.matches(text);

/** Envoy's StringMatcher. */
export function matchesString(matcher: JsonObject, value: string): Maybe {
  const regex = objectAt(matcher, "safe_regex");
  if (regex) return matchesRegex(regex, value);
  const fold = (text: string): string => (matcher.ignore_case ? text.toLowerCase() : text);
  const { exact, prefix, suffix, contains } = matcher;
  const text = fold(value);
  if (typeof exact === "string") return text === fold(exact);
  if (typeof prefix === "string") return text.startsWith(fold(prefix));
  if (typeof suffix === "string") return text.endsWith(fold(suffix));
  return typeof contains === "string" ? text.includes(fold(contains)) : undefined;
}

/** RE2::GlobalReplace, whose substitution has `\0` to `\9`. Undefined for a pattern that does not compile. */
export function replaceAll(regex: RE2JS | null, text: string, substitution: string): string | undefined {
  const matcher = regex?.matcher(text);
  if (!matcher) return undefined;
  const expand = (_: string, code: string): string =>
    code === "\\" ? code : (Number(code) <= matcher.groupCount() && matcher.group(Number(code))) || "";
  let [result, from, lastEnd] = ["", 0, -1];
  while (matcher.find()) {
    const [start, end] = [matcher.start(), matcher.end()];
    // An empty match right after another is no match.
    if (start === end && start === lastEnd) continue;
    result += text.slice(from, start) + substitution.replace(/\\([\d\\])/g, expand);
    from = lastEnd = end;
  }
  return result + text.slice(from);
}
