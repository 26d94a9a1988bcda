import { drainingRoutesCheck } from "../../src/checks/draining-routes.js";
import { lostProtectionsCheck } from "../../src/checks/lost-protections.js";
import { add, hcm, onListener, onRoutes, policy } from "../../test/support/policies.js";
import { jwtFilter, needsJwt } from "../../test/traffic/configs.js";
import { route as httpRoute } from "../../test/twin/objects.js";
import { base } from "../../test/upgrade/configs.js";
import { range } from "./gateway.js";
import { percentile } from "./load.js";
import { printTable } from "./table.js";

/* What the checks that compare effective routes add to a review. It needs no programs: run it with `npx tsx`. */

let compares = true;
for (const check of [lostProtectionsCheck, drainingRoutesCheck]) {
  const { simulated } = check;
  Object.assign(check, { simulated: (impact, context) => (compares ? simulated(impact, context) : []) });
}
// The review takes each check's function as it loads.
const { review } = await import("../../src/review/review.js");
const { shop, signal, withBases } = await import("../../test/review/harness.js");

const route = (id: string | number) => ({
  name: `httproute/shop/r${id}/rule/0/match/0/*`,
  match: { path_separated_prefix: `/r${id}` },
  route: { cluster: "a" },
  ...needsJwt(),
});
const routes = range(10_000, route);
const config = base({ filters: [jwtFilter()], routes });
const found = (served) => ({ kind: "found", base: { config: served, origin: "twin" } });
const current = found(config);
const world = withBases(shop, { current: async () => current });

/** The twin's answer is at hand, so the review is all that is timed. */
function translated(list) {
  const table = config.get("RouteConfiguration", "shop/edge/http");
  const virtual_hosts = [{ ...table.virtual_hosts[0], routes: list }];
  const after = found(config.replace("RouteConfiguration", table.name, { ...table, virtual_hosts }));
  return [
    httpRoute("shop/new"),
    withBases(world, { whatIf: async () => new Map([["shop/edge", { before: current, after }]]) }),
  ];
}

const changes = {
  "A patch of the listener": (serial) => [policy(onListener(add(`${hcm}/via`, `v${serial}`))), world],
  "A patch of one route": (serial) => [
    policy(onRoutes(add("/virtual_hosts/0/routes/5000/route/timeout", `${serial}s`))),
    world,
  ],
  "A patch that adds a route": (serial) => [
    policy(onRoutes(add("/virtual_hosts/0/routes/5000", route(`n${serial}`)))),
    world,
  ],
  "An edited HTTPRoute": (serial) =>
    translated(routes.with(5000, { ...routes[5000], route: { cluster: "a", timeout: `${serial}s` } })),
  "A new HTTPRoute": (serial) => translated(routes.toSpliced(5000, 0, route(`n${serial}`))),
};

const rows = [];
for (const [Change, make] of Object.entries(changes)) {
  const times = [[], []];
  for (let serial = 1, end = performance.now() + 6000; performance.now() < end; serial++) {
    compares = serial % 2 === 1;
    const [after, among] = make(serial);
    const start = performance.now();
    const { allowed } = await review({ change: { after } }, among, signal);
    times[serial % 2].push((performance.now() - start) * 1000);
    if (!allowed) throw new Error(`${Change} is denied`);
  }
  const [without, withThem] = times.map((list) => percentile(list, 0.5));
  rows.push({ Change, "Without, µs": without, "With, µs": withThem, Ratio: withThem / without });
}
printTable("A review among 10,000 routes with JWT, without the translation: medians", rows);
