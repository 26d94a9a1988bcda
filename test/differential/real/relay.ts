import { promisify } from "node:util";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { resourceTypeUrl, type ResourceType } from "../../../src/xds/resource.js";
import type { Schema } from "../../../src/xds/schema.js";
import { discoveryMethod, keyOf, type Resource, type Served } from "./xds.js";

const sendOrder: ResourceType[] = ["Cluster", "ClusterLoadAssignment", "Secret", "Listener", "RouteConfiguration"];
const deltaAds = "/envoy.service.discovery.v3.AggregatedDiscoveryService/DeltaAggregatedResources";

/**
 * Passes the controller's resources, byte for byte, to one Envoy over delta ADS. Unlike the controller it shows each
 * acknowledgement, so that a case ends as soon as Envoy has answered.
 */
export class Relay {
  readonly #server = new Server();
  readonly #wanted = new Set<string>();
  readonly #sent = new Map<string, Resource>();
  readonly #waiting = new Map<string, () => void>();
  #stream;
  #nonce = 0;
  #refusals: string[] = [];

  constructor(private served: Served) {}

  async listen(schema: Schema): Promise<number> {
    const accept = (stream) => {
      this.#stream ??= stream.on("data", (request) => this.#receive(request)).on("error", () => {});
    };
    this.#server.addService({ ads: discoveryMethod(schema, deltaAds, "DeltaDiscovery") }, { ads: accept });
    return promisify(this.#server.bindAsync.bind(this.#server))("127.0.0.1:0", ServerCredentials.createInsecure());
  }

  close() {
    this.#server.forceShutdown();
  }

  /** Sends what differs from the last config. */
  publish(served: Served) {
    this.#refusals = [];
    // Envoy warms a changed cluster until it is sent its endpoints again.
    for (const [key, { type, name, json }] of served) {
      if (type !== "Cluster" || this.served.get(key) === served.get(key)) continue;
      this.#sent.delete(keyOf({ type: "ClusterLoadAssignment", name: json.eds_cluster_config?.service_name ?? name }));
    }
    this.served = served;
    for (const type of sendOrder) this.#update(type);
  }

  /** Envoy's reasons for refusing parts of the last config, once it has read all that it was sent and asks for no more. */
  async refusals() {
    for (let quiet = 0; quiet < 2;) {
      const nonce = this.#send("Listener", [], []);
      await new Promise<void>((resolve) => this.#waiting.set(nonce, resolve));
      quiet = nonce === String(this.#nonce) ? quiet + 1 : 0;
    }
    return this.#refusals;
  }

  #receive({ typeUrl, responseNonce, errorDetail, resourceNamesSubscribe, resourceNamesUnsubscribe }) {
    if (errorDetail) this.#refusals.push(errorDetail.message);
    this.#waiting.get(responseNonce)?.();
    this.#waiting.delete(responseNonce);
    const type = sendOrder.find((type) => resourceTypeUrl(type) === typeUrl);
    if (!type) {
      // The controller answers a first request for every resource of a type, such as route scopes, although it has none.
      const isForAll = !responseNonce && resourceNamesSubscribe.length + resourceNamesUnsubscribe.length === 0;
      if (isForAll) this.#stream.write({ typeUrl, nonce: String(++this.#nonce) });
      return;
    }
    for (const name of resourceNamesUnsubscribe) this.#wanted.delete(keyOf({ type, name }));
    for (const name of resourceNamesSubscribe) {
      this.#wanted.add(keyOf({ type, name }));
      this.#sent.delete(keyOf({ type, name }));
    }
    if (resourceNamesSubscribe.length > 0 || !responseNonce) this.#update(type);
  }

  #update(type: ResourceType) {
    const wants = (resource: Resource) =>
      resource.type === type && (type === "Listener" || type === "Cluster" || this.#wanted.has(keyOf(resource)));
    const fresh = [...this.served.values()].filter((item) => wants(item) && this.#sent.get(keyOf(item)) !== item);
    const gone = [...this.#sent.values()].filter((item) => wants(item) && !this.served.has(keyOf(item)));
    for (const resource of fresh) this.#sent.set(keyOf(resource), resource);
    for (const resource of gone) this.#sent.delete(keyOf(resource));
    if (fresh.length + gone.length > 0) this.#send(type, fresh, gone);
  }

  #send(type: ResourceType, fresh: Resource[], gone: Resource[]) {
    const [nonce, typeUrl] = [String(++this.#nonce), resourceTypeUrl(type)];
    const resources = fresh.map(({ name, bytes }) => ({ name, version: nonce, resource: { typeUrl, value: bytes } }));
    this.#stream.write({ typeUrl, nonce, resources, removedResources: gone.map(({ name }) => name) });
    return nonce;
  }
}
