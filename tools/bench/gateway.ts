import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import {
  gatewayClass,
  httpGateway,
  httpRoute,
  namespace,
  patchPolicy,
  patchwarden,
  scratchDirectory,
  succeeded,
  tool,
} from "../../test/e2e/stack/index.js";

const listener = "bench/edge/http";
const hcm = "/default_filter_chain/filters/0/typed_config";

export const range = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, i) => make(i));

export const route = (index: number, prefix = `/r${index}`) =>
  httpRoute("bench", `r${index}`, { gateway: "edge", service: "web", prefix });

/** All routes are in one virtual host, which makes the longest list. */
export const surroundings = [namespace("bench"), ...gatewayClass("eg"), httpGateway("bench", "edge")];

export const service = {
  apiVersion: "v1",
  kind: "Service",
  metadata: { name: "web", namespace: "bench" },
  spec: { clusterIP: "10.96.0.10", ports: [{ name: "http", port: 80, protocol: "TCP" }] },
};

const policy = (name: string, patch) => patchPolicy("bench", name, "edge", [{ op: "add", ...patch }]);
const cluster = (index: number) => `httproute/bench/r${index}/rule/0`;

/** In turn: a route found by name, a cluster, and the listener. */
export function storedPolicy(index: number, routes: number) {
  const target = index % routes;
  const header = { header: { key: `x-stored-${index}`, value: "1" } };
  return policy(
    `stored-${index}`,
    [
      {
        type: "RouteConfiguration",
        name: listener,
        jsonPath: `$.virtual_hosts[*].routes[?(@.name == '${cluster(target)}/match/0/*')]`,
        path: "/response_headers_to_add/-",
        value: header,
      },
      {
        type: "Cluster",
        name: cluster(target),
        path: `/metadata/filter_metadata/stored-${index}`,
        value: { on: true },
      },
      { type: "Listener", name: listener, path: `/metadata/filter_metadata/stored-${index}`, value: { on: true } },
    ][index % 3],
  );
}

export const firstRoutePolicy = policy("first-route", {
  type: "RouteConfiguration",
  name: listener,
  path: "/virtual_hosts/0/routes/0/route/idle_timeout",
  value: "5s",
});

/** No two are alike. In turn they edit a route by position, a cluster, and the listener. */
export function oneOperation(serial: number, routes: number) {
  const [target, value] = [(serial * 7919) % routes, `${serial + 1}s`];
  return policy(
    `new-${serial}`,
    [
      { type: "RouteConfiguration", name: listener, path: `/virtual_hosts/0/routes/${target}/route/timeout`, value },
      { type: "Cluster", name: cluster(target), path: "/connect_timeout", value: `${serial + 11}s` },
      { type: "Listener", name: listener, path: `${hcm}/stream_idle_timeout`, value },
    ][serial % 3],
  );
}

export const everyRoute = (serial: number) =>
  policy(`new-${serial}`, {
    type: "RouteConfiguration",
    name: listener,
    jsonPath: "$.virtual_hosts[*].routes[*].route",
    path: "/timeout",
    value: `${serial + 1}s`,
  });

export function saved(name: string, content: string | object[]) {
  const path = join(scratchDirectory("bench"), name);
  writeFileSync(path, typeof content === "string" ? content : content.map((item) => stringify(item)).join("---\n"));
  return path;
}

export const manifests = (routes: number) => [...surroundings, service, ...range(routes, (index) => route(index))];

const rendered = async (...args: string[]) =>
  saved("dump.json", succeeded(await patchwarden(["render", ...args])).stdout);

const bases = new Map<number, string>();

/** The unpatched config, as the real Envoy Gateway translates it. */
export async function baseOf(routes: number) {
  const twin = ["--envoy-gateway", tool("envoy-gateway")];
  if (!bases.has(routes))
    bases.set(routes, await rendered(...twin, "--resources", saved("all.yaml", manifests(routes))));
  return bases.get(routes)!;
}

/** Source flags for a Gateway with stored policies, and a proxy that holds their result. */
export async function sourcesOf(routes: number, policies: number) {
  const stored = range(policies, (index) => storedPolicy(index, routes));
  for (const { metadata } of stored) Object.assign(metadata, { creationTimestamp: "2026-01-01T00:00:00Z" });
  const flags = ["--base", await baseOf(routes), "--resources", saved("stored.yaml", [...surroundings, ...stored])];
  return [...flags, "--config-dump", await rendered(...flags)];
}
