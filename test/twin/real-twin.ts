import { pino } from "pino";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { startTwin } from "../../src/adapters/twin/index.js";
import { MemoryStore } from "../../src/kube/store.js";
import { stoppable } from "../e2e/stack/cleanup.js";
import { gatewayVersion, tool } from "../e2e/stack/tools.js";
import { configOf, controller, never } from "./objects.js";

export const release = loadRelease(gatewayVersion);

/** A twin on the real binary, over these objects. `stopAll` ends it. Set TWIN_LOG=debug to see its log. */
export async function realTwin(objects, options = {}) {
  const store = new MemoryStore(objects);
  const twin = await startTwin({
    objects: store,
    controller: () => controller,
    release: () => release,
    log: pino({ level: process.env.TWIN_LOG ?? "silent" }),
    run: { binary: tool("envoy-gateway") },
    ...options,
  });
  return {
    twin,
    store,
    stop: stoppable(() => twin.close()),
    current: async (gateway = "shop/edge") => configOf(await twin.current(gateway, never)),
    whatIf: async (change, gateway = "shop/edge", signal = never) =>
      (await twin.whatIf([change].flat(), [gateway], signal)).get(gateway)!,
  };
}

/** What differs between two configs, by name, so that a failure is readable. */
export const differences = (a, b) => a.changesSince(b).map(({ type, name }) => `${type} ${name}`);
