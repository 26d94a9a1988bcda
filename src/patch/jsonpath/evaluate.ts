import { child, isList, isObject, type Json, type Path } from "../../lib/json.js";
import { JsonPathError } from "./error.js";
import type { Evaluation } from "./operators.js";
import { charactersPerStep, holds } from "./script.js";
import { slicePositions } from "./slice.js";
import type { Script, Segment } from "./syntax.js";

type Key = string | number;

const isContainer = (node: Json): boolean => typeof node === "object" && node !== null;

function at(node: Json, key: Key): Json {
  const found = child(node, key);
  if (found !== undefined) return found;
  throw new JsonPathError("panic", "a backward slice is applied to an empty list", "use a slice with a positive step");
}

function keysOf(node: Json): Key[] {
  if (isList(node)) return node.map((_, position) => position);
  return isObject(node) ? Object.keys(node) : [];
}

/** ojg's `Locate`. It yields the members of an object in Go's random order, and we in the document's. */
export function locateAll(segments: readonly Segment[], document: Json, evaluation: Evaluation): Path[] {
  const matches: Path[] = [];
  const path: Key[] = [];
  const enter = (node: Json, key: Key, index: number): void => {
    path.push(key);
    visit(index < segments.length ? at(node, key) : null, index);
    path.pop();
  };
  const visit = (node: Json, index: number): void => {
    evaluation.budget.spend();
    const segment = segments[index];
    const last = index === segments.length - 1;
    if (!segment) {
      evaluation.budget.spend(path.length);
      matches.push([...path]);
    } else if (segment.kind === "descent") {
      if (last || isContainer(node)) visit(node, index + 1);
      for (const key of keysOf(node)) enter(node, key, index);
    } else {
      // Locate gives its filters no root, so `$` in them is null.
      for (const key of select(segment, node, null, evaluation)) {
        if (last || isContainer(at(node, key))) enter(node, key, index + 1);
        else evaluation.budget.spend();
      }
    }
  };
  visit(document, 0);
  return matches;
}

function select(segment: Exclude<Segment, { kind: "descent" }>, node: Json, root: Json, evaluation: Evaluation): Key[] {
  switch (segment.kind) {
    case "keys":
      evaluation.budget.spend(segment.keys.length - 1);
      return segment.keys
        .map((key) => (typeof key === "number" && key < 0 && isList(node) ? key + node.length : key))
        .filter((key) => (typeof key === "number") === isList(node) && child(node, key) !== undefined);
    case "wildcard":
      return keysOf(node);
    case "slice":
      return isList(node) ? slicePositions(segment, node.length, evaluation.dialect, root !== null) : [];
    case "filter":
      if (node === null && !evaluation.dialect.standard) {
        throw new JsonPathError(
          "panic",
          "a nested filter is applied to null",
          "start the inner path with @ and a name",
        );
      }
      return (
        withMember(segment.script, node, evaluation) ??
        keysOf(node)
          .reverse()
          .filter((key) => passes(segment.script, at(node, key), root, evaluation))
      );
  }
}

/** A short cut for `@.name == 'text'` on a list, which is how patches pick one of ten thousand routes. */
function withMember(script: Script, list: Json, { budget }: Evaluation): number[] | undefined {
  const [operator, left, right] = script;
  if (operator?.kind !== "operator" || operator.operator !== "==" || script.length !== 3) return undefined;
  if (left?.kind !== "query" || left.query.anchor !== "@" || right?.kind !== "literal") return undefined;
  const [first, ...deeper] = left.query.segments;
  const [key, ...others] = first?.kind === "keys" && deeper.length === 0 ? first.keys : [];
  if (typeof key !== "string" || others.length > 0 || typeof right.value !== "string" || !isList(list))
    return undefined;
  budget.spend(list.length * Math.ceil((right.value.length + 1) / charactersPerStep));
  const positions: number[] = [];
  for (let position = list.length - 1; position >= 0; position--)
    if (child(list[position], key) === right.value) positions.push(position);
  return positions;
}

function passes(script: Script, item: Json, root: Json, evaluation: Evaluation): boolean {
  return holds(
    script,
    ({ kind, query }) => valuesOf(query.segments, kind === "query" && query.anchor === "$" ? root : item, evaluation),
    evaluation,
  );
}

/** ojg's `Get`, which evaluates the paths inside a filter and differs from `Locate` in how it descends. */
function valuesOf(segments: readonly Segment[], root: Json, evaluation: Evaluation): Json[] {
  const values: Json[] = [];
  const visit = (node: Json, index: number, descends: boolean): void => {
    evaluation.budget.spend();
    const segment = segments[index];
    const last = index === segments.length - 1;
    if (!segment) {
      values.push(node);
    } else if (segment.kind === "descent") {
      for (const key of descends ? keysOf(node) : []) {
        if (last || isContainer(at(node, key))) visit(at(node, key), index, true);
        else evaluation.budget.spend();
      }
      visit(node, index + 1, true);
    } else {
      const keys = select(segment, node, root, evaluation);
      // Of several nodes that reach a `..` together, Get looks below the first only.
      let first = true;
      for (const key of segment.kind === "filter" ? keys.reverse() : keys) {
        if (last || segment.kind === "filter" || isContainer(at(node, key))) {
          visit(at(node, key), index + 1, first);
          first = false;
        } else evaluation.budget.spend();
      }
    }
  };
  visit(root, 0, true);
  return values;
}
