import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { KubeConfig } from "@kubernetes/client-node";
import { groupOf } from "../../kube/kinds.js";
import type { KubeObject } from "../../kube/object.js";
import { objectsAt, stringAt, type Json, type JsonObject } from "../../lib/json.js";
import { ApiError, hasStatus } from "./errors.js";

/** A collection of objects, such as `pods`. Each of `knownKinds` is one. */
export interface Resource {
  readonly apiVersion: string;
  readonly plural: string;
}

export const pods = { kind: "Pod", apiVersion: "v1", plural: "pods" };

export interface Selection {
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
}

export interface Listing<T> {
  readonly items: T[];
  readonly resourceVersion: string;
}

export interface ListOptions {
  /** Objects come with their metadata alone. */
  readonly metadataOnly?: boolean;
  readonly signal?: AbortSignal;
}

export interface CallOptions {
  readonly body?: Json;
  readonly contentType?: string;
  readonly accept?: string;
  readonly signal?: AbortSignal;
}

const json = "application/json";
const metadataList = `${json};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,${json}`;
const requestTimeout = 30_000;
const pageSize = 500;
/** As client-go. */
const mostTries = 10;
const longestPauseMs = 30_000;
/** Shorter than any load balancer's, so that a connection is not reused after it was forgotten. */
const idleTimeoutMs = 5000;

const groupVersionPath = (apiVersion: string): string => `${groupOf(apiVersion) ? "/apis" : "/api"}/${apiVersion}`;

export function pathOf({ apiVersion, plural }: Resource, namespace?: string, name?: string): string {
  const segments = [...(namespace ? ["namespaces", namespace] : []), plural, ...(name ? [name] : [])];
  return [groupVersionPath(apiVersion), ...segments.map(encodeURIComponent)].join("/");
}

/**
 * The Kubernetes API as plain JSON. The library's typed clients turn timestamps into dates, drop fields that they do not
 * know, and cannot be cancelled. Each call rejects with an `ApiError` on a status other than 2xx.
 */
export class KubeApi {
  readonly #requests = new Set<http.ClientRequest>();
  #agent: http.Agent | undefined;

  constructor(readonly kubeConfig: KubeConfig) {}

  get server(): string {
    return this.kubeConfig.getCurrentCluster()?.server ?? "";
  }

  /** For a command that writes to say where. */
  get destination(): string {
    return `the context "${this.kubeConfig.getCurrentContext()}", at ${this.server}`;
  }

  /** Absent when there is no such object. */
  get(resource: Resource, namespace: string | undefined, name: string): Promise<KubeObject | undefined> {
    return unlessMissing(this.call<KubeObject>("GET", pathOf(resource, namespace, name)));
  }

  async list(resource: Resource, selection?: Selection, options?: ListOptions): Promise<KubeObject[]> {
    return (await this.listing(resource, selection, (item) => item, options)).items;
  }

  /** One consistent list. It is read in pages, of which only what `keep` gives stays in memory. */
  async listing<T>(
    resource: Resource,
    selection: Selection | undefined,
    keep: (item: KubeObject) => T,
    options: ListOptions = {},
  ): Promise<Listing<T>> {
    // A list expires when etcd is compacted between its pages. One that does so twice is asked for whole.
    for (const limit of [pageSize, pageSize]) {
      try {
        return await this.#pages(resource, selection, keep, { ...options, limit });
      } catch (error) {
        if (!hasStatus(error, 410)) throw error;
      }
    }
    return this.#pages(resource, selection, keep, options);
  }

  create(resource: Resource, object: KubeObject): Promise<KubeObject> {
    return this.call("POST", pathOf(resource, object.metadata.namespace), { body: object });
  }

  /** Fails with status 409 if the object has changed since its `resourceVersion`. */
  update(resource: Resource, object: KubeObject): Promise<KubeObject> {
    return this.call("PUT", pathOf(resource, object.metadata.namespace, object.metadata.name), { body: object });
  }

  /** A JSON merge patch. */
  patch(resource: Resource, namespace: string | undefined, name: string, patch: JsonObject): Promise<KubeObject> {
    return this.call("PATCH", pathOf(resource, namespace, name), { body: patch });
  }

  /** An object that is already gone is no error. */
  async delete(resource: Resource, namespace: string | undefined, name: string): Promise<void> {
    await unlessMissing(this.call("DELETE", pathOf(resource, namespace, name)));
  }

