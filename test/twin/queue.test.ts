import { expect, test } from "vitest";
import { FairQueue } from "../../src/adapters/twin/queue.js";

/** Each item's lane is its first letter. */
function queueOf(...names: string[]) {
  const queue = new FairQueue<{ lane: string; name: string }>();
  for (const name of names) queue.push({ lane: name[0], name });
  return queue;
}

const drained = (queue) => Array.from({ length: queue.size }, () => queue.take().name);

test("a lane with many items delays another by one item at a time", () => {
  const queue = queueOf("a1", "a2", "a3", "b1", "c1", "b2");
  const order = ["a1", "b1", "c1", "a2", "b2", "a3"];
  expect(queue.waiting().map(({ name }) => name)).toEqual(order);
  expect(drained(queue)).toEqual(order);
  expect(queue.take()).toBeUndefined();
});

test("an item that is put back leads its lane, but does not win the lane another turn", () => {
  const queue = queueOf("a1", "a2", "b1");
  queue.putBack([queue.take()!]);
  expect(drained(queue)).toEqual(["b1", "a1", "a2"]);
});

test("a lane whose last item is removed has no turn", () => {
  const queue = queueOf("a1", "b1");
  queue.remove(queue.waiting()[0]);
  expect(drained(queue)).toEqual(["b1"]);
});
