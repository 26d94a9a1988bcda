import { withChanges } from "../../src/kube/store.js";
import { policyOf } from "../../src/patch/policy.js";
import { replay } from "../../src/patch/replay.js";
import { add, hcm, onListener, onRoutes, policy, storeCluster } from "../support/policies.js";
import { object, route, targeting } from "../twin/objects.js";
import { shop, shopBase, storing } from "./harness.js";

/* Stands in for Envoy Gateway, on a few fields of objects that are added to the shop. */

export const withHeader = (id: string, value: string) =>
  route(id, "/", { rules: [{ filters: [{ requestHeaderModifier: { set: [{ name: "x-a", value }] } }] }] });

export const onEdge = (kind: string, id: string, spec) =>
  object(kind, id, { ...targeting("Gateway", "edge"), ...spec });

const cors = { "@type": "type.googleapis.com/envoy.extensions.filters.http.cors.v3.Cors" };

const luaFilter = (index: number, inline_string: string) => ({
  name: `lua-${index}`,
  typed_config: {
    "@type": "type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua",
    default_source_code: { inline_string },
  },
});

function routePatches({ metadata: { namespace, name }, spec }, objects) {
  const [{ requestHeaderModifier, extensionRef }] = spec.rules[0].filters;
  const value =
    requestHeaderModifier?.set?.[0]?.value ?? objects.get("ConfigMap", namespace, extensionRef?.name)?.data.value;
  const resources = [{ kind: "HTTPRoute", namespace, name }];
  return onRoutes(
    add("/virtual_hosts/0/routes/0", {
      name: `httproute/${namespace}/${name}/rule/0/match/0/*`,
      match: { path: `/${name}` },
      route: { cluster: storeCluster },
      metadata: { filter_metadata: { "envoy-gateway": { resources } } },
      ...(value && { request_headers_to_add: [{ header: { key: "x-a", value } }] }),
    }),
  );
}

function translate(objects) {
  if (!objects.get("Gateway", "shop", "edge")) return { lookup: { kind: "absent" }, conditions: [] };
  const routes = objects.list("HTTPRoute").filter(({ spec }) => spec.rules?.[0]?.filters?.[0] && !spec.hostnames);
  const conditions = routes
    .filter(({ spec }) => spec.rules[0].backendRefs)
    .map(({ kind, metadata: { namespace, name } }) => ({
      ...{ kind, namespace, name, type: "ResolvedRefs", reason: "BackendNotFound" },
      message: `service ${namespace}/nowhere not found, unlike httproute/red/a.`,
    }));
  const stopper = objects.list("BackendTrafficPolicy").find(({ spec }) => spec.healthCheck?.active?.interval === "0s");
  if (stopper) return { lookup: { kind: "stopped", reason: "the interval must be set, see red/a" }, conditions };
  const clashes = objects.list("ClientTrafficPolicy").some(({ spec }) => spec.http3 && spec.proxyProtocol);
  const patches = [
    ...routes.map((each) => routePatches(each, objects)),
    ...objects
      .list("EnvoyExtensionPolicy")
      .flatMap(({ spec }) =>
        spec.lua.map(({ inline }, index) => onListener(add(`${hcm}/http_filters/0`, luaFilter(index, inline)))),
      ),
    ...(clashes ? [onListener(add(`${hcm}/stat_prefix`, ""))] : []),
    ...(objects.list("SecurityPolicy").some(({ spec }) => spec.cors)
      ? [onListener(add(`${hcm}/http_filters/0`, { name: "envoy.filters.http.cors", typed_config: cors }))]
      : []),
  ];
  const { config } = replay(shopBase.config, [policyOf(policy(patches))], shop.schema);
  return { lookup: { kind: "found", base: { config, origin: "twin" } }, conditions };
}

/** `translations` counts the what-ifs. */
export function toyWorld(...stored) {
  const world = storing(shop, ...stored);
  const before = translate(world.objects);
  const bases = {
    translations: 0,
    current: async () => before.lookup,
    async whatIf(changes, gateways) {
      bases.translations++;
      const after = translate(withChanges(world.objects, changes));
      const conditions = after.conditions.filter(({ name }) => !before.conditions.some((old) => old.name === name));
      return new Map(gateways.map((gateway) => [gateway, { before: before.lookup, after: after.lookup, conditions }]));
    },
  };
  return { ...world, bases };
}