  /** The resource at the version asked for, or else at another that is served. Absent when its CRD is not installed. */
  async served(resource: Resource): Promise<Resource | undefined> {
    const group = groupOf(resource.apiVersion);
    if (group === "" || (await this.#serves(resource))) return resource;
    for (const version of objectsAt(await unlessMissing(this.call("GET", `/apis/${group}`)), "versions")) {
      const other = { apiVersion: stringAt(version, "groupVersion") ?? "", plural: resource.plural };
      if (await this.#serves(other)) return other;
    }
    return undefined;
  }

  /** A request that the API server turns away for now, as it does while its caches fill, is sent again a few times. */
  async call<T extends Json = JsonObject>(method: string, path: string, options: CallOptions = {}): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return JSON.parse(await this.#send(method, path, options)) as T;
      } catch (error) {
        const pause = pauseBeforeRetry(error, tries);
        if (pause === undefined || tries === mostTries) throw error;
        await sleep(Math.min(pause, longestPauseMs), undefined, { signal: options.signal });
      }
    }
  }

  /** For an answer that is not JSON, such as a container's log. */
  text(path: string, signal: AbortSignal): Promise<string> {
    return this.#send("GET", path, { accept: "*/*", signal });
  }

  /** Cancels the requests that are under way. */
  cancel(): void {
    for (const request of this.#requests) request.destroy();
    this.#requests.clear();
  }

  async #pages<T>(
    resource: Resource,
    { namespace, ...selectors }: Selection = {},
    keep: (item: KubeObject) => T,
    { metadataOnly, limit, signal }: ListOptions & { readonly limit?: number },
  ): Promise<Listing<T>> {
    const options = { accept: metadataOnly ? metadataList : json, signal };
    const items: T[] = [];
    for (let next = ""; ;) {
      const query = Object.entries({ ...selectors, limit: String(limit ?? ""), continue: next });
      const search = new URLSearchParams(query.filter(([, value]) => value));
      const page = await this.call("GET", `${pathOf(resource, namespace)}?${search.toString()}`, options);
      // The items of a built-in kind come without their type.
      const type = { apiVersion: resource.apiVersion, kind: stringAt(page, "kind")?.replace(/List$/, "") };
      for (const item of objectsAt(page, "items")) items.push(keep({ ...type, ...item } as KubeObject));
      next = stringAt(page, "metadata", "continue") ?? "";
      if (!next) return { items, resourceVersion: stringAt(page, "metadata", "resourceVersion") ?? "" };
    }
  }

  async #send(method: string, path: string, call: CallOptions): Promise<string> {
    const {
      body,
      signal,
      accept = json,
      contentType = method === "PATCH" ? "application/merge-patch+json" : json,
    } = call;
    const headers = { accept, "content-type": contentType, "user-agent": "patchwarden" };
    const options: https.RequestOptions = { method, headers, signal };
    await this.kubeConfig.applyToHTTPSOptions(options);
    const transport = this.server.startsWith("https:") ? https : http;
    // Only reads reuse connections: one may be closed just as it is used, and only a read can safely be sent again.
    if (method === "GET" && !this.kubeConfig.getCurrentCluster()?.proxyUrl)
      options.agent = this.#agent ??= new transport.Agent({ keepAlive: true, timeout: idleTimeoutMs });
    const sent = transport.request(this.server + path, options);
    const timer = setTimeout(() => sent.destroy(new Error(`no answer in ${requestTimeout / 1000} s`)), requestTimeout);
    this.#requests.add(sent);
    try {
      const [response] = (await once(sent.end(JSON.stringify(body)), "response")) as [http.IncomingMessage];
      return await answerOf(response);
    } catch (error) {
      const wasReset = sent.reusedSocket && (error as NodeJS.ErrnoException).code === "ECONNRESET";
      if (wasReset && this.#requests.has(sent)) return this.#send(method, path, call);
      throw error;
    } finally {
      clearTimeout(timer);
      this.#requests.delete(sent);
    }
  }

  async #serves({ apiVersion, plural }: Resource): Promise<boolean> {
    const discovery = await unlessMissing(this.call("GET", groupVersionPath(apiVersion)));
    return objectsAt(discovery, "resources").some(({ name }) => name === plural);
  }
}

async function answerOf(response: http.IncomingMessage): Promise<string> {
  const { statusCode = 0, statusMessage, headers } = response;
  const body = await text(response);
  if (statusCode >= 200 && statusCode < 300) return body;
  const status = headers["content-type"] === json ? (JSON.parse(body) as Json) : undefined;
  const retryAfter = /^\d+$/.test(headers["retry-after"] ?? "") ? Number(headers["retry-after"]) : undefined;
  throw new ApiError(statusCode, stringAt(status, "message") ?? `${statusCode} ${statusMessage}`, retryAfter);
}

/** In milliseconds. Absent for a failure that a second try would not cure. */
function pauseBeforeRetry(error: unknown, tries: number): number | undefined {
  if (!(error instanceof ApiError) || (error.status !== 429 && error.status < 500)) return undefined;
  // An API server that is starting asks for 5 s with a 503, and is sending us reviews long before they are over.
  if (error.retryAfterSeconds !== undefined)
    return Math.min(error.retryAfterSeconds, error.status === 503 ? 1 : Infinity) * 1000;
  return error.status === 429 ? Math.min(100 * 2 ** tries, 3000) : undefined;
}

const unlessMissing = <T>(answer: Promise<T>): Promise<T | undefined> =>
  answer.catch((error: unknown) => {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  });
