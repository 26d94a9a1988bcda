import { createServer } from "node:http";
import { fromJson, toBinary } from "@bufbuild/protobuf";
import { resourceName, resourceTypes } from "../../../src/xds/resource.js";
import type { Schema } from "../../../src/xds/schema.js";
import type { Snapshot } from "../../../src/xds/snapshot.js";
import { listen, nodeAddress } from "../../e2e/stack/index.js";
import { any } from "../../traffic/configs.js";
import { startProxy } from "../real/proxy.js";
import { keyOf, type Served } from "../real/xds.js";

const address = (port_value: number) => ({ socket_address: { address: "127.0.0.1", port_value } });
const http2 = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions";

const bootstrap = {
  admin: { address: address(19000) },
  dynamic_resources: {
    ads_config: { api_type: "DELTA_GRPC", grpc_services: [{ envoy_grpc: { cluster_name: "xds_cluster" } }] },
    lds_config: { ads: {} },
    cds_config: { ads: {} },
  },
  static_resources: {
    clusters: [
      {
        name: "xds_cluster",
        typed_extension_protocol_options: {
          [http2]: any(http2, { explicit_http_config: { http2_protocol_options: {} } }),
        },
        load_assignment: {
          cluster_name: "xds_cluster",
          endpoints: [{ lb_endpoints: [{ endpoint: { address: address(0) } }] }],
        },
      },
    ],
  },
};

const routeHeader = { header: { key: "x-route", value: "%ROUTE_NAME%" } };

/** Points the twin's stand-in endpoints at the servers, and has each answer name its route. */
function runnable(_key: string, node) {
  if (node?.address === "192.0.2.1") return { ...node, address: nodeAddress() };
  return node?.virtual_hosts ? { ...node, response_headers_to_add: [routeHeader] } : node;
}

export function servedOf(config: Snapshot, schema: Schema): Served {
  const resources = resourceTypes.flatMap((type) =>
    config.all(type).map((resource) => {
      const [json, message] = [JSON.parse(JSON.stringify(resource, runnable)), schema.resource(type)];
      const bytes = toBinary(message, fromJson(message, json, { registry: schema.registry }));
      return { type, name: resourceName(type, json), json, bytes };
    }),
  );
  return new Map(resources.map((resource) => [keyOf(resource), resource]));
}

/** One Envoy for many configs, which it is sent over xDS as a proxy is. Throws if Envoy refuses it. */
export const serve = (config: Snapshot, schema: Schema) =>
  startProxy(schema, bootstrap, servedOf(config, schema), {}, 30_000);

const echo = (service: string) => (request, response) =>
  response.writeHead(200, { "x-service": service, "x-path": request.url, "x-host": request.headers.host }).end();

const authorise = ({ headers }, response) => response.writeHead(headers["x-auth"] === "deny" ? 403 : 200).end();

/** The tenants' backends and the platform's auth server. Gives the port of each. */
export async function startServers(): Promise<Record<string, number>> {
  const ports = {};
  for (const [name, handler] of Object.entries({ red: echo("red"), blue: echo("blue"), auth: authorise }))
    ports[name] = (await listen(createServer({ keepAliveTimeout: 0 }, handler), nodeAddress())).port;
  return ports;
}
