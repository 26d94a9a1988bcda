import type { Redactor } from "../../findings/redactor.js";
import { isList, isObject, type Json, type JsonObject, type Path } from "../../lib/json.js";
import { nearest, quoted } from "../../lib/text.js";
import { isTypoOf } from "../../lib/typo.js";
import { addressOf } from "../../xds/address.js";
import type { ResourceType } from "../../xds/resource.js";
import { snakeCase } from "../../xds/schema.js";
import type { PointerWording } from "./pointer.js";

/** The search is for a message only, so it stops early in a large route table. */
const mostNames = 2_000;

/** Where each name of a list item is first found. */
function namesIn(node: Json, path: Path, found: Map<string, Path>): Map<string, Path> {
  if (isObject(node) && typeof node.name === "string" && typeof path.at(-1) === "number" && !found.has(node.name))
    found.set(node.name, path);
  const members = isList(node) ? node.entries() : isObject(node) ? Object.entries(node) : [];
  for (const [key, member] of members) {
    if (found.size >= mostNames) break;
    if (typeof member === "object" && key !== "metadata") namesIn(member, [...path, key], found);
  }
  return found;
}

/** What to write instead of a JSONPath that matches nothing in `target`. */
export function describeSelector(
  jsonPath: string,
  type: ResourceType,
  name: string,
  target: JsonObject,
  redactor: Redactor,
): Omit<PointerWording, "cause"> {
  const camel = /\.([a-z0-9]+[A-Z]\w*)/.exec(jsonPath.replace(/'[^']*'|"[^"]*"/g, ""))?.[1];
  // The keys of a map or a Struct are as their author wrote them.
  const camelInKey = /\b(filter_metadata|typed_filter_metadata|json_format|context_extensions)\b/.test(jsonPath);
  if (camel)
    return { fix: `write ${snakeCase(camel)}: Envoy Gateway patches the snake_case form`, targetMayCome: camelInKey };
  const sought = /@\.name\s*==\s*['"]([^'"]+)['"]/.exec(jsonPath)?.[1];
  const visible = [...(sought ? namesIn(target, [], new Map()) : [])]
    .filter(([, path]) => redactor.maySee({ type, name, address: addressOf(target, path) }))
    .map(([known]) => known);
  const unknown = sought !== undefined && !visible.includes(sought) ? sought : undefined;
  const typo = unknown && visible.find((known) => isTypoOf(unknown, known));
  const meant = typo ?? (unknown && nearest(unknown, visible));
  const fix = meant
    ? `select the name ${quoted(meant)}`
    : "select something that exists, by snake_case names, and put the member to be added in path";
  return { fix, targetMayCome: !typo };
}
