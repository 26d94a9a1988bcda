import { setMaxListeners } from "node:events";
import { readFileSync } from "node:fs";
import { parseAllDocuments } from "yaml";
import { controllerOf } from "../../src/kube/controller.js";
import { translatedKinds } from "../../src/kube/kinds.js";

export const controller = controllerOf();

/** A controller with these settings besides the usual ones. */
export const controllerWith = (settings) => controllerOf({ ...controller.config, ...settings });

export const manifestsOf = (text: string) => parseAllDocuments(text).map((document) => document.toJS());

export const corpus = (file: string) => readFileSync(new URL(`../fixtures/corpus/${file}`, import.meta.url), "utf8");

/** `id` is `namespace/name`, or a name alone. */
export function object(kind: string, id: string, spec = {}, metadata = {}) {
  const [name, namespace] = id.split("/").reverse();
  const apiVersion = translatedKinds.find((info) => info.kind === kind)?.apiVersion ?? "v1";
  return { apiVersion, kind, metadata: { name, ...(namespace && { namespace }), ...metadata }, spec };
}

export const gatewayClass = (name = "eg", spec = {}) =>
  object("GatewayClass", name, { controllerName: controller.name, ...spec });

export const httpListener = (name = "http", port = 80, more = {}) => ({
  name,
  port,
  protocol: "HTTP",
  allowedRoutes: { namespaces: { from: "All" } },
  ...more,
});

export const gateway = (id = "shop/edge", spec = {}) =>
  object("Gateway", id, { gatewayClassName: "eg", listeners: [httpListener()], ...spec });

export const service = (id = "shop/web", metadata = {}) => object("Service", id, { ports: [{ port: 80 }] }, metadata);

export const toEdge = [{ namespace: "shop", name: "edge" }];

export const rule = (path: string, more = {}) => ({
  matches: [{ path: { value: path } }],
  backendRefs: [{ name: "web", port: 80 }],
  ...more,
});

export const route = (id: string, path = "/", spec = {}, metadata = {}) =>
  object("HTTPRoute", id, { parentRefs: toEdge, rules: [rule(path)], ...spec }, metadata);

export const targeting = (kind: string, name: string) => ({
  targetRefs: [{ group: "gateway.networking.k8s.io", kind, name }],
});

/** Gateway `shop/edge` with the Service that `route` sends to. */
export const shop = () => [gatewayClass(), gateway(), service()];

export const never = new AbortController().signal;
setMaxListeners(0, never);

export const routesIn = (config) =>
  config.all("RouteConfiguration").flatMap((table) => table.virtual_hosts?.flatMap((host) => host.routes) ?? []);

export const pathsIn = (config) => routesIn(config).map(({ match }) => match.path_separated_prefix ?? match.prefix);

export function configOf(lookup) {
  if (lookup.kind !== "found" || lookup.base.caveat) throw new Error(`no current base: ${JSON.stringify(lookup)}`);
  return lookup.base.config;
}
