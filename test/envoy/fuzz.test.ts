import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { noting, type Note } from "../../src/envoy/notes.js";
import { cipherListFaults } from "../../src/envoy/upstream/tls/ciphers.js";
import { celExpression } from "../../src/envoy/values/cel.js";
import { format } from "../../src/envoy/values/format.js";
import { jwks } from "../../src/envoy/values/jwks.js";
import { luaScript } from "../../src/envoy/values/lua.js";
import { matchTemplate, rewriteTemplate } from "../../src/envoy/values/path-template.js";
import { regex } from "../../src/envoy/values/regex.js";
import { Budget, LimitExceeded } from "../../src/lib/budget.js";
import { buildOf } from "../../src/release/choose-build.js";
import { catalogue } from "../../src/review/catalogue.js";
import { schema } from "./judge.js";
import { bootstrap } from "./world.js";

const ciphers = (list, { report }) => {
  for (const cause of cipherListFaults(list)) report("PW250", [], cause, "correct it");
};

/** Each parser, with texts that it takes and the tokens of its language. */
// prettier-ignore
const languages = [
  ["format strings", format, ["%REQ(a?b):3% 100%%", '%COALESCE({"operators":["DURATION"]})%', "%CEL(a.b == 1)%"], `% %% ( ) : ? 9 REQ CEL COALESCE START_TIME FILTER_STATE {"operators":[ ]} "A" \n`],
  ["match templates", matchTemplate, ["/a/{id}/{rest=b/**}.ts"], "/ { } = * ** a id . %"],
  ["rewrite templates", rewriteTemplate, ["/a/{id}-b"], "/ { } = * a id ?"],
  ["CEL", celExpression(true), ["has(a.b) ? size([1, {'k': 2u}]) > -1.5 : a.matches('^b')"], `( ) [ ] { } , . : ? ! - && == in ' " ''' r' \\ 0x 9999999999999999999 a has matches( //`],
  ["Lua", luaScript, ["local t = {'a'} for _, v in ipairs(t) do x = v .. 1ULL end function f(...) goto l ::l:: end"], `local function end if then for in do return goto :: ( ) { } [ ] [[ ]] [=[ -- ' " \\ \\u{ \\x = , . .. ... : 1 0x 1e a require pcall #! \n`],
  ["regular expressions", regex, ["^(?i)[a-z\\d]{2,9}(?P<n>\\pL|\\Q(\\E)*$"], "( ) (? (?P<n> [ [^ ] [:alpha:] { } {999} , * + ? | \\ \\Q \\E \\p{ \\x{ \\C - a é"],
  ["key sets", jwks, ['{"keys":[{"kty":"oct","k":"YQ"}]}'], `{"keys":[ ]} { } , : "kty" "RSA" "EC" "OKP" "n" "e" "crv" "x" "AQAB" null 1`],
  ["cipher lists", ciphers, ["[AES128-SHA|AES256-SHA]:ECDHE+AESGCM"], "[ ] | : ! - + @STRENGTH ALL AES SHA1 DEFAULT"],
] as const;

describe.each(languages)("%s", (_, check, valid, words) => {
  const tokens = [...words.split(" "), " "];

  /** Running out of budget is an answer too: the review reports it as a limit. */
  function faultsIn(text: string) {
    const notes: Note[] = [];
    try {
      check(
        text,
        noting(notes, "build", { schema, build: buildOf(loadRelease()), bootstrap, budget: new Budget(200_000) }),
      );
    } catch (error) {
      if (!(error instanceof LimitExceeded)) throw error;
    }
    for (const { code, cause, fix } of notes) {
      expect(catalogue).toHaveProperty(code);
      expect(`${cause} ${fix}`).not.toMatch(/undefined|NaN|\[object/);
      expect(cause.length).toBeLessThan(600);
    }
    return notes.filter(({ code }) => catalogue[code].severity === "error");
  }

  test("any text is taken or refused with a cause", () => {
    const piece = fc.oneof(
      { weight: 9, arbitrary: fc.constantFrom(...tokens) },
      { weight: 1, arbitrary: fc.string({ unit: "binary", maxLength: 2 }) },
    );
    const soup = fc.array(piece, { maxLength: 12 }).map((pieces) => pieces.join(""));
    const damaged = fc
      .tuple(fc.constantFrom<string>(...valid), fc.nat(100), fc.nat(4), fc.oneof(piece, fc.constant("")))
      .map(([text, at, cut, put]) => text.slice(0, at % text.length) + put + text.slice((at % text.length) + cut));
    const refused = fc
      .sample(fc.oneof(soup, damaged), { seed: 5, numRuns: 1500 })
      .filter((text) => faultsIn(text).length > 0);
    expect(refused.length).toBeGreaterThan(100);
    expect(valid.flatMap(faultsIn)).toEqual([]);
  });

  test("long runs of one token neither overflow the stack nor hang", () => {
    const answers = tokens.flatMap((token) =>
      ["", valid[0].slice(0, 9)].map((start) => faultsIn(start + token.repeat(Math.ceil(12_000 / token.length)))),
    );
    expect(answers.flat()).not.toEqual([]);
  });
});
