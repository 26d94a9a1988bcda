import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { openApi } from "../../src/cli/options/history.js";
import { historyInCluster } from "../../src/features/history/index.js";
import { configMapsOfFirstRelease } from "../history/first-release.js";
import { contentOf, stateOf } from "../history/states.js";
import { installAccount, patchwarden, projectRoot, run, startApiServer, stopAll, succeeded } from "./stack/index.js";

const namespace = "patchwarden-system";

afterAll(stopAll);

test("a record of 5,000 routes is sharded and survives a kill in the next write, and one in ConfigMaps is migrated", async () => {
  const api = await startApiServer();
  const account = await installAccount(api);
  const history = historyInCluster(await openApi(account), namespace);
  const record = (version: number) => history.record(stateOf(version, 5000), { now: Date.now(), keep: 10 });
  async function shards() {
    const path = `/api/v1/namespaces/${namespace}-history/secrets?labelSelector=patchwarden.dev/history=shard`;
    return (await api.call("GET", path)).items.map(({ metadata }) => metadata.labels["patchwarden.dev/revision"]);
  }

  await record(1);
  expect(await shards()).toEqual(["1", "1"]);

  const writer = [process.execPath, "--import", "tsx", join(projectRoot, "test/history/killed-writer.ts")];
  expect(await run([...writer, "cluster", account.kubeconfig, namespace])).toMatchObject({ code: null });
  expect(await shards()).toEqual(["1", "1", "2"]);
  const listed = succeeded(await patchwarden(["history", "-o", "json"], account));
  expect(JSON.parse(listed.stdout).states).toMatchObject([{ gateway: "shop/edge", revision: 1 }]);
  expect(contentOf(await history.read(await history.find("shop/edge")))).toBe(contentOf(stateOf(1, 5000)));

  const racing = await Promise.all([record(3), record(4)]);
  expect(racing.map(({ revision }) => revision).sort()).toEqual([2, 3]);
  expect(await shards()).toEqual(["1", "1", "2", "2", "3", "3"]);
  for (const [index, entry] of racing.entries())
    expect(contentOf(await history.read(entry))).toBe(contentOf(stateOf(index + 3, 5000)));

  await history.prune("shop/edge", 0);
  await api.mustApply(configMapsOfFirstRelease(namespace));
  const show = async () => succeeded(await patchwarden(["history", "shop/edge", "--show", "config"], account)).stdout;
  const before = await show();
  await history.migrate();
  expect((await api.get("configmaps", "-n", namespace, "-l", "patchwarden.dev/history")).items).toEqual([]);
  expect([await shards(), await show()]).toEqual([["1"], before]);
});
