import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { defaultTiming, ProxyCache } from "../../src/adapters/proxies/cache.js";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

const { fresh, timeout, firstTimeout, background, idle } = defaultTiming;
const never = new AbortController().signal;

/** Each survey takes `surveys.takes` milliseconds, and finds one proxy that is named by the survey's number. */
function setUp() {
  const surveys = { count: 0, takes: 50 };
  const cache = new ProxyCache(async () => {
    const name = ++surveys.count;
    await new Promise((resolve) => setTimeout(resolve, surveys.takes));
    return { proxies: [{ name }], problems: [] };
  }, defaultTiming);
  async function ask(method = "current", signal = never) {
    const asked = Date.now();
    let answer;
    void cache[method]("shop/edge", signal).then(({ proxies, problems }) => {
      answer = { got: proxies[0]?.name ?? problems[0], waited: Date.now() - asked };
    });
    await vi.advanceTimersByTimeAsync(0);
    while (!answer) await vi.advanceTimersByTimeAsync(50);
    return answer;
  }
  return { surveys, ask, cache };
}

test("steady reviews wait only for the first reading", async () => {
  const { ask } = setUp();
  expect(await ask()).toEqual({ got: 1, waited: 50 });
  const answers = [];
  for (let review = 0; review < 20; review++) {
    await vi.advanceTimersByTimeAsync(fresh / 4);
    answers.push(await ask());
  }
  expect(answers.filter(({ waited }) => waited > 0)).toEqual([]);
  expect(answers.at(-1).got).toBeGreaterThan(5);
});

test("after a quiet spell a review waits for new counts, but not for long", async () => {
  const { surveys, ask } = setUp();
  await ask();
  await vi.advanceTimersByTimeAsync(fresh);
  expect(await ask()).toEqual({ got: 2, waited: 50 });
  surveys.takes = 10_000;
  await vi.advanceTimersByTimeAsync(fresh);
  expect(await ask()).toEqual({ got: 2, waited: timeout });
  await ask();
  expect(surveys.count).toBe(3);
});

test("proxies that are slow to read are not waited for again, and get a rest", async () => {
  const { surveys, ask } = setUp();
  surveys.takes = 1000;
  await ask();
  const waits = new Set();
  for (let review = 0; review < 40; review++) {
    await vi.advanceTimersByTimeAsync(500);
    waits.add((await ask()).waited);
  }
  expect([[...waits], surveys.count]).toEqual([[0], 6]);
});

test("an old reading says when it began, so that it is not taken for drift", async () => {
  const { surveys, ask, cache } = setUp();
  const began = Date.now();
  await ask();
  surveys.takes = 10_000;
  await vi.advanceTimersByTimeAsync(fresh);
  expect(await cache.current("shop/edge", AbortSignal.abort())).toMatchObject({ readAt: began });
});

test("a first reading that is late is a problem, never an empty answer", async () => {
  const { surveys, ask } = setUp();
  surveys.takes = 10_000;
  const got = "the proxies have not answered yet";
  expect(await ask("current", AbortSignal.abort())).toEqual({ got, waited: 0 });
  expect(await ask()).toEqual({ got, waited: firstTimeout });
});

test("a forced read does not settle for a survey that was already under way", async () => {
  const { ask } = setUp();
  await ask("current", AbortSignal.abort());
  expect(await ask("fresh")).toEqual({ got: 2, waited: 100 });
});

test("a gateway is read in the background until nobody asks about it any more", async () => {
  const { surveys, ask } = setUp();
  await ask();
  await vi.advanceTimersByTimeAsync(2 * idle);
  expect(surveys.count).toBe(1 + idle / background);
});
