import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import { Client, credentials, Metadata, status, type ClientDuplexStream } from "@grpc/grpc-js";
import type { GatewayId } from "../../../kube/gateway-id.js";
import { resourceTypes, resourceTypeUrl, typeUrl, type ResourceType } from "../../../xds/resource.js";
import type { Identity } from "../identity.js";
import { asIs, discoveryRequest, discoveryResponse, type DiscoveryResponse, type Node } from "./wire.js";

/** One gateway's snapshot, not yet decoded. */
export interface Published {
  /** Envoy Gateway counts its snapshots across all gateways. */
  readonly version: number;
  readonly resources: Readonly<Record<ResourceType, readonly Uint8Array[]>>;
}

type Stream = ClientDuplexStream<Buffer, Buffer>;

const aggregated = "/envoy.service.discovery.v3.AggregatedDiscoveryService/StreamAggregatedResources";

const fetchMethods: Readonly<Record<ResourceType, string>> = {
  Listener: "/envoy.service.listener.v3.ListenerDiscoveryService/FetchListeners",
  RouteConfiguration: "/envoy.service.route.v3.RouteDiscoveryService/FetchRoutes",
  Cluster: "/envoy.service.cluster.v3.ClusterDiscoveryService/FetchClusters",
  ClusterLoadAssignment: "/envoy.service.endpoint.v3.EndpointDiscoveryService/FetchEndpoints",
  Secret: "/envoy.service.secret.v3.SecretDiscoveryService/FetchSecrets",
};

/** Gateways come and go, and proposals can name any number of them. */
const mostRegistered = 2000;

/** Reads the twin's xDS server. Emits `update` when the followed gateway's config has changed. */
export class DiscoveryClient extends EventEmitter {
  /** The newest answer of each type for the followed gateway. */
  readonly #latest = new Map<string, Buffer>();
  readonly #registered = new Map<string, { node: Node; stream: Stream }>();
  readonly #streams = new Set<Stream>();
  readonly #client: Client;
  #closed = false;
  /** The newest snapshot seen for the followed gateway. */
  version = 0;

  constructor(target: string, { host, certificate, key }: Identity) {
    super();
    const chain = Buffer.from(certificate);
    this.#client = new Client(target, credentials.createSsl(chain, Buffer.from(key), chain), {
      "grpc.ssl_target_name_override": host,
      "grpc.max_receive_message_length": -1,
      // At HTTP/2's default of 64 KiB, a large config would arrive in dozens of round trips.
      "grpc-node.flow_control_window": 16 * 2 ** 20,
      "grpc.initial_reconnect_backoff_ms": 50,
      "grpc.max_reconnect_backoff_ms": 100,
      "grpc.enable_http_proxy": 0,
      "grpc.use_local_subchannel_pool": 1,
    });
  }

  /** Keeps up with one small gateway, from whenever the server starts. */
  follow(gateway: GatewayId): void {
    if (this.#closed) return;
    const { node, stream } = this.#subscribe(gateway, resourceTypes.map(resourceTypeUrl));
    stream.on("data", (bytes: Buffer) => {
      const { typeUrl, version, nonce } = discoveryResponse(bytes);
      this.#latest.set(typeUrl, bytes);
      this.version = Math.max(this.version, Number(version));
      stream.write(discoveryRequest(node, typeUrl, version, nonce));
      this.emit("update");
    });
    stream.on("status", () => setTimeout(() => this.follow(gateway), 50).unref());
  }

  /** Whether the text is anywhere in the followed gateway's config. */
  shows(text: string): boolean {
    return [...this.#latest.values()].some((bytes) => bytes.includes(text));
  }

  /** The server answers a fetch only for a node with an open stream. One for Runtime, which is empty, costs nothing. */
  register(gateways: readonly GatewayId[]): void {
    if (this.#registered.size > mostRegistered) {
      for (const { stream } of this.#registered.values()) stream.cancel();
      this.#registered.clear();
    }
    for (const gateway of gateways.filter((gateway) => !this.#registered.has(gateway))) {
      const registration = this.#subscribe(gateway, [typeUrl("envoy.service.runtime.v3.Runtime")]);
      this.#registered.set(gateway, registration);
      registration.stream.resume().on("status", () => {
        if (this.#registered.get(gateway) === registration) this.#registered.delete(gateway);
      });
    }
  }

  /** Undefined if the server has no snapshot for this registered gateway. */
  async fetch(gateway: GatewayId, signal: AbortSignal): Promise<Published | undefined> {
    const node = this.#registered.get(gateway)?.node;
    if (!node) return undefined;
    // A deleted snapshot is an empty one, and each that is published has a listener. Fetched all at once, some types
    // could be of the first and others of the second.
    const listeners = await this.#fetchType(node, "Listener", signal);
    if (!listeners?.resources.length) return undefined;
    const answers = await Promise.all(
      resourceTypes.map(async (type) => (type === "Listener" ? listeners : this.#fetchType(node, type, signal))),
    );
    if (!answers.every((answer) => answer !== undefined)) return undefined;
    // A type with no resources has no version.
    const versions = answers.filter(({ resources }) => resources.length > 0).map(({ version }) => Number(version));
    const resources = Object.fromEntries(resourceTypes.map((type, index) => [type, answers[index]?.resources]));
    return { version: Math.min(...versions), resources: resources as Published["resources"] };
  }

  close(): void {
    this.#closed = true;
    for (const stream of this.#streams) stream.cancel();
    this.#client.close();
  }

  #subscribe(gateway: GatewayId, typeUrls: readonly string[]): { node: Node; stream: Stream } {
    const node = { id: randomUUID(), cluster: gateway };
    const stream = this.#client.makeBidiStreamRequest(aggregated, asIs, asIs, new Metadata({ waitForReady: true }));
    this.#streams.add(stream);
    // Every error is followed by a status, on which the stream is opened again.
    stream.on("error", () => undefined).on("status", () => this.#streams.delete(stream));
    for (const url of typeUrls) stream.write(discoveryRequest(node, url));
    return { node, stream };
  }

  #fetchType(node: Node, type: ResourceType, signal: AbortSignal): Promise<DiscoveryResponse | undefined> {
    // With no version, an empty type would count as up to date, which the server reports as an error.
    const request = discoveryRequest(node, resourceTypeUrl(type), "none");
    return new Promise((resolve, reject) => {
      const cancel = (): void => call.cancel();
      const call = this.#client.makeUnaryRequest(fetchMethods[type], asIs, asIs, request, (error, bytes) => {
        signal.removeEventListener("abort", cancel);
        if (error && !(error.code === status.UNKNOWN && error.details.startsWith("missing snapshot"))) reject(error);
        else resolve(bytes && discoveryResponse(bytes));
      });
      signal.addEventListener("abort", cancel);
    });
  }
}
