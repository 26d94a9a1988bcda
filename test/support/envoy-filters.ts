export const envoyFilter = (configPatches, spec = {}, namespace = "istio-system") => ({
  apiVersion: "networking.istio.io/v1alpha3",
  kind: "EnvoyFilter",
  metadata: { name: "tuning", namespace },
  spec: { configPatches, ...spec },
});

export const patchOf = (applyTo: string, operation: string, value, match = {}) => ({
  applyTo,
  match: { context: "GATEWAY", ...match },
  patch: { operation, value },
});

export const underFilter = (name: string) => ({
  listener: { filterChain: { filter: { name: "envoy.filters.network.http_connection_manager", subFilter: { name } } } },
});

/** It adds its name to the request header x-order. */
export const luaFilter = (name: string) => ({
  name,
  typed_config: {
    "@type": "type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua",
    inlineCode: `function envoy_on_request(h)\n  h:headers():replace("x-order", (h:headers():get("x-order") or "") .. "${name}")\nend\n`,
  },
});
