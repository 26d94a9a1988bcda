import { add, hcm, patch } from "../../support/policies.js";
import { any } from "../../traffic/configs.js";
import type { Random } from "../generate/random.js";
import { attached, parentOf, patchPolicy, shared, tenants, type Layout } from "./cluster.js";

export const filterConfig = (type: string, body = {}) => any(`envoy.extensions.filters.http.${type}`, body);

export const extAuth = (more = {}) => ({
  extAuth: { http: { backendRefs: [{ name: "auth", namespace: "platform", port: 80 }] }, headersToExtAuth: ["x-auth"], ...more },
});

export const floodLimit = (requests: number, name = "x-flood") => ({
  rateLimit: { local: { rules: [{ clientSelectors: [{ headers: [{ name, value: "yes" }] }], limit: { requests, unit: "Hour" } }] } },
});

const banned = { permissions: [{ any: true }], principals: [{ header: { name: "x-banned", present_match: true } }] };

export const banFilter = patch(
  "Listener",
  shared,
  add(`${hcm}/http_filters/-2`, {
    name: "envoy.filters.http.rbac",
    typed_config: filterConfig("rbac.v3.RBAC", { rules: { action: "DENY", policies: { banned } } }),
  }),
);

/** A policy has to be in the namespace of the Gateway that it is for. */
function onGateways(layout: Layout, kind: string, name: string, spec) {
  const parents = layout === "attached" ? [parentOf(layout, "")] : tenants.map((tenant) => parentOf(layout, tenant));
  return parents.map((parent) => attached(kind, `${parent.namespace}/${name}`, ["Gateway", parent.name], spec));
}

const hsts = { headers: { lateResponseHeaders: { set: [{ name: "strict-transport-security", value: "max-age=60" }] } } };

/** The objects of each of the platform's protections, which bear its name. */
export const protections = {
  "platform-auth": (layout: Layout, random?: Random) =>
    onGateways(layout, "SecurityPolicy", "platform-auth", extAuth({ failOpen: random?.chance(0.5) })),
  "platform-limit": (layout: Layout) => onGateways(layout, "BackendTrafficPolicy", "platform-limit", floodLimit(1)),
  "platform-ban": (_layout: Layout, random?: Random) => [
    patchPolicy("platform/platform-ban", [banFilter], random?.pick([-5, 0, 10])),
  ],
  "platform-hsts": () => [attached("ClientTrafficPolicy", "platform/platform-hsts", ["Gateway", "edge"], hsts)],
};
