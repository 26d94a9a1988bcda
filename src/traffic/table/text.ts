import { numberAt, objectsAt, stringAt, type Json, type JsonObject } from "../../lib/json.js";
import { clip } from "../../lib/text.js";
import { templateOf } from "../request/template.js";
import { gapNames, protectionNames } from "./protections.js";
import type { Entry, Protection } from "./types.js";

function pathText(match: JsonObject): string {
  const { path, prefix, path_separated_prefix: segments } = match;
  if (typeof path === "string") return `${path} (exact)`;
  if (typeof segments === "string") return segments;
  if (typeof prefix === "string") return prefix === "/" ? "/" : `${prefix}*`;
  const regex = stringAt(match, "safe_regex", "regex");
  if (regex !== undefined) return `~${regex}`;
  return match.connect_matcher ? "CONNECT" : (templateOf(match) ?? "");
}

/** A value that a request must have can be a credential, so only the method's is shown. */
function conditionText(noun: string, condition: Json): string {
  const [name = "", exact] = [stringAt(condition, "name"), stringAt(condition, "string_match", "exact")];
  return name === ":method" && exact && !(condition as JsonObject).invert_match ? `method ${exact}` : `${noun} ${name}`;
}

/** Such as `/admin with header x-team`. A path stands for itself and all below it, as a PathPrefix does. */
export function matchText(match: JsonObject): string {
  const conditions = [
    ...objectsAt(match, "headers").map((each) => conditionText("header", each)),
    ...objectsAt(match, "query_parameters").map((each) => conditionText("query", each)),
    ...objectsAt(match, "cookies").map((each) => conditionText("cookie", each)),
    ...(match.grpc ? ["gRPC"] : []),
    ...(numberAt(match, "runtime_fraction", "default_value", "numerator") === undefined ? [] : ["a random draw"]),
  ];
  return clip(`${pathText(match)}${conditions.length > 0 ? ` with ${conditions.join(", ")}` : ""}`, 200);
}

export const entryText = ({ protocol, port, transport }: Entry): string =>
  `${protocol === "HTTPS" && transport === "udp" ? "HTTP/3" : protocol} :${port}`;

export const protectionText = ({ kind, gaps }: Pick<Protection, "kind" | "gaps">): string =>
  `${protectionNames[kind]}${gaps.length > 0 ? `, which ${gaps.map((gap) => gapNames[gap]).join(" and ")}` : ""}`;
