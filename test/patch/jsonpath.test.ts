import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Budget, LimitExceeded, unlimited } from "../../src/lib/budget.js";
import { toPointer, valueAt } from "../../src/lib/json.js";
import { checkSyntax, dialectOf, JsonPathError, locate, quote } from "../../src/patch/jsonpath/index.js";

// The expected values in this file are those of ojg itself, at the version that each release pins.
const dialect = dialectOf({ version: "v1.9.0" });
const document = {
  routes: [
    { name: "api", weight: 5, on: false, tags: ["x", "y"], match: { prefix: "/api" } },
    { name: "web", weight: 1.5, tags: [], match: { path: "/" } },
    { name: "café", weight: "5", "@type": "t" },
  ],
  digits: [0, 1, 2, 3],
  none: [],
};

const pointers = (expression) => locate(expression, document, dialect, unlimited()).map(toPointer);
const positions = (expression) => locate(expression, document, dialect, unlimited()).map((path) => path[1]);

function errorOf(action) {
  try {
    action();
  } catch (error) {
    return error;
  }
  throw new Error("nothing was thrown");
}

describe("paths", () => {
  test.each([
    ["$.routes[0].name", ["/routes/0/name"]],
    ["routes[-1]['@type']", ["/routes/2/@type"]],
    ["$.routes[*].match.*", ["/routes/0/match/prefix", "/routes/1/match/path"]],
    ["$..prefix", ["/routes/0/match/prefix"]],
    ["$.routes[1].match..", ["/routes/1/match", "/routes/1/match/path"]],
    ["$.routes[1].name..", []],
    ["$.digits[ 3 , 0, 'a', 9 ]", ["/digits/3", "/digits/0"]],
    ["$.digits['0']", []],
    ["$.constructor", []],
    ["$.none@", ["/none"]],
    ["$.none[::-1]", []],
    ["$.none[-1::-1]", ["/none/0"]],
  ])("%s", (expression, expected) => expect(pointers(expression)).toEqual(expected));

  test.each([
    ["[1:3]", [1, 2]],
    ["[:-1]", [0, 1, 2]],
    ["[::-1]", [3, 2, 1, 0]],
    ["[-9::2]", [0, 2]],
    ["[9:9:-1]", [3]],
    ["[::0]", []],
  ])("the slice %s", (slice, expected) => expect(positions(`$.digits${slice}`)).toEqual(expected));
});

describe("filters, which match last to first", () => {
  test.each([
    ["@.name", [2, 1, 0]],
    ["@.on", [0]],
    ["(@.on) && true", []],
    ["@.weight == 5", [0]],
    ["@.weight == 5.0", [0]],
    ["@.weight in [5.0, '5']", [2]],
    ["@.weight != 'x'", [2, 0]],
    ["@.weight * 2 - 1 > 8", [0]],
    ["@.weight / 2 == 2", [0]],
    ["@.name == 'api' || @.name == 'web' && @.weight < 2", [1]],
    ["!@.on && @.match", [2, 1]],
    ["@.absent == @.missing", [2, 1, 0]],
    ["@.name == $.routes[0].name", []],
    ["@.tags[*] == 'y'", [0]],
    ["'x' in @.tags", [0]],
    ["@.tags empty true", [1]],
    ["@.match has false", [2]],
    ["@.match.path == Nothing", [2, 0]],
    ["@.tags[?(@ == 'x')]", [0]],
    ["count(@.match.*) == 1", [1, 0]],
    ["length(@.name) == 5", [2]],
    ["@.name == 'caf\\xc3\\xa9' && @.name == 'caf\\u00e9'", [2]],
    ["@.name =~ /^a|b$/", [1, 0]],
    ["@.name ~= '('", []],
    ["match(@.name, 'a|b')", [1, 0]],
    ["match(@.name, 'api' || 'web')", [0]],
    ["search(@.name, 'f')", [2]],
  ])("%s", (filter, expected) => expect(positions(`$.routes[?(${filter})]`)).toEqual(expected));

  test.each(["@.tags == @.tags", "true || @.match != @.match", "$[?(@.a)]", "@.tags[-1::-1]"])("%s panics", (filter) =>
    expect(errorOf(() => pointers(`$.routes[?(${filter})]`))).toMatchObject({ kind: "panic" }),
  );
});

describe("errors", () => {
  test.each([
    ["$.typed_config.@type", 'at character 16, expected a name but found "@"', "['@type']"],
    ["$.x-id", 'at character 4, expected ".", "[" or the end but found "-"', "brackets"],
    ["$[?(@.a = 1)]", 'at character 9, "=" is not an operator', "=="],
    ["$[?(@.a ==-1)]", 'at character 9, "==-" is not an operator', "a space"],
    ["$[?(@.a == b)]", 'at character 12, "b" is not a value or function', "quoted string"],
    ["$[?(@.a == 1]", 'at character 13, expected ")" but found "]"', "close"],
    ["$[?(@.a =~ '\\d')]", "at character 13, \\d is not an escape", "double the backslash"],
    ["$[?(@.a =~ /(?=a)/)]", "at character 12, error parsing regexp", "RE2"],
    ["$[?(@.a ==\n1)]", "at character 11, a tab or line break", "one line"],
    ["$['a", "at character 3, the string never ends", "close"],
    ["$[0,1:2]", "at character 6, a slice is malformed", "[1:3]"],
    ["@.a", "at character 1, @ stands outside a filter", "$"],
    ["", "the expression is empty", "path"],
  ])("%j", (expression, cause, fix) => {
    expect(errorOf(() => checkSyntax(expression, dialect))).toMatchObject({
      kind: "syntax",
      message: expect.stringContaining(cause),
      fix: expect.stringContaining(fix),
    });
  });

  test("$ alone is refused", () => expect(errorOf(() => checkSyntax("$", dialect))).toMatchObject({ kind: "root" }));
});

