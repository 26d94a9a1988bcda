import { knownKinds } from "../../src/kube/kinds.js";
import { MemoryStore } from "../../src/kube/store.js";
import { policyOf } from "../../src/patch/policy.js";
import { replay } from "../../src/patch/replay.js";
import { recordedWorld } from "../support/corpus.js";
import { add, hcm, onListener, onRoutes, stored } from "../support/policies.js";

export const { signal } = new AbortController();
export const gateway = "shop/edge";

const recorded = await recordedWorld("shop");
const [unpatched] = (await recorded.proxies.current(gateway, signal)).proxies;

export const named = (name: string, patches, metadata = {}) =>
  stored(patches, { name, metadata: { uid: `uid-${name}`, ...metadata } });

export const good = named("good", onListener(add("/per_connection_buffer_limit_bytes", 65_536)));
export const badListener = named("bad", onListener({ op: "replace", path: `${hcm}/stat_prefix`, value: "" }));
export const header = (key: string, value: string) => add("/response_headers_to_add", [{ header: { key, value } }]);
export const badRoutes = named("bad", onRoutes(header("x-a", "%NO_SUCH_COMMAND%")));

const configWith = (policies) => replay(unpatched.dump.config, policies.map(policyOf), recorded.schema).config;

export const listenerWith = (...policies) => configWith(policies).get("Listener", "shop/edge/http");

const atRest = {
  "listener_manager.total_listeners_draining": 0,
  "listener_manager.total_filter_chains_draining": 0,
  "listener_manager.lds.update_rejected": 0,
  "cluster_manager.cds.update_rejected": 0,
  "http.http-10080.rds.shop/edge/http.update_rejected": 0,
};

/** A proxy of the corpus's shop that has accepted these policies. `http` gives more states of its HTTP listener. */
export function proxyWith(policies, { stats = {}, rejections = [], http = {}, ...rest } = {}) {
  const config = configWith(policies);
  const listeners = new Map(
    config.all("Listener").map((active) => [active.name, { active, ...(active.name === "shop/edge/http" && http) }]),
  );
  const dump = { ...unpatched.dump, config, listeners, rejections };
  return { name: "pod-1", dump, stats: new Map(Object.entries({ ...atRest, ...stats })), ...rest };
}

export const refusingListener = {
  stats: { "listener_manager.lds.update_rejected": 1, "listener_manager.lds.update_success": 3 },
  rejections: [
    {
      type: "Listener",
      name: "shop/edge/http",
      details: 'secret: "hunter2"\n: Proto constraint validation failed (StatPrefix: too short)',
    },
  ],
};

export const refusingRoutes = { stats: { "http.http-10080.rds.shop/edge/http.update_rejected": 1 } };

/** The shop with these stored policies and proxies. */
export function worldWith(policies, proxies, rest = {}) {
  const objects = new MemoryStore([...knownKinds.flatMap(({ kind }) => recorded.objects.list(kind)), ...policies]);
  return { ...recorded, objects, proxies: { current: async () => ({ proxies, problems: [] }) }, ...rest };
}
