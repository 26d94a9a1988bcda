import { quoted } from "../../lib/text.js";
import { unmodelled, type Check } from "../compose.js";
import type { RuleContext } from "../rule.js";
import { callsIn, CelSyntaxError, type Call } from "./cel-syntax.js";
import { regexWithin } from "./regex.js";

const timeParts = "FullYear Month DayOfYear DayOfMonth Date DayOfWeek Hours Minutes Seconds Milliseconds".split(" ");

/** What Envoy registers by default. It switches comprehensions and string() off. */
const standard = new Set([
  ..."has size int uint double bytes bool type dyn timestamp duration".split(" ").map((name) => `${name}/1`),
  ..."matches contains startsWith endsWith".split(" ").flatMap((name) => [`${name}/2`, `.${name}/1`]),
  ...timeParts.flatMap((part) => [`.get${part}/0`, `.get${part}/1`]),
  ...[".size/0", "re.extract/3", "re.capture/2", "re.captureN/2"],
]);

/** What a cel_config can switch on. */
const optional =
  /^(string|strings\.quote|\.(lowerAscii|upperAscii|replace|split|join|substring|trim|indexOf|lastIndexOf|charAt|format|quote|reverse))\//;

/** Envoy's parser refuses a longer expression. */
const longest = 100_000;

const celRegexLimit = 100;

/** `lastText` is the last argument, where that is a string literal. */
export function checkCall(
  signature: string,
  lastText: string | undefined,
  configurable: boolean,
  context: RuleContext,
): void {
  if (lastText !== undefined && /^\.?matches\//.test(signature)) regexWithin(celRegexLimit)(lastText, context);
  if (standard.has(signature)) return;
  if (signature.endsWith("{}") || (configurable && optional.test(signature)))
    return unmodelled(`CEL's ${quoted(signature.replace(/\/\d+$/, "()"))}`)(signature, context);
  const [name = "", arity] = signature.replace(/^\./, "").split("/");
  const cause = `Envoy's CEL has no ${quoted(name)} that takes ${arity} argument(s) in this form`;
  const fix = "use the standard functions; macros such as exists() are off, and string functions need a cel_config";
  context.report("PW221", [], cause, fix);
}

/** The value of a string literal that has no escapes. */
function plainText({ lastToken = "" }: Call): string | undefined {
  const literal = /^(?:r(['"])(?!\1)(.*)\1|(['"])([^\\'"]*)\3)$/.exec(lastToken);
  return literal?.[2] ?? literal?.[4];
}

/** CEL source text. `configurable` says that a cel_config may have switched more functions on. */
export const celExpression =
  (configurable: boolean): Check<string> =>
  (source, context) => {
    context.budget.spend(source.length);
    try {
      if (source.length > longest) throw new CelSyntaxError("it is too long");
      for (const call of callsIn(source)) checkCall(call.signature, plainText(call), configurable, context);
    } catch (error) {
      if (!(error instanceof CelSyntaxError)) throw error;
      context.report("PW221", [], `the CEL expression does not parse: ${error.message}`, "correct the expression");
    }
  };
