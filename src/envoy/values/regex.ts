import { RE2JS, RE2JSSyntaxException, RE2Set } from "re2js";
import type { JsonObject } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import { inRange } from "../../release/version.js";
import { runtimeValue } from "../../xds/bootstrap.js";
import type { Check } from "../compose.js";
import type { RuleContext } from "../rule.js";

/** re2js follows Go, which knows binary properties and the scripts of Unicode 16 and later. RE2 does not. */
const newerClasses = new Set(
  `Ascii ASCII Assigned LC Cn Unknown Alphabetic Dash Emoji Emoji_Component Emoji_Modifier Emoji_Modifier_Base
  Emoji_Presentation Extended_Pictographic Hex_Digit ASCII_Hex_Digit Lowercase Math Quotation_Mark Terminal_Punctuation
  Uppercase White_Space Garay Gurung_Khema Kirat_Rai Ol_Onal Sunuwar Todhri Tulu_Tigalari Beria_Erfe Sidetic Tai_Yo
  Tolong_Siki`.split(/\s+/),
);

const token =
  /\\Q.*?(?:\\E|$)|\\[pPx]\{[^}]{0,64}\}|\\[0-7]{3}|\\.|\[:\^?[a-z]{1,8}:\]|\[\^?\]?|\]|\(\?P?<\w{1,256}>/gs;

function refusedEscape(text: string, latin1: boolean): boolean {
  if (/^\\[pP]\{/.test(text)) return newerClasses.has(text.slice(3, -1).replace("^", ""));
  return latin1 && (text.startsWith("\\x{") ? parseInt(text.slice(3), 16) > 0xff : /^\\[4-7][0-7]{2}$/.test(text));
}

/**
 * The pattern that gets from re2js the answer that RE2 gives to the original. Since 1.39 Envoy compiles in Latin-1
 * (source/common/common/regex.cc), so each byte is a character. RE2 also has `\C`, and lets groups share a name.
 */
function forRe2js(pattern: string, latin1: boolean): string {
  let inClass = false;
  return Buffer.from(pattern)
    .toString(latin1 ? "latin1" : "utf8")
    .replace(token, (text) => {
      if (refusedEscape(text, latin1)) throw new RE2JSSyntaxException("RE2 does not support the escape", text);
      if (inClass) {
        inClass = text.startsWith("[:") || text.startsWith("\\") || !text.endsWith("]");
        return text;
      }
      inClass = text.startsWith("[") && !text.startsWith("[:");
      return text === "\\C" ? "." : text.startsWith("(") ? "(" : text;
    });
}

/** RE2's default memory limit holds about 700,000 instructions, and a character class takes several. */
const sureToFit = 100_000;

/** Counted repeats multiply, and RE2 limits their product to 1,000. */
function largestExpansion(pattern: string): number {
  const counts = [...pattern.matchAll(/[{,](\d{1,4}),?\}/g)].map(([, count]) => Math.max(1, Number(count)));
  const product = counts.reduce((total, count) => Math.min(total * count, 1000), 1);
  return (pattern.length + 2) * product;
}

/** Envoy's own default is 100. Envoy Gateway's bootstrap lifts the limit. */
function runtimeLimit(bootstrap: JsonObject | undefined): number {
  return bootstrap ? Number(runtimeValue(bootstrap, "re2.max_program_size.error_level") ?? 100) : Infinity;
}

/** re2js and RE2 count instructions differently, so only a wide margin decides. */
function checkSize(pattern: string, limit: number, { budget, report }: RuleContext): void {
  const [expansion, widest] = [largestExpansion(pattern), 6];
  if (expansion * widest < Math.min(limit, sureToFit)) return;
  budget.spend(Math.ceil(expansion / 10));
  const size = RE2JS.compile(pattern).programSize();
  // RE2 leaves the literal start of an anchored pattern out of the program.
  const least = Math.max(4, (pattern.includes("^") || pattern.includes("\\A") ? size - pattern.length : size) / 2);
  const most = size + 4 + widest * (expansion / (pattern.length + 2)) * (pattern.match(/[.[\\]/g)?.length ?? 0);
  const fix = "simplify the expression, or raise the limit";
  if (least > limit)
    report("PW206", [], `the expression compiles to more than the limit of ${limit} instructions`, fix);
  else if (Math.min(most, size * widest) > Math.min(limit, sureToFit * widest))
    report("PW832", [], "the expression may compile to a larger program than Envoy allows", fix);
}

/** About how many instructions a pattern compiles to, if that is more than `limit`. */
export function sizeAbove(limit: number, pattern: string): number | undefined {
  if (largestExpansion(pattern) <= limit) return undefined;
  try {
    const size = RE2JS.compile(forRe2js(pattern, false)).programSize();
    return size > limit ? size : undefined;
  } catch (error) {
    // Envoy's rules report a pattern that cannot be compiled.
    if (error instanceof RE2JSSyntaxException) return undefined;
    throw error;
  }
}

/** An RE2 pattern whose program may have `limit` instructions. */
export const regexWithin =
  (limit: number): Check<string> =>
  (pattern, context) => {
    // Parsing expands counted repeats, though it shares what they repeat.
    context.budget.spend(pattern.length + (pattern.split("{").length - 1) * 100);
    try {
      const translated = forRe2js(pattern, inRange(context.build.version, { since: "1.39" }));
      new RE2Set().add(translated);
      checkSize(translated, limit, context);
    } catch (error) {
      if (!(error instanceof RE2JSSyntaxException)) throw error;
      const reason = error.getDescription();
      if (/nests too deeply|too large/.test(reason))
        return context.report("PW832", [], "the expression is too large to check", "simplify it");
      const cause = `RE2 cannot compile the expression: ${reason} in ${quoted(error.getPattern() ?? pattern)}`;
      context.report("PW206", [], cause, "use RE2 syntax, which has no look-around and no back-references");
    }
  };

/** An RE2 pattern under the limit that the bootstrap's runtime sets. */
export const regex: Check<string> = (pattern, context) =>
  regexWithin(runtimeLimit(context.bootstrap))(pattern, context);
