import { expect, onTestFinished, test, vi } from "vitest";
import { GiveWay, peersBehind } from "../../src/app/serve/give-way.js";
import { log } from "../cluster/fake-api.js";

test("a replica gives way only while its twin is down and a ready replica has one", async () => {
  const state = { own: false, others: false, asked: [] };
  const endpoints = [{ addresses: ["10.0.0.2"] }, { addresses: ["10.0.0.3"], conditions: { ready: false } }];
  const api = { list: async () => [{ ports: [{ port: 8443 }], endpoints }] };
  const giveWay = new GiveWay({
    twinReady: () => state.own,
    peers: peersBehind(api, "own", "patchwarden"),
    hasTwin: async (peer) => state.asked.push(peer) > 0 && state.others,
    log,
    pollMs: 1,
  });
  onTestFinished(() => giveWay.close());
  await vi.waitUntil(() => state.asked.length > 1, 10_000);
  expect([giveWay.active, state.asked.slice(0, 2)]).toEqual([false, Array(2).fill({ host: "10.0.0.2", port: 8443 })]);

  state.others = true;
  await vi.waitUntil(() => giveWay.active, 10_000);
  state.own = true;
  expect(giveWay.active).toBe(false);

  state.own = false;
  api.list = () => Promise.reject(new Error("away"));
  await vi.waitUntil(() => !giveWay.active, 10_000);
});
