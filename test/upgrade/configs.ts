import { managerFilter, managerType, routerFilter, routerType } from "../../src/traffic/walk.js";
import { typeUrl } from "../../src/xds/resource.js";
import { Snapshot } from "../../src/xds/snapshot.js";

/** The `@type` of a message of one of Envoy's HTTP filters. */
export const filterType = (family: string, message: string) => ({
  "@type": typeUrl(`envoy.extensions.filters.http.${family}.v3.${message}`),
});

export const route = (name: string, perFilter?: object, action = {}) => ({
  name,
  match: { prefix: `/${name}` },
  route: { cluster: name, ...action },
  ...(perFilter && { typed_per_filter_config: perFilter }),
});

const ads = { ads: {}, resource_api_version: "V3" };

/** A base of gateway `shop/edge`, with one listener and the clusters `a` and `b`. */
export function base({ filters = [], routes = [route("a"), route("b")], manager = {}, name = "shop/edge/http" } = {}) {
  const typed_config = {
    "@type": typeUrl(managerType),
    stat_prefix: "http",
    rds: { config_source: ads, route_config_name: name },
    http_filters: [...filters, { name: routerFilter, typed_config: { "@type": typeUrl(routerType) } }],
    ...manager,
  };
  const address = { socket_address: { address: "0.0.0.0", port_value: 10080 } };
  return Snapshot.of({
    Listener: [{ name, address, default_filter_chain: { name, filters: [{ name: managerFilter, typed_config }] } }],
    RouteConfiguration: [{ name, virtual_hosts: [{ name: `${name}/*`, domains: ["*"], routes }] }],
    Cluster: ["a", "b"].map((cluster) => ({ name: cluster, connect_timeout: "10s" })),
  });
}
