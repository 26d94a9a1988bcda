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

/** A collection of objects, such as `{ apiVersion: "v1", plural: "pods" }`. Each of `knownKinds` is one. */
export interface Resource {
  readonly apiVersion: string;
  readonly plural: string;
}

export interface Selection {
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
}

export interface Page {
  readonly items: readonly KubeObject[];
  readonly resourceVersion: string;
}

export interface ListOptions {
  /** Objects come with their metadata alone. */
  readonly metadataOnly?: boolean;
  readonly pageSize?: number;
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
const mostTries = 6;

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

  constructor(readonly kubeConfig: KubeConfig) {}

  get server(): string {
    return this.kubeConfig.getCurrentCluster()?.server ?? "";
  }

  /** Absent when there is no such object. */
  get(resource: Resource, namespace: string | undefined, name: string): Promise<KubeObject | undefined> {
    return unlessMissing(this.call<KubeObject>("GET", pathOf(resource, namespace, name)));
  }

  async list(resource: Resource, selection?: Selection, options?: ListOptions): Promise<KubeObject[]> {
    const objects: KubeObject[] = [];
    for await (const { items } of this.pages(resource, selection, options)) objects.push(...items);
    return objects;
  }

  /** One consistent list, a page at a time. */
  async *pages(
    resource: Resource,
    { namespace, ...selectors }: Selection = {},
    { metadataOnly, pageSize = 500, signal }: ListOptions = {},
  ): AsyncGenerator<Page> {
    const options = { accept: metadataOnly ? metadataList : json, signal };
    let next = "";
    do {
      const query = Object.entries({ ...selectors, limit: String(pageSize), continue: next });
      const search = new URLSearchParams(query.filter(([, value]) => value));
      const page = await this.call("GET", `${pathOf(resource, namespace)}?${search.toString()}`, options);
      // The items of a built-in kind come without their type.
      const type = { apiVersion: resource.apiVersion, kind: stringAt(page, "kind")?.replace(/List$/, "") };
      yield {
        items: objectsAt(page, "items").map((item) => ({ ...type, ...item }) as KubeObject),
        resourceVersion: stringAt(page, "metadata", "resourceVersion") ?? "",
      };
      next = stringAt(page, "metadata", "continue") ?? "";
    } while (next);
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

  /** A request that the API server turns away with 429, as it does while its caches fill, is sent again a few times. */
  async call<T extends Json = JsonObject>(method: string, path: string, options: CallOptions = {}): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return JSON.parse(await this.#send(method, path, options)) as T;
      } catch (error) {
        if (!hasStatus(error, 429) || tries === mostTries) throw error;
      }
      await sleep(100 * 2 ** tries, undefined, { signal: options.signal });
    }
  }

  /** For an answer that is not JSON, such as a container's log. */
  text(path: string, signal: AbortSignal): Promise<string> {
    return this.#send("GET", path, { accept: "*/*", signal });
  }

  /** Cancels the requests that are under way. */
  cancel(): void {
    for (const request of this.#requests) request.destroy();
  }

  async #send(method: string, path: string, { body, signal, ...types }: CallOptions): Promise<string> {
    const { accept = json, contentType = method === "PATCH" ? "application/merge-patch+json" : json } = types;
    const headers = { accept, "content-type": contentType, "user-agent": "patchwarden" };
    const options: https.RequestOptions = { method, headers, signal };
    await this.kubeConfig.applyToHTTPSOptions(options);
    const sent = (this.server.startsWith("https:") ? https : http).request(this.server + path, options);
    const timer = setTimeout(() => sent.destroy(new Error(`no answer in ${requestTimeout / 1000} s`)), requestTimeout);
    this.#requests.add(sent);
    try {
      const [response] = (await once(sent.end(JSON.stringify(body)), "response")) as [http.IncomingMessage];
      return await answerOf(response);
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
  throw new ApiError(statusCode, stringAt(status, "message") ?? `${statusCode} ${statusMessage}`);
}

const unlessMissing = <T>(answer: Promise<T>): Promise<T | undefined> =>
  answer.catch((error: unknown) => {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  });
