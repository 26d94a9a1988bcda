import type { DescMessage } from "@bufbuild/protobuf";
import { child, listAt, toPointer, type JsonObject } from "../../lib/json.js";
import { clip, counted, nearest, quoted, sortOf } from "../../lib/text.js";
import type { PointerError } from "../../patch/draft.js";
import type { Patch } from "../../patch/policy.js";
import { chainsOf } from "../../traffic/walk.js";
import { pathOf } from "../../xds/address.js";
import { follow } from "../../xds/fields.js";
import { unknownField, type Wording } from "../../xds/parse-wording.js";
import { resourceTypes, resourceTypeUrl, type ResourceType } from "../../xds/resource.js";
import { fieldOf, snakeCase, type Schema } from "../../xds/schema.js";
import { namesText, nearName } from "../../findings/not-found.js";
import type { Redactor } from "../../findings/redactor.js";
import { namesAt } from "./present.js";

export interface PointerCase {
  readonly patch: Patch;
  readonly type: ResourceType;
  readonly target: JsonObject;
  readonly error: PointerError;
  /** How many JSONPath matches were edited before this one failed. */
  readonly done: number;
}

/** `targetMayCome` is set where a later change to the Gateway or its routes could make the pointer good. */
export type PointerWording = Wording & { readonly targetMayCome?: boolean };

export function describePointer(problem: PointerCase, schema: Schema, redactor: Redactor): PointerWording {
  const { patch, type, target, error } = problem;
  const spot = { type, name: patch.name, address: error.reached };
  const where = redactor.spot(spot);
  const written = patch[error.source] ?? "";
  const there = (): string[] => namesAt(error.found, spot, redactor);
  const malformed = patch.jsonPath === undefined || error.source === "from" ? malformedPointer(written) : undefined;
  if (malformed) return malformed;
  switch (error.problem) {
    case "root":
    case "no-slash":
      return { cause: `${patch.op} cannot take the whole resource`, fix: "point at a member of it" };
    case "differs":
      return {
        cause: `the test fails: ${where} is ${redactor.value(error.found, spot, target)}`,
        fix: "correct or drop it; a failed test does not stop later operations",
      };
    case "scalar":
      return { cause: `${where} is ${sortOf(error.found)}, so nothing is inside it`, fix: "end the pointer there" };
    case "index":
      return badIndex(problem, where, there());
    case "missing":
      return wrongChain(problem, where) ?? missingMember(problem, where, there(), schema);
  }
}

/** The field that an unknown name is probably a typo for. */
export const meantField = (name: string, { fields }: DescMessage): string | undefined =>
  nearest(
    name,
    fields.map((field) => field.name),
  );

/** A pointer that is wrong whatever the config holds. */
export function malformedPointer(pointer: string): Wording | undefined {
  if (pointer === "") return undefined;
  if (!pointer.includes("/")) {
    const meant = `/${pointer
      .replace(/^\$?\.?/, "")
      .replace(/\[(\d+)\]/g, ".$1")
      .replaceAll(".", "/")}`;
    return {
      cause: `${quoted(pointer)} is not a JSON pointer`,
      fix: `write ${clip(meant, 300)}, or move it to jsonPath`,
    };
  }
  if (!pointer.startsWith("/"))
    return { cause: "the text before a pointer's first slash is discarded", fix: `write /${clip(pointer, 300)}` };
  if (pointer === "/") return { cause: '"/" is the member named "", not the whole resource', fix: 'write path: ""' };
  return pointer.endsWith("/")
    ? { cause: 'a trailing slash asks for a member named ""', fix: `write ${clip(pointer.replace(/\/+$/, ""), 300)}` }
    : undefined;
}

