import type { IncomingMessage, ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { groupOf, type KindInfo } from "../../kube/kinds.js";
import { isKubeObject, qualifiedName, type KubeObject } from "../../kube/object.js";
import { equal, objectAt, type Json, type JsonObject } from "../../lib/json.js";
import { wasmPath } from "./addresses.js";
import { inEveryVersion, type Objects } from "./kinds.js";

interface Collection {
  readonly info: KindInfo;
  readonly objects: Map<string, KubeObject>;
  /** With the API version that each asked for. */
  readonly watches: Map<ServerResponse, string>;
  version: number;
}

const resourcePath = /^\/(?:api(?=\/v1\/)|apis)\/(v1|[^/]+\/[^/]+)(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?$/;

export interface FacadeEvents {
  /** A client that loses a watch may miss events. */
  readonly onWatchLost: (kind: string) => void;
  /** The object with the status that Envoy Gateway gives it. The write changes nothing that is served. */
  readonly onStatus: (object: KubeObject) => void;
}

/** Envoy Gateway logs this in every round, when it tries to deploy a proxy. */
const noProxies = "this is expected: patchwarden's twin deploys no proxies";

/** The magic number and version, which are all that Envoy Gateway checks. */
const emptyWasmModule = Buffer.from([0, 0x61, 0x73, 0x6d, 1, 0, 0, 0]);

/**
 * The least of the Kubernetes API that Envoy Gateway runs on: discovery, get, list, watch and status writes.
 * Selectors, and the namespace of a list or watch, are ignored: it uses them only for kinds that stay empty.
 */
export class Facade {
  readonly #collections: ReadonlyMap<string, Collection>;
  readonly #discovery: ReadonlyMap<string, JsonObject>;
  readonly #layers = new Map<string, Objects>();

  /** The API is served under `prefix`. */
  constructor(
    kinds: readonly KindInfo[],
    private readonly prefix: string,
    private readonly events: FacadeEvents,
  ) {
    this.#collections = new Map(
      kinds.map((info) => [info.kind, { info, objects: new Map(), watches: new Map(), version: 1 }]),
    );
    this.#discovery = discoveryDocuments(kinds.flatMap(inEveryVersion));
  }

  /** Replaces what `layer` showed before, and returns the kinds whose watches were sent something. */
  show(layer: string, objects: Objects): Set<string> {
    const old = this.#layers.get(layer) ?? new Map<string, KubeObject>();
    this.#layers.set(layer, objects);
    const events = new Map<Collection, [type: string, object: KubeObject, version: number][]>();
    const record = (type: string, object: KubeObject): void => {
      const collection = this.#collections.get(object.kind);
      if (!collection) return;
      const name = qualifiedName(object.metadata.namespace, object.metadata.name);
      if (type === "DELETED") collection.objects.delete(name);
      else collection.objects.set(name, object);
      collection.version++;
      if (collection.watches.size === 0) return;
      const pending = events.get(collection) ?? [];
      events.set(collection, pending);
      pending.push([type, object, collection.version]);
    };
    for (const [id, object] of old) if (!objects.has(id)) record("DELETED", object);
    for (const [id, object] of objects)
      if (!equal(object, old.get(id))) record(old.has(id) ? "MODIFIED" : "ADDED", object);
    for (const [{ watches }, pending] of events) {
      for (const [watch, apiVersion] of watches)
        watch.write(
          pending.map(([type, object, version]) => event(type, served(object, apiVersion, version))).join(""),
        );
    }
    return new Set([...events.keys()].map(({ info }) => info.kind));
  }

  readonly handle = (request: IncomingMessage, response: ServerResponse): void => {
    const [path = "", query] = (request.url ?? "").split("?");
    const writesStatus = request.method === "PUT" && path.endsWith("/status");
    if (request.method !== "GET" && !writesStatus) return refuse(response, 403, "Forbidden", noProxies);
    if (path === wasmPath) return void response.end(emptyWasmModule);
    if (!path.startsWith(`${this.prefix}/`)) return refuse(response, 404, "NotFound");
    const apiPath = path.slice(this.prefix.length, writesStatus ? -"/status".length : undefined);
    const document = this.#discovery.get(apiPath);
    if (document) return send(response, 200, document);

    const [, apiVersion = "", namespace, plural, name] = resourcePath.exec(apiPath) ?? [];
    const collection = [...this.#collections.values()].find(({ info }) => info.plural === plural);
    if (!collection) return refuse(response, 404, "NotFound");
    if (writesStatus) return void this.#takeStatus({ apiVersion, kind: collection.info.kind }, request, response);
    if (name === undefined) return this.#listOrWatch(collection, apiVersion, new URLSearchParams(query), response);
    const object = collection.objects.get(qualifiedName(namespace, name));
    return object
      ? send(response, 200, served(object, apiVersion, collection.version))
      : refuse(response, 404, "NotFound");
  };

  async #takeStatus(
    type: { apiVersion: string; kind: string },
    request: IncomingMessage,
    response: ServerResponse,
  ): Promise<void> {
    const body = (await json(request).catch(() => null)) as Json;
    const object = { ...objectAt(body), ...type };
    if (!isKubeObject(object)) return refuse(response, 400, "BadRequest");
    this.events.onStatus(object);
    send(response, 200, object);
  }

  #listOrWatch(collection: Collection, apiVersion: string, query: URLSearchParams, response: ServerResponse): void {
    const { kind } = collection.info;
    const resourceVersion = String(collection.version);
    const items = [...collection.objects.values()].map((object) => served(object, apiVersion, collection.version));
    if (query.get("watch") !== "true")
      return send(response, 200, { apiVersion, kind: `${kind}List`, metadata: { resourceVersion }, items });

    const fromStart = query.get("sendInitialEvents") === "true";
    if (!fromStart && query.get("resourceVersion") !== resourceVersion) return refuse(response, 410, "Expired");
    // `timeoutSeconds` is ignored, so that a watch ends only when something is wrong.
    response.writeHead(200, { "content-type": "application/json" }).flushHeaders();
    if (fromStart) {
      const metadata = { resourceVersion, annotations: { "k8s.io/initial-events-end": "true" } };
      response.write(items.map((item) => event("ADDED", item)).join(""));
      response.write(event("BOOKMARK", { apiVersion, kind, metadata }));
    }
    collection.watches.set(response, apiVersion);
    response.on("close", () => {
      collection.watches.delete(response);
      this.events.onWatchLost(kind);
    });
  }
}

