import { Budget } from "../../lib/budget.js";
import { child, isList, type Json, type JsonObject, type Path } from "../../lib/json.js";
import type { Touch } from "../../patch/draft.js";
import { dialectOf, locate } from "../../patch/jsonpath/index.js";
import { limits, type Step } from "../../patch/replay.js";
import { elementsAt } from "../../traffic/walk.js";
import { addressOf, resolve } from "../../xds/address.js";
import type { Schema } from "../../xds/schema.js";

/* An operation that fails still reads: its error can show a value, or tell a right guess from a wrong one. */

/** Of `virtual_hosts/0/routes/0`. Nothing deeper has another owner. */
const routeDepth = 4;

const tokensOf = (pointer: string): string[] => pointer.split("/").slice(1);

function touchAt(root: JsonObject, tokens: Path, op: string): Touch {
  let node: Json | undefined = root;
  const path = tokens.slice(0, routeDepth).map((token) => {
    const key = isList(node) ? (Number(token) < 0 ? node.length + Number(token) : Number(token)) : token;
    node = child(node, key);
    return key;
  });
  const shifts = tokens.length === routeDepth && op !== "replace";
  const effect = op === "test" ? "read" : !shifts ? "set" : op === "remove" ? "remove" : "insert";
  return { effect, address: addressOf(root, path) };
}

/** Where an operation on a route table was aimed, if it got as far as editing. */
function targetsOf({ patch: { jsonPath, path = "" }, outcome }: Step, root: JsonObject, schema: Schema): Path[] {
  if (!["pointer", "parse", "constraint"].includes(outcome.kind)) return [];
  if (jsonPath === undefined) return [tokensOf(path)];
  const suffix = path ? path.replace(/^\//, "").split("/") : [];
  return locate(jsonPath, root, dialectOf(schema), new Budget(limits.stepsPerOperation)).map((match) => [
    ...match,
    ...suffix,
  ]);
}

/** What a failed operation on a route table would have touched. A write outside every host is only a typo. */
export function attemptedTouches(step: Step, schema: Schema): Touch[] {
  const { patch, input } = step;
  const root = input.first("RouteConfiguration", patch.name);
  if (!root) return [];
  const read = patch.from ?? (patch.op === "test" && patch.jsonPath === undefined ? patch.path : undefined);
  const targets = targetsOf(step, root, schema)
    .map((tokens) => touchAt(root, tokens, patch.op))
    .filter(
      ({ effect, address }) => effect === "read" || (elementsAt(address).host && resolve(root, address.slice(0, 2))),
    );
  return read === undefined ? targets : [touchAt(root, tokensOf(read), "test"), ...targets];
}
