import { expect, test } from "vitest";
import { Inseparable } from "../../src/adapters/twin/batch/layout.js";
import { separate } from "../../src/adapters/twin/batch/round.js";
import { Snapshot } from "../../src/xds/snapshot.js";
import { configOf } from "./objects.js";

const prefix = (name: string) => `httproute/shop/${name}`;

/** Translates as Envoy Gateway does, routes sorted by name. A route is `name@host`, with `+filter` if it needs one. */
function translated(...routes: string[]) {
  const parsed = routes.toSorted().map((route) => route.split(/[@+]/));
  const entry = ([name, host, filter]: string[]) => ({
    name: `${prefix(name)}/rule/0/match/0/${host}`,
    ...(filter && { typed_per_filter_config: { [filter]: {} } }),
  });
  const hosts = [...new Set(parsed.map(([, host]) => host))].map((host) => ({
    name: host,
    domains: [host],
    routes: parsed.filter((route) => route[1] === host).map(entry),
  }));
  return Snapshot.of({
    Listener: [{ name: "http", filters: [...new Set(parsed.flatMap(([, , filter]) => filter ?? []))] }],
    RouteConfiguration: [{ name: "http", virtual_hosts: hosts }],
    Cluster: parsed.map(([name]) => ({ name: `${prefix(name)}/rule/0` })),
  });
}

const rankOf = (name: string) => name.split("/")[2].charCodeAt(0);

async function outcomes(before: string[], after: string[], proposed: string[]) {
  const outcomeOf = await separate(translated(...before), translated(...after), proposed.map(prefix), rankOf);
  return proposed.map((_, index) => outcomeOf(index));
}

test("each answer is the base with one proposal: a new host, a moved route, or a deletion that reorders hosts", async () => {
  const answers = await outcomes(["b@x", "c@y", "d@x", "e@x"], ["a@z", "c@y", "d@x", "e@y"], ["a", "e", "b"]);
  const alone = [
    translated("a@z", "b@x", "c@y", "d@x", "e@x"),
    translated("b@x", "c@y", "d@x", "e@y"),
    translated("c@y", "d@x", "e@x"),
  ];
  expect(answers.map((answer, index) => configOf(answer["after"]).changesSince(alone[index]))).toEqual([[], [], []]);
});

test("a proposal that changes a listener goes alone, and the others try again without it", async () => {
  expect(await outcomes(["a@x"], ["a@x", "b@x+cors", "c@x", "d@x"], ["b", "c", "d"])).toEqual([
    { groupLimit: 1 },
    { groupLimit: 3 },
    { groupLimit: 3 },
  ]);
});

test("a proposal that drops a filter goes alone, even when another hides the loss", async () => {
  const [dropping] = await outcomes(["a@x+cors", "c@x"], ["a@x", "b@x+cors", "c@x"], ["a", "b"]);
  expect(dropping).toEqual({ groupLimit: 1 });
});

test("a config in another order than the probe's is not taken apart", async () => {
  const config = translated("a@x", "b@x");
  await expect(separate(config, config, [], (name) => -rankOf(name) + 200)).rejects.toThrow(Inseparable);
});
