import { once } from "node:events";
import { promisify } from "node:util";
import { Client, credentials } from "@grpc/grpc-js";
import { resourceTypes, resourceTypeUrl, type ResourceType } from "../../../src/xds/resource.js";
import type { Schema } from "../../../src/xds/schema.js";
import { controllerNamespace, eventually, stoppable, type ApiServer } from "../../e2e/stack/index.js";
import { decode, discoveryMethod, keyOf, type Served } from "./xds.js";

const fetchPaths: Record<ResourceType, string> = {
  Listener: "/envoy.service.listener.v3.ListenerDiscoveryService/FetchListeners",
  RouteConfiguration: "/envoy.service.route.v3.RouteDiscoveryService/FetchRoutes",
  Cluster: "/envoy.service.cluster.v3.ClusterDiscoveryService/FetchClusters",
  ClusterLoadAssignment: "/envoy.service.endpoint.v3.EndpointDiscoveryService/FetchEndpoints",
  Secret: "/envoy.service.secret.v3.SecretDiscoveryService/FetchSecrets",
};

/** Reads what the real controller serves for a gateway, with the client certificate of its proxies. It waits for a first config unless told not to. */
export async function xdsReader(api: ApiServer, schema: Schema, gateway: string, { wait = true } = {}) {
  const { data } = await api.call("GET", `/api/v1/namespaces/${controllerNamespace}/secrets/envoy`);
  const [ca, key, certificate] = ["ca.crt", "tls.key", "tls.crt"].map((name) => Buffer.from(data[name], "base64"));
  const client = new Client("127.0.0.1:18000", credentials.createSsl(ca, key, certificate), {
    "grpc.ssl_target_name_override": "envoy-gateway",
    "grpc.enable_http_proxy": 0,
  });
  const node = { id: `differential-${gateway}`, cluster: gateway };

  // The controller keeps a snapshot only for a node that has a stream open.
  const ads = discoveryMethod(
    schema,
    "/envoy.service.discovery.v3.AggregatedDiscoveryService/StreamAggregatedResources",
    "Discovery",
  );
  const stream = client.makeBidiStreamRequest(ads.path, ads.requestSerialize, ads.responseDeserialize);
  stream.write({ node, typeUrl: resourceTypeUrl("Listener") });
  if (wait) await once(stream, "data");
  stream.on("error", () => {});

  const call = promisify(client.makeUnaryRequest.bind(client));
  async function fetch(type: ResourceType): Promise<Uint8Array[]> {
    const request = { node, typeUrl: resourceTypeUrl(type), versionInfo: "none" };
    const { resources } = await call(fetchPaths[type], ads.requestSerialize, ads.responseDeserialize, request);
    return resources.map(({ value }) => value);
  }
  return {
    async read(base: Served = new Map()): Promise<Served> {
      const lists = await Promise.all(resourceTypes.map((type) => fetch(type)));
      const resources = resourceTypes.flatMap((type, at) =>
        lists[at].map((bytes) => decode(schema, type, bytes, base)),
      );
      return new Map(resources.map((resource) => [keyOf(resource), resource]));
    },
    /** Whether some route table holds this text. Without a snapshot, none does. */
    async shows(text: string) {
      const tables = await fetch("RouteConfiguration").catch(() => []);
      return tables.some((bytes) => Buffer.from(bytes).includes(text));
    },
    /** Calls back with the bytes of the route tables, whenever they change. */
    follow(onTables: (bytes: Buffer) => void) {
      const typeUrl = resourceTypeUrl("RouteConfiguration");
      stream.on("data", ({ typeUrl: type, versionInfo, nonce, resources }) => {
        if (type !== typeUrl) return;
        stream.write({ node, typeUrl, versionInfo, responseNonce: nonce });
        onTables(Buffer.concat(resources.map(({ value }) => value)));
      });
      stream.write({ node, typeUrl });
    },
    close: stoppable(() => {
      stream.cancel();
      client.close();
    }),
  };
}

export const policyUrl = ({ metadata }) =>
  `/apis/gateway.envoyproxy.io/v1alpha1/namespaces/${metadata.namespace}/envoypatchpolicies/${metadata.name}`;

/**
 * Overwrites a stored policy, and gives it as stored with the controller's `Programmed` condition for it. The controller
 * publishes its snapshot before that status, so the snapshot is then current.
 */
export async function storePolicy(api: ApiServer, policy) {
  const { status, ...stored } = await api.call("PATCH", policyUrl(policy), { spec: policy.spec });
  const isCurrent = ({ type, observedGeneration }) =>
    type === "Programmed" && observedGeneration === stored.metadata.generation;
  const programmed = await eventually(
    async () => (await api.call("GET", policyUrl(policy))).status?.ancestors[0].conditions.find(isCurrent) ?? false,
    { interval: 40 },
  );
  return { spec: stored.spec, programmed };
}
