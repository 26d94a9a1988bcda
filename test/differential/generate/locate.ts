import { stringAt, toPointer, valueAt, type JsonObject, type Path } from "../../../src/lib/json.js";
import { quote } from "../../../src/patch/jsonpath/index.js";
import type { Random } from "./random.js";

function itemSelector(list, index: number, random: Random) {
  const name = stringAt(list[index], "name");
  const byPosition = [`${index}`, `${index - list.length}`, "*", `${index}:`, `${index},0`, `:${index + 1}`];
  if (name === undefined || random.chance(0.3)) return `[${random.pick(byPosition)}]`;
  const [whole, ending] = [quote(name), name.slice(-4).replace(/\W/g, ".")];
  const filters = [
    `@.name == ${whole}`,
    `@.name == ${whole}`,
    `@.name != ${whole}`,
    `@.name in [${whole}, 'absent']`,
    `@.name =~ /${ending}$/`,
    `match(@.name, '.*${ending}')`,
    `@.name && search(@['name'], "${ending}")`,
    `length(@.name) >= ${name.length} || @.absent`,
  ];
  return `[?(${random.pick(filters)})]`;
}

function jsonPathTo(resource: JsonObject, path: Path, random: Random) {
  const segments = path.map((key, depth) => {
    if (typeof key === "number") return itemSelector(valueAt(resource, ...path.slice(0, depth)), key, random);
    return /^\w+$/.test(key) && random.chance(0.9) ? `.${key}` : `[${quote(key)}]`;
  });
  const from = random.below(segments.length);
  if (segments[from].startsWith(".") && random.chance(0.25)) return `$.${segments.slice(from).join("")}`;
  return `$${segments.join("")}`;
}

/** `path`, or `jsonPath` for a part of the way that exists and `path` for the rest. A JSONPath may match more places. */
export function locator(resource: JsonObject, path: Path, random: Random) {
  const existing = path.filter((_, depth) => valueAt(resource, ...path.slice(0, depth + 1)) !== undefined).length;
  if (existing === 0 || random.chance(0.65)) return { path: toPointer(path) };
  const split = random.chance(0.7) ? existing : 1 + random.below(existing);
  const jsonPath = jsonPathTo(resource, path.slice(0, split), random);
  return split < path.length ? { jsonPath, path: toPointer(path.slice(split)) } : { jsonPath };
}
