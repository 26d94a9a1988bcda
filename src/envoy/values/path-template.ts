import { all, must, repeats, type Check } from "../compose.js";
import { inEnvoy } from "../versions.js";

// The grammar of source/extensions/path/uri_template_lib/uri_template_internal.cc.

const literal = /^[\w.~%!$&'()+,;:@=*-]*$/;
const variableName = /^[a-zA-Z]\w*$/;
const [mostVariables, longestName] = [5, 16];

/** A segment, where the slashes inside braces do not count. */
const segment = /(?:[^/{]|\{[^}]*\}?)*\/?/g;

interface Parts {
  readonly variables: string[];
  /** Each wildcard in order, with `*` for a variable that has no pattern. */
  readonly globs: string[];
}

function variableProblem(body: string, { variables, globs }: Parts): string | undefined {
  const [, name = "", pattern = "*"] = /^([^=]*)(?:=(.*))?$/.exec(body) ?? [];
  if (!variableName.test(name) || name.length > longestName)
    return `a variable's name is a letter and up to ${longestName - 1} more letters, digits or underscores`;
  variables.push(name);
  for (const part of pattern.split("/")) {
    if (part === "*" || part === "**") globs.push(part);
    else if (part === "" || part.startsWith("*") || !literal.test(part)) return "a variable's pattern is not valid";
  }
  return undefined;
}

function segmentProblem(text: string, parts: Parts): string | undefined {
  const bare = text.replace(/\/$/, "");
  if (bare === "") return text === "" ? undefined : "it has an empty segment";
  const [, glob, suffix] = /^(\*\*?)(.*)$/.exec(bare) ?? [];
  if (glob) parts.globs.push(glob);
  if (suffix && bare !== text) return "only the last segment may have text after a wildcard";
  const [, before = bare, body, after = ""] = (glob ? null : /^([^{]*)\{([^}]*)\}(.*)$/.exec(bare)) ?? [];
  if (!literal.test(before + after)) return "a segment has a character that is not allowed, or two variables";
  return body === undefined ? undefined : variableProblem(body, parts);
}

function parseMatch(template: string): Parts | string {
  if (!/^\/[!-~]*$/.test(template)) return "it must start with / and hold only visible ASCII characters";
  const parts: Parts = { variables: [], globs: [] };
  for (const [text] of template.slice(1).matchAll(segment)) {
    const problem = segmentProblem(text, parts);
    if (problem) return problem;
  }
  if (parts.variables.length > mostVariables) return `it has more than ${mostVariables} variables`;
  if (repeats(parts.variables, String).length > 0) return "it repeats a variable";
  return parts.globs.slice(0, -1).includes("**") ? "a wildcard or a variable follows **" : parts;
}

/** Undefined where the template is not valid. */
export function capturedBy(template: string): string[] | undefined {
  const parts = parseMatch(template);
  return typeof parts === "string" ? undefined : parts.variables;
}

export const usedBy = (rewrite: string): string[] => [...rewrite.matchAll(/\{(\w+)\}/g)].map(([, name = ""]) => name);

const wellFormed: Check<string> = (template, { report }) => {
  const parts = parseMatch(template);
  if (typeof parts === "string") report("PW219", [], `the path template is not valid: ${parts}`, "correct it");
};

/** Text before a variable, or after one in any segment but the last, came with 1.39. */
const wholeSegments = must(
  (template: string) => !/[^/]\{|\}[^/]+\//.test(template),
  "a variable shares its segment with other text",
  "give it a segment of its own, or use Envoy 1.39 or later",
  "PW219",
);

export const matchTemplate: Check<string> = all(wellFormed, inEnvoy({ before: "1.39" }, wholeSegments));

export const rewriteTemplate: Check<string> = (template, { report }) => {
  const text = template.replace(/\{[a-zA-Z]\w*\}/g, "x");
  if (text.startsWith("/") && !text.includes("//") && literal.test(text.replaceAll("/", ""))) return;
  const fix = "start it with /, and use only path characters and variables such as {id}";
  report("PW219", [], "the rewrite template is not valid", fix);
};
