import { expect, test } from "vitest";
import { FairQueue } from "../../src/lib/fair-queue.js";

/** Each item's key is its first letter. */
function queueOf(...items: string[]) {
  const queue = new FairQueue<string>((item) => item[0]);
  for (const item of items) queue.push(item);
  return queue;
}

const drained = (queue) => Array.from({ length: queue.size }, () => queue.take());

test("a key with many items delays another by one item at a time", () => {
  const queue = queueOf("a1", "a2", "a3", "b1", "c1", "b2");
  const order = ["a1", "b1", "c1", "a2", "b2", "a3"];
  expect(queue.waiting()).toEqual(order);
  expect(drained(queue)).toEqual(order);
  expect(queue.take()).toBeUndefined();
});

test("a key that arrives during another's turn goes before that key's next", () => {
  const queue = queueOf("a1", "a2");
  queue.take();
  queue.push("b1");
  expect(queue.waiting()).toEqual(["b1", "a2"]);
  expect(drained(queue)).toEqual(["b1", "a2"]);
});

test("an item that is put back leads its key, but does not win the key another turn", () => {
  const queue = queueOf("a1", "a2", "b1");
  queue.putBack([queue.take()]);
  expect(drained(queue)).toEqual(["b1", "a1", "a2"]);
});

test("a key whose last item is removed has no turn, and removing an item twice does no harm", () => {
  const queue = queueOf("a1", "b1");
  queue.remove("a1");
  queue.remove("a1");
  expect(drained(queue)).toEqual(["b1"]);
});
