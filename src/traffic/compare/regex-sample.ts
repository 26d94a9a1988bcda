import { compilePattern } from "../request/strings.js";

const token =
  /\(\?[a-zA-Z-]+\)|\((?:\?(?:P?<\w+>|[a-zA-Z-]*:))?|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]|\\[pPx]\{[^}]*\}|\\.|(?:[*+?]|\{\d+(?:,\d*)?\})\??|./gs;

const longest = 1000;

/** For a class or an escape. */
function characterIn(atom: string): string {
  const regex = compilePattern(atom);
  return [..."x1aX-_./", ...atom].find((character) => regex?.matches(character)) ?? "";
}

/**
 * A short text that an RE2 pattern is likely to match: the first of each alternative, and the fewest repeats. The caller
 * must test it.
 */
export function sampleOf(pattern: string): string {
  const open = [{ parts: [] as string[], isDone: false }];
  for (const [text] of pattern.slice(0, longest).matchAll(token)) {
    const closed = text === ")" && open.length > 1 ? open.pop() : undefined;
    const group = open.at(-1) ?? { parts: [], isDone: true };
    const [, operator, least] = /^(?:([*+?])|\{(\d+)\D)/.exec(text) ?? [];
    if (text.startsWith("(")) {
      if (!text.endsWith(")")) open.push({ parts: [], isDone: false });
    } else if (text === "|") group.isDone = true;
    else if (group.isDone || text === "^" || text === "$") continue;
    else if (closed) group.parts.push(closed.parts.join(""));
    else if (operator ?? least) {
      const times = Math.min(longest, Number(least ?? operator === "+"));
      group.parts.push((group.parts.pop() ?? "").repeat(times).slice(0, longest));
    } else group.parts.push(text === "." || text.length > 1 ? characterIn(text) : text);
  }
  return open[0]?.parts.join("") ?? "";
}
