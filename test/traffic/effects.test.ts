import fc from "fast-check";
import { RE2JS } from "re2js";
import { expect, test } from "vitest";
import { effectsText, shortened } from "../../src/features/diff/effects.js";
import { sampleOf } from "../../src/traffic/compare/regex-sample.js";
import { exampleText, sideOf, summarise } from "../../src/traffic/compare/summary.js";
import { configOf, filter, http, jwtFilter, needsJwt, overriding, schema, send, to } from "./configs.js";

function summaryOf(before, after) {
  const old = before.names ? before : configOf(before);
  return summarise(sideOf(old, schema), sideOf(after.names ? after : configOf(after, old), schema));
}

const said = (before, after) =>
  summaryOf(before, after).effects.flatMap(({ text, routes }) =>
    routes.map(({ example }) => `${exampleText(example)}: ${text}`),
  );

const filters = [jwtFilter()];
const admin = to("admin", "/admin", needsJwt());
const rest = to("web", "/");
const guarded = { filters, routes: [admin, rest] };

test("a protection that is lost or gained is named, with a request", () => {
  const open = { routes: [to("admin", "/admin"), rest] };
  expect(said(guarded, open)).toEqual(["GET http://any.example/admin: lose JWT authentication"]);
  expect(said(open, guarded)).toEqual(["GET http://any.example/admin: gain JWT authentication"]);
});

test("ext auth that starts to fail open is weakened", () => {
  const auth = (fields) => ({ filters: [filter("auth", "ext_authz.v3.ExtAuthz", fields)], routes: [rest] });
  expect(summaryOf(auth({}), auth({ failure_mode_allow: true })).effects).toMatchObject([
    { kind: "protection-weakened", text: "keep external authorization, which now fails open" },
  ]);
});

test("a new route that takes part of a protected one is found, whichever is the narrower", () => {
  const byHeader = to("admin", { prefix: "/", headers: [{ name: "x-debug", string_match: { exact: "1" } }] });
  expect(said(guarded, { filters, routes: [byHeader, admin, rest] })).toContain(
    'GET http://any.example/admin -H "x-debug: 1": lose JWT authentication',
  );
  expect(
    said(guarded, { filters, routes: [to("admin", { safe_regex: { regex: "/admin/v[0-9]+" } }), admin, rest] }),
  ).toEqual(["GET http://any.example/admin/v1: lose JWT authentication"]);
});

test("the requests of a removed route fall to the next, or reach nothing", () => {
  expect(said(guarded, { filters, routes: [rest] })).toEqual([
    "GET http://any.example/admin: lose JWT authentication",
    "GET http://any.example/admin: go to cluster web instead of cluster admin",
  ]);
  expect(said(guarded, { filters, routes: [admin] })).toEqual([
    "GET http://any.example/: can no longer reach cluster web",
  ]);
});

test("a new virtual host takes its name from the wildcard, with all its paths", () => {
  const wildcard = { domains: ["*"], routes: [to("web", "/web")] };
  const hosts = [wildcard, { domains: ["a.test"], routes: [to("a", "/a")] }];
  expect(said({ hosts: [wildcard] }, { hosts })).toEqual([
    "GET http://a.test/web: can no longer reach cluster web",
    "GET http://a.test/a: newly reach cluster a, with no protection",
  ]);
});

test.each([
  ["new names", { filters, routes: [{ ...admin, name: "other" }, rest] }],
  ["a route behind one that takes all", { filters, routes: [admin, rest, to("late", "/late")] }],
  ["a filter that no route uses", { ...guarded, filters: [filter("cors", "cors.v3.Cors"), ...filters] }],
  [
    "a requirement under another name",
    { filters: [jwtFilter(["new"])], routes: [to("admin", "/admin", needsJwt("new")), rest] },
  ],
])("%s change nothing", (_, after) => expect(said(guarded, after)).toEqual([]));

test("a setting's value is shown unless it could be a credential", () => {
  const withKey = (key, timeout) => ({
    filters: [filter("keys", "api_key_auth.v3.ApiKeyAuth")],
    routes: [
      to("a", "/", {
        route: { timeout },
        ...overriding({ keys: http("api_key_auth.v3.ApiKeyAuthPerRoute", { credentials: [{ key }] }) }),
      }),
    ],
  });
  expect(summaryOf(withKey("OLD_SECRET", "1s"), withKey("NEW_SECRET", "2s")).effects.map(({ text }) => text)).toEqual([
    "get other settings of API key authentication: credentials[0].key gets another value",
    "get other settings of the route: timeout from 1s to 2s",
  ]);
});

test("the text for 10,000 routes is short", () => {
  const routes = (stem, more) =>
    Array.from({ length: 10_000 }, (_, index) => to(`${stem}${index}`, `/r${index}`, more));
  const text = effectsText(
    shortened("shop/edge", summaryOf({ filters, routes: routes("a", needsJwt()) }, { routes: routes("b", {}) })),
  );
  expect(text).toContain("Requests on 10000 routes lose JWT authentication");
  expect(text).toContain("9992 more routes go somewhere else");
  expect(text.split("\n").length).toBeLessThan(30);
});

test("whenever a request loses its protection that is said, and each example shows it", () => {
  const paths = ["/", "/a", "/a/b", "/c"];
  const route = fc
    .tuple(
      fc.constantFrom(...paths),
      fc.constantFrom("prefix", "path"),
      fc.constantFrom(undefined, undefined, "x", "y"),
      fc.boolean(),
    )
    .map(([path, kind, name, isGuarded]) =>
      to("web", { [kind]: path, ...(name && { headers: [{ name }] }) }, isGuarded ? needsJwt() : {}),
    );
  const requests = [...paths, "/z", "/a/z", "/a/b/z", "/c/z"].flatMap((path) =>
    [{}, { x: "1" }, { y: "1" }, { x: "1", y: "1" }].map((headers) => [path, { headers }]),
  );
  const lists = fc.array(route, { minLength: 1, maxLength: 5 });
  const property = fc.property(
    lists,
    fc.array(route, { maxLength: 2 }),
    fc.nat(5),
    fc.nat(1),
    (routes, added, at, removed) => {
      const before = configOf({ filters, routes });
      const after = configOf({ filters, routes: routes.toSpliced(at, removed, ...added) }, before);
      const loses = ([path, request]) => {
        const [old, now] = [before, after].map((config) => send(config, path, request));
        return old.protections.length > 0 && !!now.route && now.protections.length === 0;
      };
      const examples = summaryOf(before, after).effects.flatMap(({ kind, routes }) =>
        kind === "protection-lost" ? routes : [],
      );
      expect(examples.length > 0).toBe(requests.some(loses));
      for (const { example } of examples) expect(loses([new URL(example.url).pathname, example])).toBe(true);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test.each([
  "^/api/v[0-9]+(/.*)?$",
  "/(db|admin)/[^/]+",
  "(?i)/a\\.b\\d{2,3}",
  "/(?:x(y|z)){2}|/q",
  "/[[:alpha:]-]+\\w*?",
])("a sample of %s matches it", (pattern) => expect(RE2JS.matches(pattern, sampleOf(pattern))).toBe(true));
