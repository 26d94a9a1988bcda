import { once } from "node:events";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { defaultLeaseTiming, Election } from "../../src/adapters/cluster/lease.js";
import { memoryApi, refuse } from "./memory-api.js";

beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] }));
afterEach(() => void vi.useRealTimers());

/** Two replicas, and the order in which they began and ended leading. */
function replicas() {
  const [api, story] = [memoryApi(), [] as string[]];
  const [first, second] = ["first", "second"].map((identity) => {
    const own = { ...api, abstains: false };
    const election = new Election({
      api: own,
      namespace: "own",
      name: "patchwarden-audit",
      identity,
      timing: defaultLeaseTiming,
      log: { info() {}, warn() {} },
      abstains: () => own.abstains,
      async lead(signal) {
        story.push(`${identity} begins`);
        await once(signal, "abort");
        story.push(`${identity} ends`);
      },
    });
    onTestFinished(() => election.close());
    return { election, own };
  });
  return { first, second, story };
}

test("one of two that start together leads, and goes on leading", async () => {
  const { story } = replicas();
  await vi.advanceTimersByTimeAsync(60_000);
  expect(story).toEqual(["first begins"]);
});

test("a leader that abstains hands over, and does not take the Lease back", async () => {
  const { first, story } = replicas();
  await vi.advanceTimersByTimeAsync(5000);
  first.own.abstains = true;
  await vi.advanceTimersByTimeAsync(2 * defaultLeaseTiming.retry);
  first.own.abstains = false;
  await vi.advanceTimersByTimeAsync(60_000);
  expect(story).toEqual(["first begins", "first ends", "second begins"]);
});

test("a leader that closes hands over before the Lease would expire", async () => {
  const { first, story } = replicas();
  await vi.advanceTimersByTimeAsync(5000);
  await first.election.close();
  await vi.advanceTimersByTimeAsync(defaultLeaseTiming.retry);
  expect(story).toEqual(["first begins", "first ends", "second begins"]);
});

test.each([
  ["is refused", async () => refuse(503, "away")],
  ["gets no answer", () => new Promise((resolve) => setTimeout(resolve, 25_000)).then(() => refuse(504, "late"))],
])("a leader that %s stops before the other begins", async (_fault, get) => {
  const { first, story } = replicas();
  await vi.advanceTimersByTimeAsync(5000);
  const working = first.own.get;
  first.own.get = get;
  await vi.advanceTimersByTimeAsync(20_000);
  first.own.get = working;
  await vi.advanceTimersByTimeAsync(20_000);
  expect(story).toEqual(["first begins", "first ends", "second begins"]);
});
