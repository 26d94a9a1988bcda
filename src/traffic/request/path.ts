import type { JsonObject } from "../../lib/json.js";
import { inRange } from "../../release/version.js";
import type { Schema } from "../../xds/schema.js";
import { splitPath } from "./request.js";

export type Normalised =
  | { readonly kind: "continue" | "redirect"; readonly path: string }
  | { readonly kind: "reject"; readonly reason: string };

const escaped = (character: string): string => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;

const hexDigit = "(?:[0-9a-f]|%3[0-9]|%[46][1-6])";
/** A `%` that would start an escape only once what follows it has been decoded. */
const nestedEscape = new RegExp(`%(?![0-9a-f]{2})(?=${hexDigit}{2})`, "gi");

function decodeUnreserved(escape: string): string {
  const character = String.fromCharCode(parseInt(escape.slice(1), 16));
  return /[\w.~-]/.test(character) ? character : escape;
}

/** The Envoy of v1.8 does not know that `;` starts the parameters of one segment. That came with 1.39.1. */
const knowsParameters = ({ version }: Schema): boolean => inRange(version, { since: "v1.9" });

/** The part of the path that routes are matched against, without the query. */
export function pathToMatch(target: string, table: JsonObject, schema: Schema): string {
  const [path] = splitPath(target);
  if (!table.ignore_path_parameters_in_path_matching) return path;
  return path.replace(knowsParameters(schema) ? /;[^/]*/g : /;.*/, "");
}

/** Chromium's canonicaliser, as Envoy has it. */
function canonical(path: string, schema: Schema): string {
  const segments = path
    .replace(nestedEscape, "%25")
    .replace(/%[0-9a-f]{2}/gi, decodeUnreserved)
    .replace(/["<>^`{|}]/g, escaped)
    .split(/[/\\]/)
    .slice(1);
  const dotSegment = knowsParameters(schema) ? /^(\.\.?)(?:;|$)/ : /^(\.\.?)$/;
  const kept: string[] = [];
  for (const [index, segment] of segments.entries()) {
    const dots = dotSegment.exec(segment)?.[1];
    if (dots === "..") kept.pop();
    if (!dots) kept.push(segment);
    else if (index === segments.length - 1) kept.push("");
  }
  return `/${kept.join("/")}`;
}

const mergeSlashes = (path: string): string =>
  path.includes("//") ? `/${path.split("/").filter(Boolean).join("/")}${path.endsWith("/") ? "/" : ""}` : path;

/** ConnectionManagerUtility::maybeNormalizePath, for a connection manager with this config. */
export function normalisePath(target: string, manager: JsonObject, schema: Schema): Normalised {
  const [written, query] = splitPath(target);
  const action = manager.path_with_escaped_slashes_action;
  const hasEscapedSlash = /%2f|%5c/i.test(written);
  if (hasEscapedSlash && action === "REJECT_REQUEST")
    return { kind: "reject", reason: "the path has an escaped slash" };
  const unescapes = hasEscapedSlash && (action === "UNESCAPE_AND_REDIRECT" || action === "UNESCAPE_AND_FORWARD");
  let path = unescapes ? written.replace(/%2f/gi, "/").replace(/%5c/gi, "\\") : written;
  if (manager.normalize_path === true) {
    if (path.includes("%00")) return { kind: "reject", reason: "the path has an escaped NUL" };
    path = canonical(path, schema);
  }
  if (manager.merge_slashes === true) path = mergeSlashes(path);
  return { kind: unescapes && action === "UNESCAPE_AND_REDIRECT" ? "redirect" : "continue", path: path + query };
}
