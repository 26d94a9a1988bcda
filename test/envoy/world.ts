import { readFileSync } from "node:fs";

const dump = JSON.parse(
  readFileSync(new URL("../fixtures/corpus/worlds/shop/config-dump.json", import.meta.url), "utf8"),
);
const recorded = dump.configs[0].bootstrap;

/** Envoy Gateway's bootstrap, less the xDS client certificate, whose files exist only in its pods. */
export const bootstrap = {
  ...recorded,
  static_resources: {
    ...recorded.static_resources,
    clusters: recorded.static_resources.clusters.map(({ transport_socket, ...cluster }) => cluster),
  },
};

export const clusters = [{ name: "backend", connect_timeout: "1s", http2_protocol_options: {} }];

export const any = (type: string, fields = {}) => ({ "@type": `type.googleapis.com/${type}`, ...fields });

/** `type` is given without its leading `envoy.extensions.`. */
export const extension = (type: string, fields = {}, name = "extension") => ({
  name,
  typed_config: any(`envoy.extensions.${type}`, fields),
});

export const socket = (address: string, port_value = 10080, more = {}) => ({
  socket_address: { address, port_value, ...more },
});

export const router = extension("filters.http.router.v3.Router", {}, "envoy.filters.http.router");

export const managerFilter = (fields = {}) =>
  extension("filters.network.http_connection_manager.v3.HttpConnectionManager", {
    stat_prefix: "http",
    ...("route_config" in fields || "scoped_routes" in fields
      ? {}
      : { rds: { route_config_name: "other", config_source: { ads: {} } } }),
    http_filters: [router],
    ...fields,
  });

export const listener = (fields = {}) => ({
  name: "web",
  address: socket("0.0.0.0"),
  default_filter_chain: { filters: [managerFilter()] },
  ...fields,
});

export const networkFilters = (...filters) => listener({ default_filter_chain: { filters } });

export const manager = (fields) => networkFilters(managerFilter(fields));

export const httpFilter = (type: string, fields = {}) =>
  manager({ http_filters: [extension(`filters.http.${type}`, fields), router] });

export const table = (fields) => ({ name: "routes", ...fields });

export const host = (fields) => table({ virtual_hosts: [{ name: "host", domains: ["*"], ...fields }] });

export const route = (fields) => {
  const acts = ["route", "redirect", "direct_response"].some((action) => action in fields);
  return host({ routes: [{ match: { prefix: "/" }, ...(acts ? {} : { route: { cluster: "backend" } }), ...fields }] });
};

export const action = (fields) => route({ route: { cluster: "backend", ...fields } });

export const perRoute = (type: string, fields = {}) =>
  route({ typed_per_filter_config: { filter: any(`envoy.extensions.filters.http.${type}`, fields) } });

export const cluster = (fields = {}) => ({ name: "added", connect_timeout: "1s", ...fields });

export const typeOf = ({ name }) =>
  name === "routes" ? "RouteConfiguration" : name === "added" ? "Cluster" : "Listener";

export const filter = (type: string) => (fields) => httpFilter(type, fields);

export const grpc = { envoy_grpc: { cluster_name: "backend" } };

export const inline = (inline_string: string) => ({ inline_string });

export const header = (key: string, value = "1") => ({ header: { key, value } });

export const range = (address_prefix: string, prefix_len = 8) => ({ address_prefix, prefix_len });
