import { expect, test } from "vitest";
import { changesStoredBy, reviewCommit } from "../../src/review/commit/index.js";
import { mutate } from "../../src/review/mutate.js";
import { configAfter } from "../../src/review/result.js";
import { signal, storing } from "../review/harness.js";
import { object } from "../twin/objects.js";
import { base, clusterWith } from "./cluster.js";
import { byRed, guardedBy, host, judged, route, shared, table } from "./world.js";

const restricted = guardedBy({ profile: "restricted" });
const admin = { requester: { username: "admin", groups: ["system:masters"] } };
const alias = (name: string) => host("/domains/-", `${name}.example.com`);
const suspended = `suspended:${shared}`;

const routeBy = (namespace: string) => ({
  after: object("HTTPRoute", `${namespace}/page`, { parentRefs: [{ namespace: "blue", name: "web" }] }),
});

/** A cluster with red's policies, in which the next change brings a virtual host for each of `names`. */
function aboutToServe(names: string[], policies, start = restricted) {
  const cluster = clusterWith(storing(start, object("Namespace", "platform")), ...policies);
  const old = base.config.get("RouteConfiguration", shared);
  const hosts = names.map((name) => ({ name, domains: [`${name}.example.com`] }));
  cluster.state.next = base.config.replace("RouteConfiguration", shared, {
    ...old,
    virtual_hosts: [...old.virtual_hosts, ...hosts],
  });
  return cluster;
}

test("of a tenant's operations, those that clash with the platform's change are suspended, and no others", async () => {
  const timeout = route("/route/timeout", "1s");
  const cluster = aboutToServe(
    ["a", "c"],
    [
      byRed([timeout, alias("a"), alias("b")], { name: "one" }),
      byRed([alias("d")], { name: "three" }),
      byRed([alias("c"), timeout], { name: "two" }),
    ],
  );
  const names = () => ["one", "two", "three"].map(cluster.names);
  expect(await cluster.admit(routeBy("platform"), { dryRun: true })).toEqual({
    allowed: true,
    codes: ["PW435", "PW435"],
  });
  expect(names().flat()).not.toContain(suspended);
  expect((await cluster.admit(routeBy("platform"))).allowed).toBe(true);
  expect(names()).toEqual([[shared, suspended, shared], [suspended, shared], [shared]]);
});

test("the config that the commands show after a commit lacks what is suspended", async () => {
  const world = aboutToServe(["a"], [byRed([alias("a"), alias("b")])]).world();
  const reviewed = await reviewCommit([{ change: routeBy("platform") }], world, () => signal);
  expect(reviewed[0].verdict).not.toHaveProperty("writes");
  const { config } = await configAfter("shared", changesStoredBy(reviewed), world, signal);
  const hostsFor = (domain: string) =>
    config
      .get("RouteConfiguration", shared)
      .virtual_hosts.flatMap(({ name, domains }) => (domains.includes(domain) ? name : []));
  expect(hostsFor("a.example.com")).toEqual(["a"]);
  expect(hostsFor("b.example.com")).toEqual([expect.stringMatching(/^red\//)]);
});

test("a tenant that claims a served name is denied at the alias, and not at a later operation", async () => {
  const { all } = await judged(byRed([alias("blue"), alias("free"), route("/route/timeout", "1s")]), restricted);
  expect(all).toMatch(/\[PW618\] spec.jsonPatches\[0\]/);
});

test("a suspended merge is not said to be out of date, as applying it again would be denied", async () => {
  const cluster = aboutToServe(["a"], []);
  const merges = [
    { scope: "virtualHost", select: { hostname: "red.example.com" }, merge: { domains: ["a.example.com"] } },
  ];
  const annotations = { "patchwarden.dev/merge": JSON.stringify({ version: 1, merges }) };
  await cluster.apply(byRed([], { metadata: { annotations } }));
  const { all } = await judged(routeBy("platform"), cluster.world());
  expect(all).toContain("PW435");
  expect(all).not.toContain("PW734");
});

test("its owner is told why, and gets it back by applying the file once nothing clashes", async () => {
  const policy = byRed(alias("a"));
  const cluster = aboutToServe(["a"], [policy]);
  await cluster.admit(routeBy("platform"));
  expect((await judged(cluster.stored.get("p"), cluster.world())).all).toContain("patchwarden suspended this");
  await cluster.apply(policy);
  expect(cluster.names("p")).toEqual([shared]);
});

test("it gives way to the platform's patch too, but not for a fault of that patch's own", async () => {
  const cluster = aboutToServe([], [byRed(alias("a"))]);
  const adding = (...domains) => ({
    after: byRed(table({ op: "add", path: "/virtual_hosts/-", value: { name: "page", domains } }), {
      name: "page",
      metadata: { namespace: "platform" },
    }),
  });
  expect((await cluster.admit(adding("a.example.com", "blue.example.com"), admin)).allowed).toBe(false);
  expect(cluster.names("p")).toEqual([shared]);
  expect(await cluster.admit(adding("a.example.com"), admin)).toEqual({ allowed: true, codes: ["PW435"] });
  expect(cluster.names("p")).toEqual([suspended]);
});

test.each([
  ["a neighbour asks for the name", restricted, "blue"],
  ["its guardrail only audits", guardedBy({ profile: "restricted", action: "Audit" }), "platform"],
  ["it is under baseline", guardedBy({ profile: "baseline" }), "platform"],
])("nothing is suspended where %s", async (_name, world, author) => {
  const cluster = aboutToServe(["a"], [byRed(alias("a"))], world);
  expect(await cluster.admit(routeBy(author))).toEqual({ allowed: false, codes: expect.arrayContaining(["PW211"]) });
  expect(cluster.names("p")).toEqual([shared]);
});

test("the change is denied if the policy cannot be written, and fails a pull request", async () => {
  const cluster = aboutToServe(["a"], [byRed(alias("a"))]);
  cluster.state.refuses = true;
  expect(await cluster.admit(routeBy("platform"))).toEqual({ allowed: false, codes: ["PW436", "PW435"] });
  const whole = await judged(routeBy("platform"), { ...cluster.world(), options: { wholeResult: true } });
  expect(whole).toMatchObject({ allowed: false, all: expect.stringContaining("PW435") });
});

test("the annotation does nothing in anyone else's write", async () => {
  const cluster = aboutToServe(["a"], [byRed(alias("a"))]);
  await cluster.admit(routeBy("platform"));
  const { annotations } = cluster.stored.get("p").metadata;
  const change = { before: byRed(alias("a")), after: byRed(alias("a"), { metadata: { annotations } }) };
  const { object: stored } = await mutate({ change, ...admin }, cluster.world(), signal);
  expect(stored.spec.jsonPatches[0].name).toBe(shared);
});
