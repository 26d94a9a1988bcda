import { expect, onTestFinished, test, vi } from "vitest";
import { TwinFollower } from "../../src/app/serve/twin-follower.js";
import { skewWarning } from "../../src/app/serve/twin-skew.js";
import { gate, harness, silent } from "./harness.js";

const [old, upgraded] = ["docker.io/envoyproxy/gateway:v1.9.0", "envoyproxy/gateway:v1.10.0"];
const until = (assertion) => vi.waitFor(assertion, { timeout: 30_000, interval: 2 });

/** A follower on a pod whose kubelet acts at once. `start` says what a new container does. */
function following(controller, { start = () => ({}), ...options } = {}) {
  const node = { pull: { state: "done" }, reads: 0, pulled: new Set(), images: [] };
  let container = { image: old, restarts: 0, running: true, podReady: true, ready: true };
  const pod = {
    container: async () => (node.reads++, container),
    pull: async (image) => (node.pulled.add(image), node.pull),
    async setImage(image) {
      node.images.push(image);
      container = { image, restarts: container.restarts + 1, running: true, podReady: true, ready: true };
      if (image !== old) Object.assign(container, start(container));
    },
  };
  const follower = new TwinFollower({
    pod,
    controller: () => controller,
    twin: () => ({ ready: container.ready }),
    exclusively: (work) => work(),
    log: silent,
    timing: { poll: 1, trial: 50, retry: 1, backOff: [600_000, 600_000] },
    ...options,
  });
  onTestFinished(() => follower.close());
  return { follower, node };
}

test("the twin gets the controller's image when the controller is upgraded", async () => {
  const controller = { image: "envoyproxy/gateway:v1.9.0", version: "v1.9.0" };
  const { follower, node } = following(controller);
  await until(() => expect(follower.state).toBe("current"));
  Object.assign(controller, { image: upgraded, version: "v1.10.0" });
  expect(follower.state).toBe("following");
  await until(() => expect([follower.state, follower.version]).toEqual(["current", "v1.10.0"]));
  expect(node.images).toEqual([upgraded]);
});

test.each([
  ["another image of the same version", { image: "mirror.example/gateway:v1.9.0", version: "v1.9.0" }],
  ["the same image, of no known version", { image: "envoyproxy/gateway:v1.9.0" }],
  ["a controller that cannot be seen", {}],
])("%s changes nothing", async (_, controller) => {
  const { follower, node } = following(controller);
  await until(() => expect(follower.state).toBe("current"));
  expect([node.pulled.size, node.images]).toEqual([0, []]);
});

test("an image that cannot be pulled leaves the twin alone, until it can be", async () => {
  const { follower, node } = following({ image: upgraded, version: "v1.10.0" });
  node.pull = { state: "failed", reason: "not found" };
  await until(() => expect(follower.state).toBe("failed"));
  expect(node.images).toEqual([]);
  node.pull = { state: "done" };
  await until(() => expect([follower.state, node.images]).toEqual(["current", [upgraded]]));
});

test.each([
  ["exits", ({ restarts }) => ({ restarts: restarts + 1, running: false, podReady: false, ready: false })],
  ["never translates", () => ({ ready: false })],
])("an image that %s is taken back, and the next upgrade is still followed", async (_, broken) => {
  const controller = { image: upgraded, version: "v1.10.0" };
  const start = (container) => (container.image === upgraded ? broken(container) : {});
  const { follower, node } = following(controller, { start });
  await until(() => expect(follower.state).toBe("failed"));
  expect([follower.version, node.images]).toEqual(["v1.9.0", [upgraded, old]]);
  Object.assign(controller, { image: "envoyproxy/gateway:v1.10.1", version: "v1.10.1" });
  await until(() => expect([follower.state, node.images]).toEqual(["current", [upgraded, old, controller.image]]));
});

test("a replica pulls at once, but changes only in its turn", async () => {
  const [asked, turn] = [gate(), gate()];
  const exclusively = (work) => (asked.open(), turn.opened.then(work));
  const { node } = following({ image: upgraded, version: "v1.10.0" }, { exclusively });
  await asked.opened;
  expect([[...node.pulled], node.images]).toEqual([[upgraded], []]);
  turn.open();
  await until(() => expect(node.images).toEqual([upgraded]));
});

test.each([
  ["v1.9.0", "v1.9.0", "current", /^none$/],
  [undefined, "v1.9.0", undefined, /^none$/],
  ["v1.9.0", "v1.10.0", "following", /Envoy Gateway v1.9.0, and the cluster runs v1.10.0\..*try again/],
  ["v1.9.0", "v1.10.0", "failed", /Envoy Gateway v1.9.0, and the cluster runs v1.10.0\. Fix:/],
  ["v1.9.0", "v1.10.0", undefined, /Fix:/],
  ["v1.9.0", undefined, "failed", /the cluster runs another\. Fix:/],
])("twin %s under controller %s, %s, gives the warning %s", async (twin, controller, state, expected) => {
  const { answer } = harness({ notice: () => skewWarning(twin, controller, state) });
  const { allowed, warnings = ["none"] } = await answer("/validate");
  expect([allowed, warnings]).toEqual([true, [expect.stringMatching(expected)]]);
});
