import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { eventually, run, stopAll, succeeded } from "../e2e/stack/index.js";
import {
  cluster,
  envoyPod,
  httpFilters,
  kubectl,
  onReplica,
  own,
  refusedByEnvoyAlone,
  replicas,
  site,
  slowly,
} from "./cluster.js";

/** A shell command that upgrades Envoy Gateway by a minor release, and ends when the controller has rolled out. */
const upgrade = process.env.PATCHWARDEN_TEST_UPGRADE;

const shop = site("patchwarden-test-upgrade");
const buffer = (value: number) =>
  shop.policy("buffer", { op: "add", path: "/per_connection_buffer_limit_bytes", value });
const expecting = (filter: string) =>
  shop.policy("first", { op: "test", path: `${httpFilters}/0/name`, value: filter });
const dryRun = (object: object) => cluster.apply(object, "--dry-run=server");

const controllerImage = async () =>
  (await cluster.get("deployments", "-A", "-l", "control-plane=envoy-gateway")).items[0].spec.template.spec
    .containers[0].image;

const skews = async () =>
  Promise.all(
    (await replicas()).map(async (replica) =>
      Number(
        /^patchwarden_twin_version_skew (\d)/m.exec(await kubectl("get", "--raw", onReplica(replica, "/metrics")))![1],
      ),
    ),
  );

async function untilFollowed() {
  const image = await controllerImage();
  await eventually(async () => {
    for (const { spec, status } of await replicas()) {
      expect(spec.containers.find(({ name }) => name === "twin").image).toBe(image);
      expect(status.conditions).toContainEqual(expect.objectContaining({ type: "Ready", status: "True" }));
    }
    expect(await skews()).not.toContain(1);
  }, slowly);
}

describe.skipIf(!upgrade)("after an upgrade of Envoy Gateway", () => {
  beforeAll(async () => {
    await shop.create();
    // Releases name this filter differently.
    const lua = [{ type: "Inline", inline: "function envoy_on_request(handle) end" }];
    await cluster.mustApply(shop.attached("EnvoyExtensionPolicy", "script", { lua }));
    await eventually(async () => (await shop.filters()).length === 2, slowly);
  });
  afterAll(() => shop.remove().then(stopAll));

  test("verdicts are the new release's within two minutes, with no failed apply and no drift", async () => {
    const generation = async () => (await cluster.get("deployment", "patchwarden", "-n", own)).metadata.generation;
    const before = {
      image: await controllerImage(),
      generation: await generation(),
      filter: (await shop.filters())[0],
    };
    succeeded(await dryRun(expecting(before.filter)));

    const applies = { count: 0, failures: [] as string[], going: true };
    onTestFinished(() => void (applies.going = false));
    const applying = (async () => {
      while (applies.going) {
        const { code, stderr } = await cluster.apply(buffer(65_536 + ++applies.count));
        if (code !== 0) applies.failures.push(stderr);
        await sleep(1000);
      }
    })();
    succeeded(await run(["sh", "-c", upgrade!]));
    const upgradedAt = performance.now();
    await untilFollowed();
    const seconds = Math.round((performance.now() - upgradedAt) / 1000);
    applies.going = false;
    await applying;

    const [filter] = await shop.filters();
    console.log(`Followed in ${seconds} s, during ${applies.count} applies. ${before.filter} became ${filter}.`);
    expect(await controllerImage()).not.toBe(before.image);
    expect([applies.failures, await generation()]).toEqual([[], before.generation]);
    for (let turn = 0; turn < 5; turn++) {
      expect(await dryRun(expecting(filter))).toMatchObject({
        code: 0,
        stderr: expect.not.stringMatching(/PW80|may be wrong/),
      });
      const wrong = filter === before.filter ? "other" : before.filter;
      expect((await dryRun(expecting(wrong))).stderr).toContain("denied the request");
    }
    expect(seconds).toBeLessThan(120);
  });

  test("the Envoy pod follows the proxies, with no drift", async () => {
    const minorOf = (image: string) => /v(\d+\.\d+)\./.exec(image)![1];
    const proxies = ["-A", "-l", "gateway.envoyproxy.io/owning-gateway-name=edge"];
    await eventually(async () => {
      const wanted = (await cluster.get("pods", ...proxies)).items.map(({ spec }) => minorOf(spec.containers[0].image));
      expect([...new Set(wanted)]).toEqual([minorOf((await envoyPod()).spec.containers[0].image)]);
      for (let turn = 0; turn < 4; turn++)
        expect((await dryRun(shop.policy("faulty", refusedByEnvoyAlone("upgraded")))).stderr).toContain("PW240");
    }, slowly);
    const { template } = (await cluster.get("statefulset", "patchwarden-envoy", "-n", own)).spec;
    expect(template.spec.containers[0].image).not.toBe((await envoyPod()).spec.containers[0].image);
  });

  test("twins that cannot follow say so in a warning and a metric, and policies can still be written", async () => {
    const { subjects } = await cluster.get("rolebinding", "patchwarden-twin", "-n", own);
    const bind = (subjects: object[]) =>
      kubectl(
        "patch",
        "rolebinding",
        "patchwarden-twin",
        "-n",
        own,
        "--type=merge",
        "-p",
        JSON.stringify({ subjects }),
      );
    onTestFinished(() => bind(subjects).then(() => undefined));
    await bind([]);
    // A new pod starts with the chart's twin, which is now a release behind.
    await kubectl("delete", "pods", "-n", own, "-l", "app.kubernetes.io/name=patchwarden");
    await kubectl("rollout", "status", "deployment/patchwarden", "-n", own, "--timeout=5m");
    expect(await skews()).not.toContain(0);
    await eventually(async () =>
      expect((await cluster.mustApply(buffer(4096), "--server-side", "--force-conflicts")).stderr).toContain(
        "this verdict may be wrong",
      ),
    );

    await bind(subjects);
    await untilFollowed();
  });
});
