import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { historyInCluster, historyInFolder, withHistory } from "../../src/features/history/index.js";
import { memoryApi, refuse } from "../audit/memory-api.js";
import { folder } from "../support/cli.js";
import { contentOf, stateOf } from "./states.js";

const at = { now: 0, keep: 3 };
const revisions = async (history) => (await history.list("shop/edge")).map(({ revision }) => revision);
const newest = async (history) => history.read(await history.find("shop/edge"));

describe.each([
  ["a folder", () => historyInFolder(folder())],
  ["Secrets", () => historyInCluster(memoryApi(), "own")],
])("in %s", (_place, open) => {
  test("the last states are kept, and one that equals the newest is not added", async () => {
    const history = open();
    for (const version of [1, 2, 2, 3, 4, 4]) await history.record(stateOf(version), at);
    expect(await revisions(history)).toEqual([4, 3, 2]);
    expect(contentOf(await newest(history))).toBe(contentOf(stateOf(4)));
    await expect(history.find("shop/edge", 1)).rejects.toThrow("has no revision 1: those kept are 4, 3, 2");
  });

  test("changes to routes alone do not push out the earlier policies", async () => {
    const history = open();
    await history.record(stateOf(1), at);
    for (const routes of [1, 2, 3, 4]) await history.record(stateOf(2, routes), at);
    expect(await revisions(history)).toEqual([5, 4, 1]);
  });

  test("writers that race each get a revision, and share one for the same state", async () => {
    const history = open();
    const entries = await Promise.all([1, 2, 3].map((version) => history.record(stateOf(version), at)));
    for (const [index, entry] of entries.entries())
      expect(contentOf(await history.read(entry))).toBe(contentOf(stateOf(index + 1)));
    await Promise.all([4, 4].map((version) => history.record(stateOf(version), at)));
    expect(await revisions(history)).toEqual([4, 3, 2]);
  });

  test("gateways with like names stay apart", async () => {
    const history = open();
    for (const gateway of ["a/b-c", "a-b/c", "../a"]) await history.record({ ...stateOf(1), gateway }, at);
    expect((await history.list()).map(({ revision }) => revision)).toEqual([1, 1, 1]);
    await expect(history.find("a/b")).rejects.toThrow("holds no recorded state of a/b");
  });
});

test("a write of shards that is refused half-way leaves none behind", async () => {
  const api = memoryApi();
  api.before = (verb) => verb === "create" && api.all("secrets").length > 0 && refuse(403, "exceeded quota");
  await expect(historyInCluster(api, "own").record(stateOf(1, 5000), at)).rejects.toThrow("exceeded quota");
  expect(api.all("secrets")).toEqual([]);
});

test("a record that has lost a shard is listed as damaged, offers the one before, and is written again", async () => {
  const api = memoryApi();
  const history = historyInCluster(api, "own");
  for (const version of [1, 2]) await history.record(stateOf(version), at);
  const shard = api.all("secrets").findLast(({ data }) => data.shard);
  await api.delete({ plural: "secrets" }, "own", shard.metadata.name);
  expect((await history.list()).map(({ damaged }) => damaged)).toEqual([true, false]);
  await expect(newest(history)).rejects.toThrow("is damaged, and revision 1 is the last whole one before it");
  expect(await history.lastGood("shop/edge")).toMatchObject({ revision: 1 });
  await history.record(stateOf(2), { ...at, keep: 2 });
  expect(await revisions(history)).toEqual([3, 1]);
});

describe("a record in a folder", () => {
  async function recorded(routes = 1) {
    const path = folder();
    const history = historyInFolder(path);
    const { key } = await history.record(stateOf(1, routes), at);
    return { path, history, files: () => readdirSync(join(path, key)), file: join(path, key, "1.record") };
  }

  test("of 5,000 routes survives a kill in the middle of the next write", async () => {
    const { path, history, files } = await recorded(5000);
    const script = fileURLToPath(new URL("killed-writer.ts", import.meta.url));
    const writer = spawn(process.execPath, ["--import", "tsx", script, "folder", path], { stdio: "inherit" });
    expect(await once(writer, "exit")).toEqual([null, "SIGKILL"]);
    expect(files()).toEqual(["1.record", expect.stringMatching(/\.draft$/)]);
    expect(contentOf(await newest(history))).toBe(contentOf(stateOf(1, 5000)));
    await history.record(stateOf(3), at);
    expect(files()).toEqual(["1.record", "2.record"]);
  });

  test.each([
    ["cut short", (file) => truncateSync(file, 300), "is damaged"],
    ["overwritten", (file) => writeFileSync(file, "x"), "is damaged"],
    [
      "of a later format",
      (file) => writeFileSync(file, readFileSync(file, "latin1").replace('"format":1', '"format":2'), "latin1"),
      "use a newer patchwarden",
    ],
  ])("that is %s says so, and does not stop the next", async (_fault, spoil, message) => {
    const { history, file } = await recorded();
    spoil(file);
    await expect(newest(history)).rejects.toThrow(message);
    expect(await history.record(stateOf(2), at)).toMatchObject({ revision: 2 });
  });
});

describe("as a fallback", () => {
  const { signal } = new AbortController();
  const unknown = { kind: "unknown", reason: "the twin is away" };

  async function fallback(lookup) {
    const [api, clock] = [memoryApi(), { now: 720_000 }];
    const history = historyInCluster(api, "own");
    await history.record(stateOf(1), at);
    const bases = withHistory({ current: async () => lookup }, history, { now: () => clock.now, log: { warn() {} } });
    return { api, clock, history, current: (gateway = "shop/edge") => bases.current(gateway, signal) };
  }

  test("it states its age, and follows newer records", async () => {
    const { current, history, clock } = await fallback(unknown);
    expect((await current()).base).toMatchObject({
      origin: "history",
      caveat: "the last known good state, 12 minutes old",
    });
    await history.record({ ...stateOf(2), base: undefined }, { ...at, now: clock.now });
    clock.now += 7_200_000;
    expect((await current()).base).toMatchObject({ origin: "dump", caveat: expect.stringContaining("2 hours old") });
    expect(await current("shop/other")).toBe(unknown);
  });

  test("it outlasts the API server", async () => {
    const { current, api, clock } = await fallback(unknown);
    const { config } = (await current()).base;
    api.list = async () => refuse(503, "away");
    clock.now += 60_000;
    expect((await current()).base.config).toBe(config);
  });

  test("it does not bring back a gateway that is known to be gone", async () => {
    expect(await (await fallback({ kind: "absent" })).current()).toEqual({ kind: "absent" });
  });
});
