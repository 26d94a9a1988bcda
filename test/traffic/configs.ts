import { loadRelease } from "../../src/adapters/files/releases.js";
import { follow } from "../../src/traffic/request/follow.js";
import { managerType, routerFilter, routerType } from "../../src/traffic/walk.js";
import { typeUrl } from "../../src/xds/resource.js";
import { Snapshot } from "../../src/xds/snapshot.js";

export const { schema } = loadRelease("v1.9.0");

export const any = (type: string, fields = {}) => ({ "@type": typeUrl(type), ...fields });

/** `type` is below Envoy's HTTP filters, such as `lua.v3.Lua`. */
export const http = (type: string, fields = {}) => any(`envoy.extensions.filters.http.${type}`, fields);

export const filter = (name: string, type: string, fields = {}, more = {}) => ({
  name,
  typed_config: http(type, fields),
  ...more,
});

export const wrapped = (fields) => any("envoy.config.route.v3.FilterConfig", fields);

export const overriding = (typed_per_filter_config) => ({ typed_per_filter_config });

export const managerOf = (filters = [], settings = {}) => ({
  name: "manager",
  typed_config: any(managerType, {
    rds: { route_config_name: "table" },
    http_filters: [...filters, { name: routerFilter, typed_config: any(routerType) }],
    use_remote_address: true,
    ...settings,
  }),
});

export const listenerOn = (port: number, fields, protocol = {}) => ({
  name: `port-${port}`,
  address: { socket_address: { address: "0.0.0.0", port_value: port, ...protocol } },
  ...fields,
});

/** A route that is named after its cluster. A text is a prefix by segments. */
export const to = (cluster: string, match, more = {}) => ({
  name: cluster,
  match: typeof match !== "string" ? match : match === "/" ? { prefix: "/" } : { path_separated_prefix: match },
  ...more,
  route: { cluster, ...more.route },
});

/** One plain listener on port 80. Without `hosts`, one virtual host for any name has the routes. */
export const configOf = (
  { routes = [], filters = [], manager = {}, host = {}, table = {}, hosts = undefined },
  previous?,
) =>
  Snapshot.of(
    {
      Listener: [
        listenerOn(10080, { default_filter_chain: { name: "plain", filters: [managerOf(filters, manager)] } }),
      ],
      RouteConfiguration: [
        { name: "table", virtual_hosts: hosts ?? [{ name: "any", domains: ["*"], routes, ...host }], ...table },
      ],
    },
    previous,
  );

export const send = (config, path = "/", { headers = {}, ...request } = {}) =>
  follow(
    {
      scheme: "http",
      hostname: "example.com",
      port: 80,
      method: "GET",
      path,
      headers: Object.entries(headers),
      ...request,
    },
    config,
    schema,
  );

export const jwtFilter = (names = ["login"], fields = {}) =>
  filter("jwt", "jwt_authn.v3.JwtAuthentication", {
    providers: {
      idp: { issuer: "idp", remote_jwks: { http_uri: { uri: "http://idp/keys", cluster: "b", timeout: "1s" } } },
    },
    requirement_map: Object.fromEntries(names.map((name) => [name, { provider_name: "idp" }])),
    ...fields,
  });

export const needsJwt = (requirement_name = "login") =>
  overriding({ jwt: http("jwt_authn.v3.PerRouteConfig", { requirement_name }) });
