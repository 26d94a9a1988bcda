import { fromJson, toBinary } from "@bufbuild/protobuf";
import { resourceName, resourceTypes } from "../../../src/xds/resource.js";
import type { Schema } from "../../../src/xds/schema.js";
import type { Snapshot } from "../../../src/xds/snapshot.js";
import { nodeAddress } from "../../e2e/stack/index.js";
import { any } from "../../traffic/configs.js";
import { startProxy } from "../real/proxy.js";
import { keyOf, type Served } from "../real/xds.js";
import { credentials, passwordFile } from "./credentials.js";

const address = (port_value: number) => ({ socket_address: { address: "127.0.0.1", port_value } });
const http2 = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions";

const bootstrap = {
  admin: { address: address(19000) },
  layered_runtime: { layers: [{ name: "static", static_layer: { "re2.max_program_size.error_level": 1e6 } }] },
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

const telling = Object.entries({
  "x-route": "%ROUTE_NAME%",
  "x-cluster": "%UPSTREAM_CLUSTER_RAW%",
  "x-details": "%RESPONSE_CODE_DETAILS%",
});

/** Puts real values for the twin's stand-ins, and has each answer say what Envoy did. No match or filter changes. */
function runnable(_key: string, node) {
  if (node?.address === "192.0.2.1") return { ...node, address: nodeAddress() };
  if (node?.users) return { ...node, users: { inline_string: passwordFile } };
  if (node?.client && node.key) return { ...node, key: credentials["x-api-key"] };
  if (node?.virtual_hosts)
    return { ...node, response_headers_to_add: telling.map(([key, value]) => ({ header: { key, value } })) };
  return node;
}

function servedOf(config: Snapshot, schema: Schema): Served {
  const resources = resourceTypes.flatMap((type) =>
    config.all(type).map((resource) => {
      const [json, message] = [JSON.parse(JSON.stringify(resource, runnable)), schema.resource(type)];
      const bytes = toBinary(message, fromJson(message, json, { registry: schema.registry }));
      return { type, name: resourceName(type, json), json, bytes };
    }),
  );
  return new Map(resources.map((resource) => [keyOf(resource), resource]));
}

/** A new Envoy that serves this config, so that nothing is left of an earlier one. Throws if Envoy refuses it. */
export const serve = (config: Snapshot, schema: Schema) =>
  startProxy(schema, bootstrap, servedOf(config, schema), {}, 5_000);
