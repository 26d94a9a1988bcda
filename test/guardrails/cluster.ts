import { ApiError } from "../../src/adapters/cluster/errors.js";
import { admit } from "../../src/features/upkeep/admit.js";
import { Upkeep } from "../../src/features/upkeep/upkeep.js";
import { explain } from "../../src/findings/finding.js";
import { withChanges } from "../../src/kube/store.js";
import { mutate } from "../../src/review/mutate.js";
import { review } from "../../src/review/review.js";
import { signal, storing } from "../review/harness.js";
import { merged } from "./world.js";

export const { base } = await merged.bases.current("shared", signal);
const found = (config) => ({ kind: "found", base: { config, origin: "twin" } });

const ownAccount = { username: "patchwarden", groups: [] };

/** An API server that holds policies and calls the webhooks, and a twin that leads from `now` to `next`. */
export function clusterWith(start, ...policies) {
  const stored = new Map(policies.map((policy) => [policy.metadata.name, policy]));
  const state = { now: base.config, next: base.config, time: 0, gone: [], refuses: false };
  const world = () => ({
    ...start,
    objects: withChanges(
      storing(start, ...stored.values()).objects,
      state.gone.map((before) => ({ before })),
    ),
    options: { ownAccount: ownAccount.username },
    now: state.time,
    bases: {
      current: async () => found(state.now),
      whatIf: async () => new Map([["shared", { before: found(state.now), after: found(state.next) }]]),
    },
  });
  async function write(written, requester?) {
    if (state.refuses) throw new ApiError(403, "forbidden");
    const before = stored.get(written.metadata.name);
    const { object: after } = await mutate({ change: { before, after: written }, requester }, world(), signal);
    const { allowed, findings } = await review({ change: { before, after }, requester }, world(), signal);
    if (!allowed) throw new ApiError(403, findings.map(explain).join());
    stored.set(after.metadata.name, after);
    return after;
  }
  const annotated = (name: string, annotations) => {
    const { metadata, ...rest } = stored.get(name);
    return { ...rest, metadata: { ...metadata, annotations: { ...metadata.annotations, ...annotations } } };
  };
  const api = {
    get: async (_resource, _namespace, name) => stored.get(name),
    create: (_resource, policy) => write(policy, ownAccount),
    update: (_resource, policy) => write(policy, ownAccount),
    patch: (_resource, _namespace, name, { metadata }) => write(annotated(name, metadata.annotations), ownAccount),
    call: async (_method, path) => stored.delete(path.split("/").at(-1)),
  };
  const upkeep = new Upkeep(api, { info() {} }, (_what, work) => work());
  return {
    state,
    stored,
    world,
    annotated,
    names: (name: string) => stored.get(name).spec.jsonPatches.map((entry) => entry.name),
    /** As `kubectl apply`, which keeps the annotations that it did not write. */
    apply: (policy) =>
      write(stored.has(policy.metadata.name) ? { ...annotated(policy.metadata.name, {}), spec: policy.spec } : policy),
    upkeep,
    audit: () => upkeep.visit("shared", world(), signal),
    async admit(change, more = {}) {
      const { allowed, findings } = await admit({ change, ...more }, world(), api, signal);
      return { allowed, codes: findings.map(({ code }) => code).filter((code) => !/PW[57]/.test(code)) };
    },
  };
}
