import { equal, toPointer, type Path } from "../../lib/json.js";
import type { Outcome } from "../../patch/operation.js";
import type { Patch } from "../../patch/policy.js";
import { chainsOf } from "../../traffic/walk.js";
import { snakeCase } from "../../xds/schema.js";
import { follow, pathTokens, tokensOf } from "../pointer.js";
import { startsOf, targetOf, type Bench, type Rewrite } from "../trial.js";

const spelling = "field names are spelt in snake_case";

/** Only the schema can tell a lowerCamel field from a map key with capitals. */
export function camelCasePointers(patch: Patch, _outcome: Outcome, bench: Bench): Rewrite | undefined {
  const respelt = (pointer: string | undefined, tokens: string[] | undefined, start?: Path): string | undefined => {
    if (!tokens || !start) return pointer;
    const names = follow([...start, ...tokens], patch, bench).map(({ token }) => token);
    return equal(names.slice(start.length), tokens) ? pointer : toPointer(names.slice(start.length));
  };
  if (!/[A-Z]/.test(`${patch.path}${patch.from}`)) return undefined;
  const path = respelt(patch.path, pathTokens(patch), startsOf(patch, bench)[0]);
  const from = respelt(patch.from, tokensOf(patch.from ?? ""), []);
  return path === patch.path && from === patch.from ? undefined : { patch: { ...patch, path, from }, reason: spelling };
}

/** Quoted text and regular expressions are matched first, so that they are passed over. */
const literalOrMember = /'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\/(?:\\.|[^/\\])*\/|(?:^|\.)([a-z]\w*)/g;

/** Members of Envoy Gateway's own metadata, which are keys and not fields. */
const metadataKeys = new Set(["sectionName"]);

export function camelCaseJsonPath(patch: Patch, outcome: Outcome): Rewrite | undefined {
  if (outcome.kind !== "no-match") return undefined;
  const jsonPath = patch.jsonPath?.replace(literalOrMember, (text, name?: string) =>
    name === undefined || metadataKeys.has(name) ? text : snakeCase(text),
  );
  return jsonPath === patch.jsonPath ? undefined : { patch: { ...patch, jsonPath }, reason: spelling };
}

/** A missing map key or list item may be a typo for another, so only fields are created. */
export function replaceOfAbsentField(patch: Patch, outcome: Outcome, bench: Bench): Rewrite | undefined {
  const tokens = pathTokens(patch);
  if (patch.op !== "replace" || outcome.kind !== "pointer" || !tokens) return undefined;
  const lacksOnlyFields = startsOf(patch, bench).every((start) => {
    const hops = follow([...start, ...tokens], patch, bench);
    return hops.at(-1)?.field && hops.every(({ field, node }) => field ?? node !== undefined);
  });
  if (!lacksOnlyFields) return undefined;
  return { patch: { ...patch, op: "add" }, reason: "replace became add, because the field is not set yet" };
}

const toOnlyChain = [
  [/^\/default_?[fF]ilter_?[cC]hain(?=\/)/, "/filter_chains/0"],
  [/^(\$?\.?)default_filter_chain\b/, "$1filter_chains[0]"],
] as const;

const toDefaultChain = [
  [/^\/filter_?[cC]hains\/0(?=\/)/, "/default_filter_chain"],
  [/^(\$?\.?)filter_chains\[[0*]\]/, "$1default_filter_chain"],
] as const;

/** Plain HTTP is served by `default_filter_chain` and TLS by `filter_chains`. With one chain in all, it is the one meant. */
export function wrongFilterChain(patch: Patch, outcome: Outcome, bench: Bench): Rewrite | undefined {
  const [only, another] = chainsOf(targetOf(patch, bench));
  if (outcome.kind === "applied" || !only || another) return undefined;
  const [[pointer, newPointer], [expression, newExpression]] = only.isDefault ? toDefaultChain : toOnlyChain;
  const moved = {
    ...patch,
    path: patch.jsonPath === undefined ? patch.path?.replace(pointer, newPointer) : patch.path,
    jsonPath: patch.jsonPath?.replace(expression, newExpression),
    from: patch.from?.replace(pointer, newPointer),
  };
  if (moved.path === patch.path && moved.jsonPath === patch.jsonPath && moved.from === patch.from) return undefined;
  return { patch: moved, reason: `the listener's only filter chain is ${newPointer}` };
}
