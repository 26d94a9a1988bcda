import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { RecentStore } from "../../src/adapters/cluster/recent.js";
import { MemoryStore } from "../../src/kube/store.js";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

const kind = "EnvoyPatchPolicy";
const policy = (priority, metadata = {}) => ({
  apiVersion: "gateway.envoyproxy.io/v1alpha1",
  kind,
  metadata: { namespace: "shop", name: "p", uid: "first", ...metadata },
  spec: { priority },
});
const at = (resourceVersion, priority, metadata) => policy(priority, { resourceVersion, ...metadata });

function setUp(...objects) {
  const stored = Object.assign(new MemoryStore(objects), { covers: ({ metadata }) => metadata.namespace === "shop" });
  const recent = new RecentStore(stored, 1000);
  const heard = [];
  recent.subscribe(({ before, after }) => heard.push([before?.spec.priority, after?.spec.priority]));
  return { stored, recent, heard, shown: () => recent.list(kind).map(({ spec }) => spec.priority) };
}

test("a create shows at once, and gives way to the stored object", () => {
  const { stored, recent, shown } = setUp();
  recent.admitted({ after: policy(1) });
  expect(shown()).toEqual([1]);
  stored.put(at("7", 1));
  expect(recent.list(kind)).toBe(stored.list(kind));
  expect(vi.getTimerCount()).toBe(0);
});

test("a change that is never stored expires, and subscribers hear of both", () => {
  const { recent, shown, heard } = setUp(at("7", 1));
  recent.admitted({ before: at("7", 1), after: at("7", 2) });
  expect(shown()).toEqual([2]);
  vi.advanceTimersByTime(1000);
  expect(shown()).toEqual([1]);
  expect(heard).toEqual([
    [1, 2],
    [2, 1],
  ]);
});

test("an update outlasts the older versions that a lagging watch still reports", () => {
  const { stored, recent, shown, heard } = setUp();
  recent.admitted({ before: at("9", 2), after: at("9", 3) });
  stored.put(at("8", 1));
  stored.put(at("9", 2));
  expect(shown()).toEqual([3]);
  expect(heard).toEqual([[undefined, 3]]);
  stored.put(at("10", 4));
  expect(shown()).toEqual([4]);
});

test("an update of an object that is then deleted is forgotten", () => {
  const { stored, recent, shown } = setUp(at("7", 1));
  recent.admitted({ before: at("7", 1), after: at("7", 2) });
  stored.delete(policy(1));
  expect(shown()).toEqual([]);
});

test("a delete hides the object until a finalizer is seen to hold it", () => {
  const { stored, recent, shown } = setUp(at("7", 1));
  recent.admitted({ before: at("7", 1) });
  expect(recent.get(kind, "shop", "p")).toBeUndefined();
  stored.put(at("8", 1, { deletionTimestamp: "2026-01-01T00:00:00Z" }));
  expect(shown()).toEqual([1]);
});

test("a create after a delete outlasts the report of that delete", () => {
  const { stored, recent, shown } = setUp(at("7", 1));
  recent.admitted({ before: at("7", 1) });
  recent.admitted({ after: policy(2, { uid: "second" }) });
  stored.delete(policy(1));
  expect(shown()).toEqual([2]);
});

test("a create under a name that is taken does not hide the stored object", () => {
  const { stored, recent, shown } = setUp();
  recent.admitted({ after: policy(2, { uid: "second" }) });
  stored.put(at("7", 1));
  expect(shown()).toEqual([1]);
  recent.admitted({ after: policy(3, { uid: "third" }) });
  expect(shown()).toEqual([1]);
});

test("a change in a namespace that the controller does not watch is not shown", () => {
  const { recent, shown } = setUp();
  recent.admitted({ after: policy(1, { namespace: "unwatched" }) });
  expect(shown()).toEqual([]);
});

test("a list keeps its identity until its own kind changes", () => {
  const { stored, recent } = setUp();
  recent.admitted({ after: policy(1) });
  const list = recent.list(kind);
  recent.admitted({ after: { ...policy(1), kind: "Gateway" } });
  stored.put({ ...policy(1), kind: "HTTPRoute" });
  expect(recent.list(kind)).toBe(list);
  stored.put(policy(2, { name: "other" }));
  expect(recent.list(kind)).toHaveLength(2);
});
