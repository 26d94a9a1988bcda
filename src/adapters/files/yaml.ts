import { isNode, LineCounter, parseAllDocuments, visit, type Document, type ScalarTag } from "yaml";
import { messageOf } from "../../lib/errors.js";
import { nestsDeeperThan, type Json, type Path } from "../../lib/json.js";
import { InputError } from "./text.js";

export const maxNesting = 256;

/** kubectl reads YAML 1.1, in which `no` is false and `0644` is octal. A check must see what it would send. */
const kubectlScalars: ScalarTag[] = [
  { tag: "tag:yaml.org,2002:bool", default: true, test: /^(?:y|Y|yes|Yes|YES|on|On|ON)$/, resolve: () => true },
  { tag: "tag:yaml.org,2002:bool", default: true, test: /^(?:n|N|no|No|NO|off|Off|OFF)$/, resolve: () => false },
  { tag: "tag:yaml.org,2002:int", default: true, test: /^[-+]?0[0-7]+$/, resolve: (text) => parseInt(text, 8) },
  {
    tag: "tag:yaml.org,2002:int",
    default: true,
    test: /^[-+]?[1-9]\d*(?:_\d+)+$/,
    resolve: (text) => Number(text.replaceAll("_", "")),
  },
];

export interface ParsedDocument {
  readonly value: Json;
  /** The line of the deepest node on the path that the file has. */
  readonly lineOf: (path: Path) => number;
}

/** A lone CR is a line break in YAML, which the library does not know. */
export const withLineBreaks = (text: string): string => text.replace(/\r(?!\n)/g, "\n");

/** The documents of a YAML or JSON text, empty ones left out. */
export function parseDocuments(text: string, label: string): ParsedDocument[] {
  const lineCounter = new LineCounter();
  const documents = parseAllDocuments(withLineBreaks(text), {
    lineCounter,
    merge: true,
    prettyErrors: false,
    logLevel: "error",
    customTags: (tags) => [...kubectlScalars, ...tags],
  });
  return documents.flatMap((document) => {
    const lineOf = (path: Path): number => lineCounter.linePos(offsetOf(document, path)).line;
    const [error] = document.errors;
    if (error)
      throw new InputError(`${label}:${lineCounter.linePos(error.pos[0]).line}: ${withoutSource(error.message)}`);
    const value = valueOf(document, (offset) => `${label}:${lineCounter.linePos(offset).line}`);
    return value === null ? [] : [{ value, lineOf }];
  });
}

/** The parser quotes the text that it stopped at, which may be a password. */
const withoutSource = (message: string): string => message.replace(/((?<! ): | "| \\).*| !\S+/s, "");

function unresolvedAliasIn(document: Document): number | undefined {
  let offset: number | undefined;
  visit(document, {
    Alias(_, alias) {
      offset = alias.resolve(document) ? undefined : alias.range?.[0];
      return offset === undefined ? undefined : visit.BREAK;
    },
  });
  return offset;
}

function valueOf(document: Document, placeAt: (offset: number) => string): Json {
  const place = placeAt(offsetOf(document, []));
  let value: Json;
  try {
    value = document.toJS({ maxAliasCount: 10_000 }) as Json;
  } catch (cause) {
    const alias = unresolvedAliasIn(document);
    if (alias === undefined) throw new InputError(`${place}: ${withoutSource(messageOf(cause))}`);
    throw new InputError(`${placeAt(alias)}: an alias has no anchor before it; quote a value that starts with *`);
  }
  if (nestsDeeperThan(value, maxNesting))
    throw new InputError(
      `${place}: the document nests more than ${maxNesting} levels deep, or an alias refers to itself`,
    );
  return value;
}

function offsetOf(document: Document, path: Path): number {
  for (let depth = path.length; depth >= 0; depth--) {
    const node = document.getIn(path.slice(0, depth), true);
    if (isNode(node) && node.range) return node.range[0];
  }
  return 0;
}
