import { numberAt, objectAt, stringAt, type JsonObject } from "../../lib/json.js";
import { weightedClustersOf } from "../table/actions.js";
import type { EffectiveRoute } from "../table/types.js";
import { withoutPort, type Headers } from "./headers.js";
import { splitPath } from "./request.js";
import { compiled, replaceAll } from "./strings.js";
import { rewriteByTemplate } from "./template.js";

/* Each gives undefined where the result is not known before the request is made. */

const substitute = (rule: JsonObject, text: string): string | undefined =>
  replaceAll(compiled(objectAt(rule, "pattern") ?? {}), text, stringAt(rule, "substitution") ?? "");

const literal = (format: string): string | undefined => (format.includes("%") ? undefined : format);

/** `action` is a route's or a redirect's. A prefix rewrite replaces all that a regular expression matched. */
function rewritten(action: JsonObject, match: JsonObject, target: string): string | undefined {
  const [path, query] = splitPath(target);
  const { prefix_rewrite: prefix, path_rewrite: format } = action;
  const matched = stringAt(match.prefix ?? match.path ?? match.path_separated_prefix) ?? path;
  if (typeof prefix === "string") return prefix + target.slice(matched.length);
  const rule = objectAt(action, "regex_rewrite");
  const template = stringAt(action, "path_rewrite_policy", "typed_config", "path_template_rewrite");
  let result: string | undefined = path;
  if (rule) result = substitute(rule, path);
  else if (template !== undefined) result = rewriteByTemplate(match, template, path);
  else if (typeof format === "string") result = literal(format);
  return result === undefined ? undefined : result + query;
}

/** The path that the backend gets. */
export function upstreamPath({ node, match }: EffectiveRoute, headers: Headers): string | undefined {
  const target = headers.get(":path") ?? "";
  const result = rewritten(node.route ?? {}, match, target);
  return result === "" ? target : result;
}

/** The Host header that the backend gets. */
export function upstreamHost({ node: { route: action = {} } }: EffectiveRoute, headers: Headers): string | undefined {
  const ofClusters = new Set(weightedClustersOf(action).map((cluster) => stringAt(cluster, "host_rewrite_literal")));
  if (ofClusters.size > 1 || action.auto_host_rewrite) return undefined;
  const { host_rewrite_header: header, host_rewrite: format } = action;
  const rule = objectAt(action, "host_rewrite_path_regex");
  let host: string | null | undefined = [...ofClusters][0] ?? stringAt(action, "host_rewrite_literal");
  if (host === undefined && typeof header === "string") host = headers.get(header.toLowerCase());
  if (host === undefined && typeof format === "string") host = literal(format) ?? null;
  if (host === undefined && rule) host = substitute(rule, splitPath(headers.get(":path") ?? "")[0]) ?? null;
  return host === null ? undefined : host || (headers.get(":authority") ?? undefined);
}

/** Http::Utility::newUri. */
export function locationOf({ node: { redirect = {} }, match }: EffectiveRoute, headers: Headers): string | undefined {
  const [proto, authority, target] = ["x-forwarded-proto", ":authority", ":path"].map(
    (name) => headers.get(name) ?? "",
  );
  const scheme = stringAt(redirect, "scheme_redirect") || (redirect.https_redirect ? "https" : headers.get(":scheme"));
  const port = numberAt(redirect, "port_redirect");
  const hasUsualPort = authority?.endsWith(proto === "https" ? ":443" : ":80");
  const dropsPort = port !== undefined || (scheme !== proto && hasUsualPort);
  const host = stringAt(redirect, "host_redirect") ?? (dropsPort ? withoutPort(authority ?? "") : authority);

  const fixed = stringAt(redirect, "path_redirect");
  const keepsQuery = fixed?.includes("?");
  let path = fixed ? fixed + (keepsQuery ? "" : splitPath(target ?? "")[1]) : rewritten(redirect, match, target ?? "");
  if (path === undefined) return undefined;
  if (redirect.strip_query && !keepsQuery) [path] = splitPath(path);
  return `${scheme}://${host}${port === undefined ? "" : `:${port}`}${/^(\/|$)/.test(path) ? "" : "/"}${path}`;
}
