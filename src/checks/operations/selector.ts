import { insteadOf, namesText } from "../../findings/not-found.js";
import type { Redactor } from "../../findings/redactor.js";
import { Budget, LimitExceeded } from "../../lib/budget.js";
import { isList, valueAt, type JsonObject, type Path } from "../../lib/json.js";
import { isTypoOf } from "../../lib/typo.js";
import { dialectOf, JsonPathError, lastMatches } from "../../patch/jsonpath/index.js";
import { limits } from "../../patch/replay.js";
import { addressOf } from "../../xds/address.js";
import type { ResourceType } from "../../xds/resource.js";
import { snakeCase, type Schema } from "../../xds/schema.js";
import type { PointerWording } from "./pointer.js";
import { namesAt } from "./present.js";

/** The search is for a message only, so it stops early in a large route table. */
const mostPlaces = 2_000;

function placesReached(jsonPath: string, target: JsonObject, schema: Schema): { paths: Path[]; key?: string } {
  try {
    return lastMatches(jsonPath, target, dialectOf(schema), new Budget(limits.stepsPerOperation));
  } catch (error) {
    if (error instanceof LimitExceeded || error instanceof JsonPathError) return { paths: [] };
    throw error;
  }
}

/** What to write instead of a JSONPath that matches nothing in `target`. */
export function describeSelector(
  jsonPath: string,
  { type, name }: { type: ResourceType; name: string },
  target: JsonObject,
  schema: Schema,
  redactor: Redactor,
): Omit<PointerWording, "cause"> {
  const camel = /\.([a-z0-9]+[A-Z]\w*)/.exec(jsonPath.replace(/'[^']*'|"[^"]*"/g, ""))?.[1];
  // The keys of a map or a Struct are as their author wrote them.
  const camelInKey = /\b(filter_metadata|typed_filter_metadata|json_format|context_extensions)\b/.test(jsonPath);
  if (camel)
    return { fix: `write ${snakeCase(camel)}: Envoy Gateway patches the snake_case form`, targetMayCome: camelInKey };
  const { paths, key } = placesReached(jsonPath, target, schema);
  const there = paths
    .filter((path) => isList(valueAt(target, ...path)) === (key === undefined))
    .slice(0, mostPlaces)
    .flatMap((path) => namesAt(valueAt(target, ...path), { type, name, address: addressOf(target, path) }, redactor));
  if (there.length === 0)
    return {
      fix: "select something that `patchwarden ls` lists, and put the member to be added in path",
      targetMayCome: true,
    };
  if (key !== undefined)
    return { fix: `for ${key}, ${insteadOf(key, there)}; put a member to be added in path`, targetMayCome: true };
  const sought = [...jsonPath.matchAll(/@\.name\s*==\s*['"]([^'"]+)['"]/g)].at(-1)?.[1];
  const isUnknown =
    sought !== undefined && !there.includes(sought) && !paths.some((path) => passesThrough(target, path, sought));
  return {
    fix: (isUnknown && insteadOf(sought, there)) || `select among those that exist: ${namesText(there)}`,
    targetMayCome: !(isUnknown && there.some((known) => isTypoOf(sought, known))),
  };
}

const passesThrough = (target: JsonObject, path: Path, name: string): boolean =>
  addressOf(target, path).some((part) => typeof part !== "string" && part.name === name);
