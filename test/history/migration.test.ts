import { expect, test } from "vitest";
import { Recorder } from "../../src/features/audit/recorder.js";
import { historyInCluster, historyInFolder } from "../../src/features/history/index.js";
import { memoryApi, refuse } from "../audit/memory-api.js";
import { configMapsOfFirstRelease, firstReleaseFolder } from "./first-release.js";
import { contentOf, stateOf } from "./states.js";

const configMaps = { plural: "configmaps" };
const newest = async (history) => contentOf(await history.read(await history.find("shop/edge")));
const recorded = () => newest(historyInFolder(firstReleaseFolder));

async function upgraded(objects = configMapsOfFirstRelease("own")) {
  const api = memoryApi();
  const pointer = { metadata: { name: "patchwarden-history", namespace: "own" }, data: { namespace: "own-history" } };
  for (const object of [pointer, ...objects]) await api.create(configMaps, object);
  const left = () => api.all("configmaps").map(({ metadata }) => metadata.name);
  return { api, left, history: historyInCluster(api, "own") };
}

test("records in ConfigMaps open as they are, and later ones follow them in Secrets", async () => {
  const { api, history } = await upgraded();
  expect(await newest(history)).toBe(await recorded());
  api.writes.length = 0;
  expect(await history.record(stateOf(2), { now: 0, keep: 5 })).toMatchObject({ revision: 2 });
  expect(api.writes).toEqual(Array(2).fill(expect.stringMatching(/^create secrets own-history\//)));
});

test("the audit's first pass moves them into Secrets, and leaves nothing of them behind", async () => {
  const { left, history } = await upgraded();
  const before = await history.list();
  await new Recorder(history, 10).tidy(new Set(["shop/edge"]), 0);
  expect(left()).toEqual(["patchwarden-history"]);
  expect([await history.list(), await newest(history)]).toEqual([before, await recorded()]);
});

test.each([0, 1, 2, 3, 4])(
  "a migration that stops after %i writes loses nothing, and the next ends it",
  async (count) => {
    const { api, left, history } = await upgraded();
    api.writes.length = 0;
    api.before = () => api.writes.length >= count && refuse(503, "away");
    await expect(history.migrate()).rejects.toThrow("away");
    expect([(await history.list()).length, await newest(history)]).toEqual([1, await recorded()]);
    api.before = () => undefined;
    await history.migrate();
    expect([left(), await newest(history)]).toEqual([["patchwarden-history"], await recorded()]);
  },
);

test("a record that had lost a shard does not hold up the migration", async () => {
  const { left, history } = await upgraded(configMapsOfFirstRelease("own").slice(1));
  await history.migrate();
  expect(left()).toEqual(["patchwarden-history"]);
  await expect(newest(history)).rejects.toThrow("revision 1 of shop/edge in namespace own is damaged");
});