const served = (object: KubeObject, apiVersion: string, version: number): JsonObject => ({
  ...object,
  apiVersion,
  metadata: { ...object.metadata, resourceVersion: String(version) },
});

const event = (type: string, object: JsonObject): string => `${JSON.stringify({ type, object })}\n`;

function send(response: ServerResponse, code: number, body: JsonObject): void {
  response.writeHead(code, { "content-type": "application/json" }).end(JSON.stringify(body));
}

const refuse = (response: ServerResponse, code: number, reason: string, message = reason): void =>
  send(response, code, { apiVersion: "v1", kind: "Status", status: "Failure", reason, message, code });

function discoveryDocuments(kinds: readonly KindInfo[]): Map<string, JsonObject> {
  const groupVersions = [...new Set(kinds.map(({ apiVersion }) => apiVersion))];
  const groups = [...new Set(groupVersions.map(groupOf))].filter(Boolean).map((name) => {
    const versions = groupVersions
      .filter((groupVersion) => groupOf(groupVersion) === name)
      .map((groupVersion) => ({ groupVersion, version: groupVersion.slice(name.length + 1) }));
    return { name, versions, preferredVersion: versions[0] ?? null };
  });
  const resourceLists = groupVersions.map((groupVersion) => {
    const resources = kinds
      .filter(({ apiVersion }) => apiVersion === groupVersion)
      .map(({ kind, plural, namespaced }) => ({ name: plural, kind, namespaced, verbs: ["get", "list", "watch"] }));
    const path = `/${groupOf(groupVersion) ? "apis" : "api"}/${groupVersion}`;
    return [path, { apiVersion: "v1", kind: "APIResourceList", groupVersion, resources }] as const;
  });
  return new Map<string, JsonObject>([
    ["/api", { kind: "APIVersions", versions: ["v1"] }],
    ["/apis", { apiVersion: "v1", kind: "APIGroupList", groups }],
    ...resourceLists,
  ]);
}
