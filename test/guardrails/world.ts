import { explain } from "../../src/findings/finding.js";
import { mutate } from "../../src/review/mutate.js";
import { review } from "../../src/review/review.js";
import { signal, storing } from "../review/harness.js";
import { corpus, worldOf } from "../support/corpus.js";
import { patch, policy } from "../support/policies.js";

/* Everything here is simulated: no proxy ever gets this config, so no address in it is ever dialled. */

export const guardrail = (spec, name = "tenants") => ({
  apiVersion: "patchwarden.dev/v1alpha1",
  kind: "PatchGuardrail",
  metadata: { name },
  spec,
});

export const tenants = { namespaceSelector: { matchExpressions: [{ key: "tenant", operator: "Exists" }] } };

/** Tenants red and blue behind one listener. Blue's virtual host is the first. */
export const merged = await worldOf({
  base: [corpus("worlds/merged/config-dump.json")],
  resources: [corpus("worlds/merged/stored.yaml")],
});

export const guardedBy = (spec, world = merged) => storing(world, guardrail({ ...tenants, ...spec }));

export const byRed = (patches, { metadata = {}, ...spec } = {}) =>
  policy(patches, {
    metadata: { namespace: "red", ...metadata },
    targetRef: { group: "gateway.networking.k8s.io", kind: "GatewayClass", name: "shared" },
    ...spec,
  });

export const shared = "blue/web/http";
export const [redCluster, blueCluster] = ["red", "blue"].map((name) => `httproute/${name}/app/rule/0`);
export const redHost = "$.virtual_hosts[?(@.name=='red/web/http/red_example_com')]";
export const redRoutes = "$.virtual_hosts[*].routes[?(@.name =~ '^httproute/red/')]";

export const table = (operation) => patch("RouteConfiguration", shared, operation);
export const listener = (operation) => patch("Listener", shared, operation);
export const cluster = (path, value, name = redCluster) => patch("Cluster", name, { op: "add", path, value });
export const route = (path, value, op = "add") => table({ op, jsonPath: redRoutes, path, value });
export const host = (path, value, op = "add") => table({ op, jsonPath: redHost, path, value });

export const any = (type, body = {}) => ({ "@type": `type.googleapis.com/envoy.extensions.${type}`, ...body });

/** A verdict. `codes` and `text` are the guardrails' findings, and `all` is everything that is said. */
export async function judged(change, world, request = {}) {
  const verdict = await review({ change: change.kind ? { after: change } : change, ...request }, world, signal);
  const own = verdict.findings.filter(({ code }) => code.startsWith("PW6"));
  return {
    ...verdict,
    codes: [...new Set(own.map((finding) => `${finding.severity} ${finding.code}`))],
    text: own.map(explain).join("\n"),
    all: verdict.findings.map(explain).join("\n"),
  };
}

/** The verdict on a policy as the mutator leaves it, which is `object`. */
export async function admission(policy, world) {
  const { object } = await mutate({ change: { after: policy } }, world, signal);
  return { ...(await judged(object, world)), object };
}
