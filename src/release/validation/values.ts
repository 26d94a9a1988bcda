import { child, equal, isList, isObject, listAt, type Json, type Path } from "../../lib/json.js";
import { clip } from "../../lib/text.js";
import type { CrdRule, Crds, Shape } from "../crds.js";
import { identityOf, misfitsOf, type Misfit } from "./keywords.js";
import { hasPlaceholder, placeholderAt, type Refusal } from "./refusal.js";
import { tryRule } from "./rules.js";

interface Node {
  readonly path: Path;
  readonly value: Json;
  /** What is stored in its place. */
  readonly old?: Json;
  readonly shape: Shape;
}

function childrenOf({ path, value, old, shape }: Node, { shapes }: Crds): Node[] {
  const node = (key: string | number, member: Json, was: Json | undefined, index = shape.each): Node | [] =>
    index === undefined ? [] : { path: [...path, key], value: member, old: was, shape: shapes[index] ?? {} };
  if (isObject(value)) {
    const { fields = {} } = shape;
    return Object.entries(value).flatMap(([key, member]) =>
      node(key, member, child(old, key), Object.hasOwn(fields, key) ? fields[key] : undefined),
    );
  }
  if (!isList(value)) return [];
  const { unique = [] } = shape;
  const stored = new Map(unique.length > 0 ? listAt(old).map((item) => [identityOf(item, unique), item]) : []);
  return value.flatMap((item, at) =>
    node(at, item, stored.size > 0 ? stored.get(identityOf(item, unique)) : undefined),
  );
}

/** Outermost first. The API server does not hold against an update what that leaves unchanged. */
function changedNodes(node: Node, crds: Crds): Node[] {
  if (node.old !== undefined && equal(node.old, node.value)) return [];
  return [node, ...childrenOf(node, crds).flatMap((inner) => changedNodes(inner, crds))];
}

/** With those of `allOf`, `anyOf`, `oneOf` and `not`. */
function misfitsAt({ value, shape }: Node, crds: Crds): Misfit[] {
  const against = (index: number): Misfit[] =>
    changedNodes({ path: [], value, shape: crds.shapes[index] ?? {} }, crds).flatMap((inner) =>
      misfitsAt(inner, crds).map((misfit) => ({ ...misfit, at: [...inner.path, ...(misfit.at ?? [])] })),
    );
  const misfits = [...misfitsOf(value, shape), ...(shape.allOf ?? []).flatMap(against)];
  for (const choices of [shape.anyOf, shape.oneOf]) {
    const outcomes = choices?.map(against) ?? [];
    const fitting = outcomes.filter((outcome) => outcome.length === 0).length;
    const [first] = outcomes[0] ?? [];
    const causes = outcomes.flatMap(([misfit]) => (misfit && equal(misfit.at, first?.at) ? misfit.cause : []));
    if (first && fitting === 0) misfits.push({ at: first.at, cause: causes.join(" and ") });
    if (fitting > 1 && choices === shape.oneOf) misfits.push({ cause: "it has more than one of its forms" });
  }
  if (shape.not !== undefined && against(shape.not).length === 0) misfits.push({ cause: "its value is ruled out" });
  return misfits;
}

/** Whether the value, or a field of it that the rule names, is yet to be filled in. */
function readsPlaceholder({ rule }: CrdRule, node: Node, crds: Crds): boolean {
  const { value } = node;
  if (typeof value === "string") return hasPlaceholder(value);
  if (isObject(value) && !node.shape.fields && Object.keys(value).some(hasPlaceholder)) return true;
  return childrenOf(node, crds).some(
    (inner) =>
      (!node.shape.fields || rule.includes(String(inner.path.at(-1)))) && readsPlaceholder({ rule }, inner, crds),
  );
}

function ruleRefusals(node: Node, crds: Crds): Refusal[] {
  const { path, value, old, shape } = node;
  return (shape.rules ?? []).flatMap((index): Refusal | [] => {
    const rule = crds.rules[index];
    const outcome = rule && tryRule(rule, value, old, shape, crds);
    if (!outcome || outcome.kind === "holds") return [];
    const named = `the rule ${JSON.stringify(clip((rule.message ?? rule.rule).trim().replace(/\.$/, ""), 300))}`;
    if (outcome.kind === "unsupported") return { path, sort: "unchecked", cause: `${named} was not checked` };
    if (readsPlaceholder(rule, node, crds)) return placeholderAt(path);
    const missing = outcome.kind === "error" && outcome.missing;
    return {
      path,
      sort: "release",
      cause: missing ? `${named} reads ${missing}, which is not set` : `it breaks ${named}`,
    };
  });
}

/** What the schema and its CEL rules refuse in a value that has its defaults, and no field of the wrong type. */
export function valueRefusals(value: Json, old: Json | undefined, shape: Shape, crds: Crds): Refusal[] {
  const nodes = changedNodes({ path: [], value, old, shape }, crds);
  const refusals = new Map<string, Refusal>();
  let blocked = false;
  for (const node of nodes) {
    for (const { at = [], blocksRules, ...misfit } of misfitsAt(node, crds)) {
      const path = [...node.path, ...at];
      const written = at.reduce<Json | undefined>(child, node.value);
      const waits = typeof written === "string" && hasPlaceholder(written);
      const key = JSON.stringify(path);
      if (!refusals.has(key)) refusals.set(key, waits ? placeholderAt(path) : { path, sort: "release", ...misfit });
      blocked ||= Boolean(blocksRules) && !waits;
    }
  }
  return [...refusals.values(), ...(blocked ? [] : nodes.flatMap((node) => ruleRefusals(node, crds)))];
}
