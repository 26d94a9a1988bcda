import { once } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { catchUp } from "../../src/server/catch-up.js";
import { defaultLimits, timeAllowed } from "../../src/server/limits.js";
import { Scheduler } from "../../src/server/scheduler.js";
import { inTurns } from "../../src/server/turns.js";
import { clean, gate, harness, policy } from "./harness.js";

describe("fairness", () => {
  test("a newcomer goes next, however long another namespace's queue is", async () => {
    const scheduler = new Scheduler(defaultLimits);
    const order = [];
    const run = (namespace) => scheduler.run(namespace, 1, async () => order.push(namespace));
    const flood = Array.from({ length: 50 }, () => run("flood"));
    await flood[2];
    await Promise.all([run("quiet"), run("quiet"), ...flood]);
    expect(order.slice(0, 7)).toEqual(["flood", "flood", "flood", "quiet", "flood", "quiet", "flood"]);
    expect(scheduler.pending).toBe(0);
  });

  test.each([
    [5, 1],
    [0.5, 4],
  ])("of reviews that take %d ms, %i run in one turn of the event loop", async (ms, most) => {
    let [now, done] = [0, 0];
    const clock = vi.spyOn(performance, "now").mockImplementation(() => now);
    onTestFinished(() => clock.mockRestore());
    const scheduler = new Scheduler(defaultLimits);
    const review = async () => {
      for (let hop = 0; hop < 20; hop++) await undefined;
      now += ms;
      done++;
    };
    const flood = Array.from({ length: 20 }, () => scheduler.run("flood", 1, review));
    const perTurn = [];
    for (let before = 0; done < 20; before = done) {
      await nextTurn();
      perTurn.push(done - before);
    }
    expect(Math.max(...perTurn)).toBe(most);
    await Promise.all(flood);
  });

  test("after a long step the event loop turns many times", async () => {
    vi.useFakeTimers({ toFake: ["performance", "setTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    const [scheduler, next] = [new Scheduler(defaultLimits), vi.fn()];
    const [long, waiting] = [
      scheduler.run("flood", 1, async () => vi.advanceTimersByTime(500)),
      scheduler.run("flood", 1, next),
    ];
    await long;
    for (let turns = 0; turns < 10; turns++) await nextTurn();
    expect(next).not.toHaveBeenCalled();
    vi.runAllTimers();
    await waiting;
  });

  test.each([
    ["a round of the twin", (world) => world.bases.whatIf()],
    ["a base", (world) => world.bases.current()],
    ["a reading of the proxies", (world) => world.proxies.current()],
  ])("reviews that wait together for %s go on in turns", async (_name, ask) => {
    const [scheduler, shared, order] = [new Scheduler(defaultLimits), gate(), []];
    const source = { whatIf: () => shared.opened, current: () => shared.opened };
    const reviews = ["flood", "flood", "flood", "quiet"].map((namespace) =>
      scheduler.run(namespace, 1, async () => {
        await ask(inTurns({ bases: source, proxies: source }, { change: { after: policy(namespace) } }, scheduler));
        order.push(namespace);
      }),
    );
    await scheduler.run("flood", 1, async () => shared.open());
    await Promise.all(reviews);
    expect(order).toEqual(["quiet", "flood", "flood", "flood"]);
  });

  test("long reviews of one namespace run one after another, and share the thread with the others as one", async () => {
    const [scheduler, steps] = [new Scheduler(defaultLimits), []];
    const review = (namespace, name) =>
      scheduler.run(namespace, 1, async () => {
        const world = inTurns({}, { change: { after: policy(namespace) } }, scheduler);
        for (let step = 0; step < 3; step++) await (steps.push(name), world.pause());
      });
    await Promise.all([review("flood", "a"), review("flood", "b"), review("flood", "c"), review("quiet", "Q")]);
    expect(steps.join("")).toBe("aQaQaQbbbccc");
  });

  test.each([{ namespaceReviews: 1 }, { namespaceBytes: 400 }])(
    "a namespace past %o is told to retry, and others are served",
    async (limit) => {
      const [started, finish] = [gate(), gate()];
      const validate = async ({ change }) => {
        if (change.after.metadata.namespace === "shop") await (started.open(), finish.opened);
        return clean;
      };
      const { post, answer } = harness({ validate, limits: { ...defaultLimits, ...limit } });
      const first = answer("/validate");
      await started.opened;
      await post("/validate")
        .expect(429, /too many reviews/)
        .expect("retry-after", "1");
      expect((await answer("/validate", { object: policy("blog") })).allowed).toBe(true);
      finish.open();
      await first;
      await post("/validate").expect(200);
    },
  );
});

describe("a stale cache", () => {
  test("holds a review until it is current", async () => {
    let looks = 0;
    const validate = async () => ({ ...clean, allowed: looks > 3 });
    const { answer } = harness({ validate, isStale: () => ++looks <= 3 });
    expect((await answer("/validate?timeout=30s")).allowed).toBe(true);
  });

  test("is waited for in each outage, but not for ever", async () => {
    let stale = true;
    const wait = catchUp(() => stale, 100);
    await wait(60_000);
    await vi.waitFor(() => expect(wait(60_000)).toBeUndefined());
    stale = false;
    await vi.waitFor(() => {
      stale = true;
      const next = wait(60_000);
      stale = false;
      expect(next).toBeDefined();
    }, 20_000);
  });
});

describe("deadlines", () => {
  test.each([
    ["/validate?timeout=10s", 8500],
    ["/validate?x=1&timeout=5s", 3500],
    ["/validate?timeout=1s", 500],
    ["/validate?timeout=99999s", 28_500],
    ["/validate?timeout=0s", 8500],
    ["/validate?timeout=soon", 8500],
    ["/validate", 8500],
  ])("%s allows %i ms", (url, ms) => expect(timeAllowed(url)).toBe(ms));

  test("a review that heeds its signal still gives its verdict", async () => {
    const validate = (_request, signal) => once(signal, "abort").then(() => clean);
    expect((await harness({ validate }).answer("/validate?timeout=1s")).allowed).toBe(true);
  });

  test("one that never ends is given up on", async () => {
    const never = () => new Promise(() => {});
    const { post, answer } = harness({ validate: never, mutate: never });
    const [, mutation] = await Promise.all([
      post("/validate?timeout=0.1s").expect(504),
      answer("/mutate?timeout=0.1s"),
    ]);
    expect(mutation).toMatchObject({ allowed: true, warnings: [expect.stringContaining("could not review")] });
  });

  test("a caller that hangs up ends its review", async () => {
    const started = gate();
    const validate = (_request, signal) => (started.open(), once(signal, "abort").then(() => clean));
    const { post, lines } = harness({ validate });
    const request = post("/validate?timeout=30s");
    request.end(() => {});
    await started.opened;
    request.abort();
    await vi.waitFor(() => expect(lines).toHaveLength(1), 20_000);
  });
});
