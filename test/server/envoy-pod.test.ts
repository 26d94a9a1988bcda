import { once } from "node:events";
import { connect } from "node:net";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { RemoteEnvoy } from "../../src/adapters/envoy/pod/client.js";
import { runnerFor } from "../../src/adapters/envoy/pod/runner.js";
import { commonestEnvoyVersion } from "../../src/adapters/proxies/versions.js";
import { EnvoyFollower } from "../../src/app/serve/envoy-follower.js";
import { controllerOf } from "../../src/kube/controller.js";
import { MemoryStore } from "../../src/kube/store.js";
import { log, object } from "../cluster/fake-api.js";

const never = () => new AbortController().signal;
const build = "abc/1.39.3/Clean/RELEASE/BoringSSL";

async function remote(validate) {
  const server = runnerFor({ identify: async () => ({ kind: "found", build }), validate });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => void server.close().closeAllConnections();
  onTestFinished(stop);
  const { port } = server.address();
  return { envoy: new RemoteEnvoy(() => connect(port, "127.0.0.1")), stop };
}

describe("an Envoy behind a runner", () => {
  test("gives its identity and its answers, and is unavailable once it is lost", async () => {
    const { envoy, stop } = await remote(async (text) => ({ kind: "refused", build, text }));
    expect(await envoy.identify()).toMatchObject({ kind: "unavailable" });
    await envoy.refresh(never());
    expect(await envoy.identify()).toEqual({ kind: "found", build });
    expect(await envoy.validate('{"é": 1}', never())).toEqual({ kind: "refused", build, text: '{"é": 1}' });
    stop();
    expect(await envoy.validate("{}", never())).toMatchObject({ kind: "unavailable" });
    await envoy.refresh(never());
    expect(await envoy.identify()).toMatchObject({ kind: "unavailable" });
  });

  test("runs two at a time, and ends the runs that nobody waits for", async () => {
    const started = [];
    const { envoy } = await remote(async (text, signal) => {
      started.push(text);
      if (text === "slow") await once(signal, "abort");
      return { kind: "loads", build };
    });
    const caller = new AbortController();
    const slow = [1, 2].map(() => envoy.validate("slow", caller.signal));
    await vi.waitFor(() => expect(started).toHaveLength(2), { timeout: 30_000 });
    const third = envoy.validate("quick", never());
    await envoy.refresh(never());
    expect(started).toEqual(["slow", "slow"]);
    caller.abort();
    expect((await Promise.all([...slow, third])).map(({ kind }) => kind)).toEqual([
      "unavailable",
      "unavailable",
      "loads",
    ]);
  });
});

describe("the pod's image", () => {
  const [initial, newer] = ["1.39.0", "1.40.2"].map((version) => `mirror.example:5000/envoy:distroless-v${version}`);

  function followed(image = initial) {
    const pod = { spec: { containers: [{ image }] }, status: { containerStatuses: [] } };
    const call = async (_method, _path, { body }) => void (pod.spec.containers[0].image = body[0].value);
    const settings = { namespace: "own", name: "envoy-0", image: initial };
    const follower = new EnvoyFollower({ get: async () => pod, call }, settings, log);
    return async (version, now = 0, reason = undefined) => {
      pod.status.containerStatuses = reason ? [{ state: { waiting: { reason } } }] : [];
      await follower.follow(version, now);
      return pod.spec.containers[0].image;
    };
  }

  test.each([
    [initial, "v1.39.3", initial],
    [initial, "v1.40.2", newer],
    [newer, "v1.40.5", newer],
    [newer, "v1.39.3", initial],
    [newer, undefined, newer],
  ])("goes from %s, for proxies of %s, to %s", async (image, version, expected) => {
    expect(await followed(image)(version)).toBe(expected);
  });

  test("is taken back if it cannot be pulled, and tried again later", async () => {
    const step = followed();
    expect(await step("v1.40.2")).toBe(newer);
    expect(await step("v1.40.2", 1, "ImagePullBackOff")).toBe(initial);
    expect(await step("v1.40.2", 60_000)).toBe(initial);
    expect(await step("v1.40.2", 700_000)).toBe(newer);
  });
});

describe("the version to follow", () => {
  const controller = controllerOf();
  const release = { envoy: "1.39", stockBuild: () => ({ version: "1.39.3" }) };
  const owning = "gateway.envoyproxy.io/owning-gateway";
  const pod = (gateway, image) =>
    object("Pod", `system/${gateway}`, {
      labels: { [`${owning}-namespace`]: "shop", [`${owning}-name`]: gateway },
      spec: { containers: [{ name: "envoy", image }] },
      status: { phase: "Running" },
    });

  function versionOf(gateways, pods) {
    const objects = new MemoryStore();
    objects.put(object("GatewayClass", "eg", { spec: { controllerName: controller.name } }));
    for (const name of gateways) objects.put(object("Gateway", `shop/${name}`, { spec: { gatewayClassName: "eg" } }));
    return commonestEnvoyVersion(pods, { objects, controller, release });
  }

  test.each([
    ["none without a gateway", [], [], undefined],
    ["the release's without a pod", ["a"], [], "v1.39.3"],
    ["a pod's", ["a"], [pod("a", "envoy:distroless-v1.41.0@sha256:0a")], "v1.41.0"],
    ["the newer of two", ["a", "b"], [pod("a", "envoy:v1.38.1"), pod("b", "envoy:contrib-v1.40.2")], "v1.40.2"],
    [
      "that of most gateways, whatever their pods' number",
      ["a", "b", "c"],
      Array(5).fill(pod("a", "x:v1.99.0")),
      "v1.39.3",
    ],
  ])("is %s", (_, gateways, pods, expected) => expect(versionOf(gateways, pods)).toBe(expected));
});
