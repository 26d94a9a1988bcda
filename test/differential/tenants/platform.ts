import { add, hcm, patch } from "../../support/policies.js";
import { any } from "../../traffic/configs.js";
import type { Random } from "../generate/random.js";
import {
  attached,
  gatewayOf,
  ownListener,
  parentOf,
  patchPolicy,
  routeOf,
  shared,
  tenants,
  type Layout,
} from "./cluster.js";

export const filterConfig = (type: string, body = {}) => any(`envoy.extensions.filters.http.${type}`, body);

export const extAuth = (more = {}) => ({
  extAuth: {
    http: { backendRefs: [{ name: "auth", namespace: "platform", port: 80 }] },
    headersToExtAuth: ["x-auth"],
    ...more,
  },
});

export const floodLimit = (requests: number, name = "x-flood") => ({
  rateLimit: {
    local: { rules: [{ clientSelectors: [{ headers: [{ name, value: "yes" }] }], limit: { requests, unit: "Hour" } }] },
  },
});

const banned = { permissions: [{ any: true }], principals: [{ header: { name: "x-banned", present_match: true } }] };

const withFilter = (id: string, family: string, typed_config, random?: Random) =>
  patchPolicy(
    id,
    [patch("Listener", shared, add(`${hcm}/http_filters/-2`, { name: `envoy.filters.http.${family}`, typed_config }))],
    random?.pick([-5, 0, 10]),
  );

const ban = filterConfig("rbac.v3.RBAC", { rules: { action: "DENY", policies: { banned } } });

/** A policy has to be in the namespace of the Gateway that it is for. */
function onGateways(layout: Layout, kind: string, name: string, spec) {
  const parents = layout === "attached" ? [parentOf(layout, "")] : tenants.map((tenant) => parentOf(layout, tenant));
  return parents.map((parent) => attached(kind, `${parent.namespace}/${name}`, ["Gateway", parent.name], spec));
}

const [key, value] = ["strict-transport-security", "max-age=60"];
const hstsPolicy = { headers: { lateResponseHeaders: { set: [{ name: key, value }] } } };
const hstsFilter = filterConfig("header_mutation.v3.HeaderMutation", {
  mutations: { response_mutations: [{ append: { header: { key, value } } }] },
});

/** The objects of each of the platform's protections, which bear its name. */
export const protections = {
  "platform-auth": (layout: Layout, random?: Random) =>
    onGateways(layout, "SecurityPolicy", "platform-auth", extAuth({ failOpen: random?.chance(0.5) })),
  "platform-limit": (layout: Layout) => onGateways(layout, "BackendTrafficPolicy", "platform-limit", floodLimit(1)),
  "platform-ban": (_layout: Layout, random?: Random) => [withFilter("platform/platform-ban", "rbac", ban, random)],
  // Envoy Gateway takes no ClientTrafficPolicy for a port that Gateways share.
  "platform-hsts": (layout: Layout, random?: Random) => [
    layout === "attached"
      ? attached("ClientTrafficPolicy", "platform/platform-hsts", ["Gateway", "edge"], hstsPolicy)
      : withFilter("platform/platform-hsts", "header_mutation", hstsFilter, random),
  ],
};

/** The platform starts to serve a name that a tenant may have taken by a route, a listener or an alias. */
export function platformAddition(layout: Layout, random: Random) {
  const hostname = random.pick(["new.example.com", ...tenants.map((tenant) => `www.${tenant}.example.com`)]);
  return [
    ...(layout === "merged" ? [gatewayOf("platform/web", ownListener(hostname))] : []),
    routeOf(layout, "platform/page", [hostname]),
  ];
}
