import { RE2JS, RE2JSSyntaxException } from "re2js";
import { LimitExceeded, type Budget } from "../../lib/budget.js";

export const maxRegexSize = 100_000;
/** How many pairs of an instruction and a character take about as long as visiting a node. */
const matchWorkPerStep = 32;

/** An upper bound on the compiled size, known before compiling. RE2 lets nested repeats multiply to 1,000. */
function sizeBound(pattern: string): number {
  const counts = [...pattern.matchAll(/\{(?:\d+,)?(\d+),?\}/g)].map(([, count]) => Math.max(1, Number(count)));
  const repeats = counts.reduce((product, count) => product * count, 1);
  const largest = counts.reduce((a, b) => Math.max(a, b), 1);
  return pattern.length * Math.min(/\)\{/.test(pattern) ? repeats : largest, 1000);
}

function compile(pattern: string): RE2JS | RE2JSSyntaxException {
  if (sizeBound(pattern) > maxRegexSize) {
    throw new LimitExceeded(`a regular expression in the JSONPath expands to more than ${maxRegexSize} characters`);
  }
  try {
    return RE2JS.compile(pattern);
  } catch (error) {
    if (error instanceof RE2JSSyntaxException) return error;
    throw error;
  }
}

export function regexFault(pattern: string): string | undefined {
  const compiled = compile(pattern);
  return compiled instanceof RE2JS ? undefined : compiled.message;
}

/** Whether the pattern occurs in the text, or undefined if it is not a regular expression. */
export type Search = (pattern: string, text: string) => boolean | undefined;

/** Compiles each pattern once. It is not shared between evaluations, so that their cost does not depend on history. */
export function meteredSearch(budget: Budget): Search {
  const programs = new Map<string, RE2JS | RE2JSSyntaxException>();
  return (pattern, text) => {
    let program = programs.get(pattern);
    if (!program) {
      budget.spend(100 + 10 * sizeBound(pattern));
      programs.set(pattern, (program = compile(pattern)));
    }
    if (!(program instanceof RE2JS)) return undefined;
    budget.spend(Math.ceil((text.length * program.programSize()) / matchWorkPerStep));
    return program.test(text);
  };
}
