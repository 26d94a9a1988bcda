import { expect, test } from "vitest";
import { stateOf } from "../../src/features/history/state.js";
import { observe } from "../../src/features/status/gateway.js";
import { readGateway } from "../../src/features/status/reading.js";
import { add, hcm, onListener } from "../support/policies.js";
import { badListener, gateway, good, named, proxyWith, refusingListener, signal, worldWith } from "./gateway.js";

const attached = (kind: string, name: string) => ({
  apiVersion: "gateway.envoyproxy.io/v1alpha1",
  kind,
  metadata: { name, namespace: "shop", uid: name, generation: 1 },
  spec: { targetRefs: [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" }] },
});

async function recorded(...objects) {
  const world = worldWith(objects, []);
  const observation = await observe(gateway, { proxies: [proxyWith([])], problems: [] }, world, signal);
  return stateOf(observation, observation.replay, world);
}

function read(objects, proxy, { lastGood = undefined, fromDump = false, failing = [] } = {}) {
  const base = { kind: "found", base: { config: proxy.dump.config, origin: "dump" } };
  const world = worldWith(objects, [proxy], fromDump ? { bases: { current: async () => base } } : {});
  return readGateway(
    gateway,
    { world: () => world, freshProxies: world.proxies.current },
    { lastGood: async () => lastGood, failing: async () => failing },
  );
}

const statesIn = ({ policies }) => Object.fromEntries(policies.map(({ policy, state }) => [policy, state]));

test.each([false, true])("a new policy is blamed, and not its neighbour (from a dump: %s)", async (fromDump) => {
  const lastGood = await recorded(good);
  const reading = await read([good, badListener], proxyWith([good], refusingListener), { lastGood, fromDump });
  expect(statesIn(reading)).toEqual({ "shop/good": "applied", "shop/bad": "rejected" });
  expect(reading.rejections).toEqual([
    {
      gateway,
      type: "Listener",
      name: "shop/edge/http",
      pods: ["pod-1"],
      reason: "Proto constraint validation failed (StatPrefix: too short)",
      policies: ["shop/bad"],
      changed: [{ kind: "EnvoyPatchPolicy", name: "shop/bad", change: "created" }],
      cure: "run `patchwarden rollback shop/edge --policy shop/bad`, or fix or delete EnvoyPatchPolicy shop/bad",
    },
  ]);
});

test.each([false, true])(
  "a delete that breaks a patch which the proxy still has is named (from a dump: %s)",
  async (fromDump) => {
    const typed_config = { "@type": "type.googleapis.com/envoy.extensions.filters.http.cors.v3.Cors" };
    const at = (index: string) =>
      named("late", onListener(add(`${hcm}/http_filters/${index}`, { name: "late", typed_config })));
    const lastGood = await recorded(at("-"), attached("SecurityPolicy", "cors"));
    const reading = await read([at("-")], proxyWith([at("0")], refusingListener), { lastGood, fromDump });
    expect(statesIn(reading)).toEqual({ "shop/late": "rejected" });
    expect(reading.rejections[0].cure).toBe(
      "fix or delete EnvoyPatchPolicy shop/late, or restore SecurityPolicy shop/cors",
    );
  },
);

test("without a twin, the audit's reports clear a policy that came during the rejection", async () => {
  const [proxy, lastGood] = [proxyWith([], refusingListener), await recorded()];
  const { rejections } = await read([good, badListener], proxy, { lastGood, fromDump: true, failing: ["shop/bad"] });
  expect(rejections).toMatchObject([{ policies: ["shop/bad"], changed: [{ name: "shop/bad" }] }]);
});

test("an object that an edit took off the gateway has changed, and is not deleted", async () => {
  const cors = attached("SecurityPolicy", "cors");
  const moved = { ...cors, spec: { targetRefs: [{ ...cors.spec.targetRefs[0], name: "other" }] } };
  const { rejections } = await read([moved], proxyWith([], refusingListener), { lastGood: await recorded(cors) });
  expect(rejections[0].cure).toBe("undo the change to SecurityPolicy shop/cors");
});

test("a gateway with no policy shows its rejection, with the object that came since", async () => {
  const [objects, proxy] = [[attached("ClientTrafficPolicy", "http3")], proxyWith([], refusingListener)];
  const cure = async (lastGood) => (await read(objects, proxy, { lastGood })).rejections[0].cure;
  expect(await cure(await recorded())).toBe("delete ClientTrafficPolicy shop/http3");
  expect(await cure(undefined)).toContain("no patch causes it");
});
