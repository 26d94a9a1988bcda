import { RE2JS } from "re2js";
import { stringAt, type JsonObject } from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import { compilePattern } from "./strings.js";

// source/extensions/path/uri_template_lib/uri_template_internal.cc
const characters = "a-zA-Z0-9\\-._~%!$&'()+,;:@=*";

const globs = (text: string): string =>
  text.replace(/\*\*?|[^*]+/g, (part) =>
    part === "**" ? `[${characters}/]*` : part === "*" ? `[${characters}]+` : RE2JS.quote(part),
  );

export const templateOf = (match: JsonObject): string | undefined =>
  stringAt(match, "path_match_policy", "typed_config", "path_template");

/** The expression for a RouteMatch's URI template, with a named group for each variable. */
export const templateRegex = memoised((match: JsonObject): RE2JS | null => {
  const pattern = templateOf(match)?.replace(/\{(\w+)(?:=([^}]*))?\}|[^{]+/g, (part, name?: string, glob?: string) =>
    name === undefined ? globs(part) : `(?P<${name}>${globs(glob ?? "*")})`,
  );
  return pattern === undefined ? null : compilePattern(pattern);
});

export function rewriteByTemplate(match: JsonObject, rewrite: string, path: string): string | undefined {
  const matcher = templateRegex(match)?.matcher(path);
  if (!matcher?.matches()) return undefined;
  const groups = matcher.getNamedGroups();
  return rewrite.replace(/\{(\w+)\}/g, (_, name: string) => stringAt(groups, name) ?? "");
}
