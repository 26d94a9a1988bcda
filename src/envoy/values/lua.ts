import luaparse, { type Chunk, type Identifier, type Node } from "luaparse";
import { quoted } from "../../lib/text.js";
import type { Check } from "../compose.js";
import type { RuleContext } from "../rule.js";
import { topLevelOutcome } from "./lua-top-level.js";

/** LuaJIT's own numerals, such as `1ULL`, `2i` and `0b11`. The first group is a plain number to stand in for one. */
const jitNumeral =
  /(?<![\w.\\])(?:(0x[\da-f]+|\d+)(?:u?ll|llu)|((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)i|(0)b[01]+(?:u?ll)?)\b/gi;

const notInLuaJit = new Set(["//", "&", "|", "~", "<<", ">>"]);

function refuseNewerOperators(node: Node): void {
  if (!("operator" in node) || !notInLuaJit.has(node.operator)) return;
  throw new SyntaxError(`[${node.loc?.start.line}:0] LuaJIT has no ${node.operator} operator`);
}

/**
 * Envoy's LuaJIT is built with Lua 5.2's syntax and has 5.3's `\u{}`, which makes luaparse's 5.3 the nearest dialect:
 * its LuaJIT dialect refuses `;;` and a `break` in mid-block.
 */
function parse(source: string, scope = false): Chunk {
  const plain = source.replace(/^\ufeff/, "").replace(jitNumeral, "$1$2$3");
  return luaparse.parse(plain, {
    luaVersion: "5.3",
    // The package's types allow only false.
    extendedIdentifiers: true as never,
    comments: false,
    locations: true,
    scope,
    onCreateNode: refuseNewerOperators,
  });
}

function checkTopLevel(chunk: Chunk, { report }: RuleContext): void {
  const outcome = topLevelOutcome(chunk);
  if (outcome.kind === "fails")
    report(
      "PW220",
      [],
      `the Lua script fails as it loads: ${outcome.reason}`,
      "correct it, or move it into a function",
    );
  if (outcome.kind === "needs-module")
    report(
      "PW830",
      [],
      `the script needs the Lua module ${quoted(outcome.name)}`,
      "check that the proxy's image has it",
    );
  if (outcome.kind === "unknown")
    report(
      "PW833",
      [],
      "the script runs code as it loads, and an error there refuses it",
      "try it on a test proxy first",
    );
}

/** The handlers, and whatever can define a global without naming it. */
const mayGiveHandler = /^(envoy_on_(request|response)|_G|_ENV|require|module|package|load\w*|dofile|[gs]etfenv|debug)$/;

/** Whether a script has code, and surely defines nothing that Envoy calls. An empty one is a way to run nothing. */
export function lacksHandlers(source: string): boolean {
  try {
    const { body, globals = [] }: Chunk & { globals?: Identifier[] } = parse(source, true);
    return body.length > 0 && !globals.some(({ name }) => mayGiveHandler.test(name));
  } catch (error) {
    if (error instanceof SyntaxError || error instanceof RangeError) return false;
    throw error;
  }
}

/** Scripts can hold keys, so a cause leaves out the text that the parser stopped near. */
export const luaScript: Check<string> = (source, context) => {
  context.budget.spend(Math.ceil(source.length / 4));
  try {
    checkTopLevel(parse(source), context);
  } catch (error) {
    // LuaJIT stops at 200 levels, long before the parser runs out of stack.
    if (error instanceof RangeError)
      return context.report("PW220", [], "the Lua script nests too deeply", "flatten it");
    if (!(error instanceof SyntaxError)) throw error;
    const [, line, reason] = /^\[(\d+):\d+\] (.*?)(?: near '|$)/s.exec(error.message) ?? [];
    const problem = reason
      ?.replace(/^(unexpected (?:string|number)) .*/s, "$1")
      .replace("unexpected undefined", "unexpected symbol")
      .slice(0, 100);
    context.report("PW220", [], `the Lua script does not parse: ${problem}`, `correct it at line ${line}`);
  }
};
