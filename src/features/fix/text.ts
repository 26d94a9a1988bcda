import {
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  parseAllDocuments,
  stringify,
  type Pair,
  type ParsedNode,
  type YAMLMap,
  type YAMLSeq,
} from "yaml";
import { InputError } from "../../adapters/files/text.js";
import { parseDocuments } from "../../adapters/files/yaml.js";
import { child, equal, isList, isObject, type Json, type JsonList, type JsonObject } from "../../lib/json.js";

/* Edits YAML or JSON as text, so that comments, quoting and layout stay as they are around what changes. */

interface Splice {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

interface Source {
  readonly text: string;
  readonly isJson: boolean;
}

type Member = Pair<ParsedNode, ParsedNode | null>;

/** kubectl reads YAML 1.1, in which more strings need quotes. */
export const yamlStyle = { compat: "yaml-1.1", lineWidth: 0, aliasDuplicateObjects: false } as const;

const lineStart = ({ text }: Source, offset: number): number => text.lastIndexOf("\n", offset - 1) + 1;

/** The offset of the line break, or of the end of the text. */
const lineEnd = ({ text }: Source, offset: number): number => offset + text.slice(offset).search(/\r?\n|$/);

const indentAt = (source: Source, offset: number): string => " ".repeat(offset - lineStart(source, offset));

/** Where the last value in a node ends. The parser's own range takes in the comments and blank lines after it. */
function endOf(node: ParsedNode | Member, source: Source): number {
  if (isPair(node)) return endOf(node.value ?? node.key, source);
  const last = isCollection(node) && !node.flow ? node.items.at(-1) : undefined;
  return last ? endOf(last, source) : source.text.slice(0, node.range[1]).trimEnd().length;
}

const block = (value: Json, indent: string): string =>
  stringify(value, yamlStyle)
    .trimEnd()
    .replace(/\n(?=.)/g, `\n${indent}`);

function inline(value: Json, source: Source, offset: number): string {
  if (!source.isJson)
    return typeof value === "string" && /^[\w./-]+$/.test(value) ? block(value, "") : JSON.stringify(value);
  const [margin] = /^[ \t]*/.exec(source.text.slice(lineStart(source, offset), offset)) ?? [];
  return JSON.stringify(value, null, margin ? 2 : 0).replaceAll("\n", `\n${margin}`);
}

const insert = (at: number, text: string): Splice => ({ start: at, end: at, text });

/** Takes the line along, unless something else is on it. */
function cut(start: number, end: number, source: Source): Splice {
  const [from, to] = [lineStart(source, start), lineEnd(source, end)];
  const isAlone = (source.text.slice(from, start) + source.text.slice(end, to)).trim() === "";
  return isAlone
    ? { start: from - (source.text[from - 2] === "\r" ? 2 : 1), end: to, text: "" }
    : { start, end, text: "" };
}

/** What goes between two items of a flow collection, given where one starts. */
function separator(source: Source, offset: number): string {
  const margin = source.text.slice(lineStart(source, offset), offset);
  return margin.trim() === "" ? `,\n${margin}` : ", ";
}

function memberText(key: string, value: Json, map: YAMLMap.Parsed, source: Source, at: number): string {
  if (!map.flow) return block({ [key]: value }, indentAt(source, at));
  return `${!source.isJson && /^\w+$/.test(key) ? key : JSON.stringify(key)}: ${inline(value, source, at)}`;
}

function editMap(map: YAMLMap.Parsed, old: JsonObject, next: JsonObject, source: Source): Splice[] | undefined {
  const members = new Map(map.items.map((pair) => [String(isScalar(pair.key) ? pair.key.value : ""), pair]));
  const last = map.items.at(-1);
  const keys = Object.keys(next);
  const changed = keys.filter((key) => !equal(child(old, key), child(next, key)));
  const removed = [...members].filter(([key]) => key in old && !(key in next)).map(([, pair]) => pair);
  if (!last || keys.length === 0) return undefined;
  const edits = changed.flatMap((key): Splice[] => {
    const [own, value] = [members.get(key), child(next, key) ?? null];
    const inner = own?.value && editInside(own.value, child(old, key), value, source);
    if (inner) return inner;
    // A new member takes the place of one that goes, and so keeps its comment.
    const replaced = own ?? removed.shift();
    const following = keys.slice(keys.indexOf(key) + 1).find((later) => members.has(later));
    const [start] = (replaced ?? members.get(following ?? "") ?? last).key.range;
    const text = memberText(key, value, map, source, start);
    const gap = map.flow ? separator(source, start) : `\n${indentAt(source, start)}`;
    if (replaced) return [{ start, end: endOf(replaced, source), text }];
    if (following) return [insert(start, text + gap)];
    return [insert(map.flow ? endOf(last, source) : lineEnd(source, endOf(last, source)), gap + text)];
  });
  if (map.flow && removed.length > 0) return undefined;
  return [...edits, ...removed.map((pair) => cut(pair.key.range[0], endOf(pair, source), source))];
}

function editList(list: YAMLSeq.Parsed, old: JsonList, next: JsonList, source: Source): Splice[] | undefined {
  const last = list.items.at(-1);
  const lastKept = list.items.slice(0, next.length).at(-1);
  if (!last || !lastKept) return undefined;
  const indent = indentAt(source, list.range[0]);
  const edits = list.items
    .slice(0, next.length)
    .flatMap((item, index) => edit(item, old[index], next[index] ?? null, source));
  const added = next.slice(old.length);
  const [start, end] = [lastKept, last].map((item) => endOf(item, source)) as [number, number];
  if (!list.flow) {
    const text = added.length > 0 ? `\n${indent}${block(added, indent)}` : "";
    return [...edits, { start: lineEnd(source, start), end: lineEnd(source, end), text }];
  }
  const text = added.map((item) => separator(source, last.range[0]) + inline(item, source, last.range[0])).join("");
  return [...edits, { start, end, text }];
}

/** Undefined when the node has to be written anew. */
function editInside(node: ParsedNode, old: Json | undefined, next: Json, source: Source): Splice[] | undefined {
  if (equal(old, next)) return [];
  if (isMap(node) && isObject(old) && isObject(next)) return editMap(node, old, next, source);
  return isSeq(node) && isList(old) && isList(next) ? editList(node, old, next, source) : undefined;
}

const edit = (node: ParsedNode, old: Json | undefined, next: Json, source: Source): Splice[] =>
  editInside(node, old, next, source) ?? [
    { start: node.range[0], end: endOf(node, source), text: inline(next, source, node.range[0]) },
  ];

function valuesIn(text: string, label: string): Json[] | undefined {
  try {
    return parseDocuments(text, label).map(({ value }) => value);
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** `text` with each document changed by `revise`. The result is read back, and refused unless it says just that. */
export function withRevisedDocuments(text: string, label: string, revise: (document: Json) => Json): string {
  const old = parseDocuments(text, label).map(({ value }) => value);
  const next = old.map(revise);
  const roots = parseAllDocuments(text, { logLevel: "error" })
    .map(({ contents }) => contents)
    .filter((root): root is ParsedNode => isNode(root) && !(isScalar(root) && root.value === null));
  const source = { text, isJson: /^\s*(\[\s*)?\{\s*"/.test(text) };
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  let [result, done] = ["", 0];
  const splices = roots.flatMap((root, index) => edit(root, old[index], next[index] ?? null, source));
  for (const splice of splices.sort((a, b) => a.start - b.start || a.end - b.end)) {
    result += text.slice(done, splice.start) + splice.text.replaceAll("\n", newline);
    done = splice.end;
  }
  result += text.slice(done);
  if (equal(valuesIn(result, label), next)) return result;
  throw new InputError(
    `${label}: it cannot be edited without changing something else, such as through an alias; write the policy's operations out in full`,
  );
}
