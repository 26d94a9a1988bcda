import { once } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { timeAllowed } from "../../src/server/deadline.js";
import { defaultLimits } from "../../src/server/limits.js";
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

  test("the event loop turns between any two reviews", async () => {
    const scheduler = new Scheduler(defaultLimits);
    let done = 0;
    const flood = Array.from({ length: 20 }, () => scheduler.run("flood", 1, async () => done++));
    for (let turns = 1; done < 20; turns++) {
      await nextTurn();
      expect(done).toBeLessThanOrEqual(turns);
    }
    await Promise.all(flood);
  });

  test("reviews that one round of the twin answers together queue again", async () => {
    const [scheduler, round, order] = [new Scheduler(defaultLimits), gate(), []];
    const world = { bases: { whatIf: () => round.opened } };
    const reviews = ["flood", "flood", "flood", "quiet"].map(async (namespace) => {
      await inTurns(world, { change: { after: policy(namespace) } }, scheduler).bases.whatIf([], [], undefined);
      order.push(namespace);
    });
    round.open(new Map());
    await Promise.all(reviews);
    expect(order).toEqual(["flood", "quiet", "flood", "flood"]);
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
