import { describe, expect, test } from "vitest";
import { reviewCommit } from "../../src/review/commit/index.js";
import { add, onListener, onRoutes, policy } from "../support/policies.js";
import { filter, http, jwtFilter, needsJwt, overriding, wrapped } from "../traffic/configs.js";
import { object, route as httpRoute, targeting } from "../twin/objects.js";
import { base } from "../upgrade/configs.js";
import { shop, signal, storing, verdictOn, withBases } from "./harness.js";

const found = (config) => ({ kind: "found", base: { config, origin: "twin" } });

/** What is said of protections and drains when the twin answers that the change makes `after` of `before`. */
async function said(change, before, after = before, ...stored) {
  const whatIf = async () => new Map([["shop/edge", { before: found(before), after: found(after) }]]);
  const current = found(before);
  const { text } = await verdictOn(
    change,
    withBases(storing(shop, ...stored), { whatIf, current: async () => current }),
  );
  return text.split("\n").filter((line) => /PW41[01]|PW50[34]/.test(line));
}

const route = (id: string, cluster: string, more = {}) => ({
  name: `httproute/${id}/rule/0/match/0/*`,
  match: { path_separated_prefix: `/${id.split("/")[1]}` },
  route: { cluster },
  ...more,
});

const security = (spec, target = targeting("HTTPRoute", "admin"), id = "shop/own") =>
  object("SecurityPolicy", id, { ...target, ...spec });
const login = security({ jwt: {} }, targeting("Gateway", "edge"), "shop/login");
const basic = (name: string) =>
  filter(
    name,
    "basic_auth.v3.BasicAuth",
    { users: { inline_string: `user:{SHA}${"A".repeat(27)}=` } },
    { disabled: true },
  );
const enabling = (name: string) => overriding({ [name]: wrapped({ config: {} }) });
const filters = [jwtFilter(), basic("basic")];
const withRoutes = (...routes) => base({ filters, routes });
const admin = route("shop/admin", "a", needsJwt());
const [guarded, open] = [withRoutes(admin), withRoutes(route("shop/admin", "a"))];

describe("a protection that a route loses", () => {
  test("to a policy that does not speak of it is a warning", async () => {
    const cors = security({ cors: { allowHeaders: ["jwt"] } }, targeting("Gateway", "edge"));
    expect(await said(cors, guarded, open)).toEqual([
      expect.stringMatching(
        /PW410.*takes JWT authentication off \*\/admin on HTTP :80 \(HTTPRoute shop\/admin\).*mergeType/,
      ),
    ]);
  });

  test("by an edit or a delete of its own policy, or for another way to sign in, is meant", async () => {
    const swapped = withRoutes(route("shop/admin", "a", enabling("basic")));
    expect(
      await said({ before: login, after: { ...login, spec: targeting("Gateway", "edge") } }, guarded, open, login),
    ).toEqual([]);
    expect(await said({ before: login }, guarded, open, login)).toEqual([]);
    expect(await said(security({ basicAuth: {} }, targeting("Gateway", "edge")), guarded, swapped)).toEqual([]);
  });

  test("in a commit is meant only by an object that removes it from that route", async () => {
    const elsewhere = security({ jwt: {} }, targeting("HTTPRoute", "other"), "shop/other");
    const inCommit = async (...changes) => {
      const whatIf = async () => new Map([["shop/edge", { before: found(guarded), after: found(open) }]]);
      const world = withBases(storing(shop, login, elsewhere), { whatIf });
      const reviewed = await reviewCommit(
        changes.map((change) => ({ change })),
        world,
        () => signal,
      );
      return reviewed.flatMap(({ verdict }) => verdict.findings).filter(({ code }) => code === "PW410").length;
    };
    const cors = { after: security({ cors: {} }, targeting("Gateway", "edge")) };
    const edit = { before: login, after: { ...login, spec: { ...login.spec, jwt: { providers: [] } } } };
    expect(await inCommit({ before: login }, cors)).toBe(0);
    expect(await inCommit(cors, { before: elsewhere })).toBe(1);
    expect(await inCommit(cors, edit)).toBe(1);
  });

  test("to a new route is a warning only if that leads to the same backend", async () => {
    const inside = (cluster) => withRoutes(route("shop/new", cluster, { match: { path: "/admin/x" } }), admin);
    expect(await said(httpRoute("shop/new"), guarded, inside("a"))).toEqual([
      expect.stringContaining("GET http://any.example/admin/x"),
    ]);
    expect(await said(httpRoute("shop/new"), guarded, inside("b"))).toEqual([]);
  });

  test("is not lost where the route now answers 500", async () => {
    const { route: _, ...failing } = route("shop/admin", "a", { direct_response: { status: 500 } });
    expect(await said(httpRoute("shop/admin"), guarded, withRoutes(failing))).toEqual([]);
  });

  test("to a patch is a warning unless the patch names it", async () => {
    const overrides = "/virtual_hosts/0/routes/0/typed_per_filter_config";
    const patched = (patch) => said(policy(patch), guarded);
    expect(await patched(onRoutes(add(overrides, { basic: wrapped({ disabled: true }) })))).toEqual([
      expect.stringContaining("spec.jsonPatches[0]: the change takes JWT authentication"),
    ]);
    expect(
      await patched(onListener({ op: "remove", path: "/default_filter_chain/filters/0/typed_config/http_filters/0" })),
    ).toHaveLength(1);
    expect(
      await patched(onRoutes(add(`${overrides}/jwt`, http("jwt_authn.v3.PerRouteConfig", { disabled: true })))),
    ).toEqual([]);
  });

  test("may be missed among very many routes that overlap, which is said", async () => {
    const many = (stem) =>
      Array.from({ length: 400 }, (_, index) =>
        route("shop/admin", "a", { match: { prefix: "/", headers: [{ name: `${stem}${index}` }] } }),
      );
    expect(await said(httpRoute("shop/admin"), withRoutes(...many("x")), withRoutes(...many("y")))).toEqual([
      expect.stringContaining("PW411"),
    ]);
  });

  test("is not described to another tenant", async () => {
    const after = withRoutes(route("red/new", "a", { match: { path: "/admin/x" } }), admin);
    const [text] = await said(httpRoute("red/new"), guarded, after);
    expect(text).toContain("takes a protection off 1 route of other namespaces");
    expect(text).not.toMatch(/admin|JWT/);
  });
});

describe("a draining listener", () => {
  const edit = { before: login, after: { ...login, spec: { ...login.spec, jwt: { providers: [] } } } };

  test("answers 403 where the new route names a requirement that it lacks", async () => {
    const after = base({ filters: [jwtFilter(["new"])], routes: [route("shop/admin", "a", needsJwt("new"))] });
    expect(await said(edit, guarded, after, login)).toEqual([expect.stringMatching(/PW503.*403.*\/admin/)]);
  });

  test("lets everyone in where the new route enables a filter that it lacks", async () => {
    const using = (name) => base({ filters: [basic(name)], routes: [route("shop/admin", "a", enabling(name))] });
    expect(await said(edit, using("old"), using("new"), login)).toEqual([
      expect.stringMatching(/PW504.*without basic authentication/),
    ]);
  });

  test("that only keeps the old behaviour gets neither warning", async () => {
    const plain = base({ routes: [route("shop/admin", "a")] });
    expect(await said(edit, plain, guarded, login)).toEqual([]);
    expect(await said({ before: login }, guarded, plain, login)).toEqual([]);
  });
});