describe("limits", () => {
  test.each([
    ["length", `$${".a".repeat(3000)}`],
    ["parentheses", `$[?${"(".repeat(300)}1${")".repeat(300)}]`],
    ["nested filters", `$${"[?@".repeat(300)}${"]".repeat(300)}`],
    ["regex size", `$[?@.a =~ /${"a{1000}".repeat(100)}/]`],
  ])("on %s", (_, expression) => expect(() => checkSyntax(expression, dialect)).toThrow(LimitExceeded));

  const deep = Array.from({ length: 40 }).reduce((inner) => ({ a: inner, b: 1 }), 0);
  test.each([
    ["nested descents", `$${"..a".repeat(12)}`],
    ["combinations of matches", `$[?${"@..b + ".repeat(8)}1 == 0]`],
    ["regex matching", `$..[?search('${"a".repeat(3000)}', '[ab]{900}c')]`],
  ])("%s exhaust the budget", (_, expression) =>
    expect(() => locate(expression, deep, dialect, new Budget(100_000))).toThrow(LimitExceeded),
  );

  test("a filter by name costs a few steps for each route", () => {
    const routes = Array.from({ length: 10_000 }, (_, index) => ({ name: `route-${index}` }));
    expect(locate("$.routes[?(@.name == 'route-7')]", { routes }, dialect, new Budget(60_000))).toEqual([
      ["routes", 7],
    ]);
  });
});

describe("properties", () => {
  test("a quoted string names itself", () => {
    const property = fc.property(fc.string({ unit: "binary" }), (text) => {
      const found = locate(`$[?(@[${quote(text)}] == ${quote(text)})]`, [{}, { [text]: text }], dialect, unlimited());
      expect(found).toEqual([[1]]);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test("any expression yields nodes that exist, or a JsonPathError", () => {
    const tokens = `$ @ . .. * [ ] [?( ) )] , : ' " \\ / ! - 0 1.5 routes .name @.tags @.weight 'x' /a/ null`.split(
      " ",
    );
    const operators = [" == ", " < ", " && ", " in ", " + ", " / ", " =~ ", "count(", "match("];
    const soup = fc.array(fc.constantFrom(...tokens, ...operators), { maxLength: 7 }).map((parts) => parts.join(""));
    const property = fc.property(soup, fc.boolean(), (text, inFilter) => {
      let paths;
      try {
        paths = locate(inFilter ? `$.routes[?(${text})]` : text, document, dialect, new Budget(1_000_000));
      } catch (error) {
        return error instanceof JsonPathError;
      }
      return paths.every((path) => valueAt(document, ...path) !== undefined);
    });
    fc.assert(property, { seed: 1, numRuns: 5000 });
  });
});

test.each([
  ["$.digits[:-1]", [0, 1, 2, 3], [0, 1, 2], [0, 1, 2]],
  ["$.digits[9:]", [3], [], []],
  ["$.digits[::-1]", [], [3, 2, 1, 0], [3, 2, 1, 0]],
  ["$.digits[9:9:-1]", [], [3], []],
  ["$.routes[?(@.tags[5:])]", [], [], []],
  ["$.routes[?(@.name == 'api' || @.name == 'web' && @.weight < 2)]", [1], [1], [1, 0]],
  ["$.routes[?(!@.on && @.match)]", [2, 1], [2, 1], [1]],
  ["$.routes[?((@.on) && true)]", [], [], [0]],
  ["$.routes[?(@.tags == ['x', 'y'])]", "panic", "panic", [0]],
  ["$.routes[?(@.weight in [5.0])]", [], [], [0]],
  ["$.routes[?(match(@.name, 'a|web'))]", [1, 0], [1, 0], [1]],
  ["$.routes[?(length(@.name) == 4)]", [], [], [2]],
  ["$.routes[?(@.weight>-1)]", "syntax", "syntax", [1, 0]],
  ["$.routes[?(@.on\n  || @.weight == '5')]", "syntax", "syntax", [2, 0]],
  ["$.routes[?(@.match.path == '\\/')]", "syntax", "syntax", [1]],
])("%j in v1.8, v1.9 and v1.10", (expression, ...expected) => {
  const outcomes = ["v1.8.3", "v1.9.0", "v1.10.0"].map((version) => {
    try {
      return locate(expression, document, dialectOf({ version }), unlimited()).map((path) => path[1]);
    } catch (error) {
      return error.kind;
    }
  });
  expect(outcomes).toEqual(expected);
});