function badIndex({ patch, error, done }: PointerCase, where: string, names: readonly string[]): PointerWording {
  const size = listAt(error.found).length;
  const byName = `select the item by name with jsonPath${names.length > 0 ? `, among ${namesText(names)}` : ""}`;
  if (done > 0 && (patch.op === "remove" || patch.op === "move")) {
    return {
      cause: `each removal shifts the later matches, and ${where} has no item ${error.token} by the time it is reached`,
      fix: "select with a filter such as [?(@.name)], whose matches come last to first",
    };
  }
  if (!/^[+-]?\d+$/.test(error.token)) {
    const fix = error.token === "-" ? "write -1 for the last item; - only appends" : `give an index, or ${byName}`;
    return { cause: `${where} is a list, and ${quoted(error.token)} is not an index`, fix };
  }
  const fix = patch.op === "add" && error.isLast ? `use an index from 0 to ${size}, or - to append` : byName;
  return {
    cause: `${where} has ${counted(size, "item")}, so index ${clip(error.token)} is out of range`,
    fix,
    targetMayCome: true,
  };
}

/** Plain HTTP is served by `default_filter_chain`, and HTTPS and TCP by `filter_chains`. */
function wrongChain({ patch, type, target, error }: PointerCase, where: string): PointerWording | undefined {
  if (type !== "Listener" || error.reached.length > 0) return undefined;
  const written = patch[error.source] ?? "";
  const chains = chainsOf(target).filter(({ isDefault }) => !isDefault).length;
  let meant: string | undefined;
  if (error.token === "default_filter_chain" && chains > 0)
    meant = written.replace("/default_filter_chain", "/filter_chains/0");
  if (error.token === "filter_chains" && chainsOf(target).some(({ isDefault }) => isDefault))
    meant = written.replace(/^\/filter_chains\/[^/]*/, "/default_filter_chain");
  if (meant === undefined) return undefined;
  const more = chains > 1 ? `, and likewise for its other ${counted(chains - 1, "chain")}` : "";
  return { cause: `${where} has no ${error.token}`, fix: `write ${clip(meant, 300)}${more}`, targetMayCome: true };
}

function missingMember(
  { patch, type, target, error }: PointerCase,
  where: string,
  keys: readonly string[],
  schema: Schema,
): PointerWording {
  const { token, found } = error;
  const { message } = follow(target, schema.resource(type), pathOf(error.reached), schema);
  const field = message && fieldOf(message, token);
  if (field && field.name !== token) {
    const meant =
      patch.jsonPath === undefined ? (patch[error.source] ?? "").split("/").map(snakeCase).join("/") : field.name;
    return {
      cause: `Envoy Gateway patches the snake_case form, in which ${where} has no ${quoted(token)}`,
      fix: `write ${clip(meant, 300)}`,
    };
  }
  if (message && !field) {
    const other =
      error.reached.length === 0
        ? resourceTypes.find((candidate) => fieldOf(schema.resource(candidate), token))
        : undefined;
    if (other)
      return {
        cause: `${token} is a field of a ${other}, not of a ${type}`,
        fix: `set type to ${resourceTypeUrl(other)}`,
      };
    const wording = unknownField(token, message);
    // Behind an Any, another type may come to stand at that position.
    return {
      cause: `${wording.cause} (${where})`,
      fix: wording.fix,
      targetMayCome: child(found, "@type") !== undefined && !meantField(token, message),
    };
  }
  const similar = message ? undefined : nearName(token, keys);
  const others = !message && keys.length > 0 ? `, only ${namesText(keys, token)}` : "";
  const cause = `${where} has no ${clip(token)}${field && !field.message ? " (a field at its default value is absent)" : others}`;
  if (similar) return { cause, fix: `write ${toPointer([similar]).slice(1)}`, targetMayCome: true };
  const fixes: Readonly<Record<string, string>> = {
    replace: "use op: add, which sets a field whether or not it is there",
    remove: "drop the operation",
  };
  return {
    cause,
    fix: (error.source === "path" && fixes[patch.op]) || "point at something that exists, or add it first",
    targetMayCome: true,
  };
}
