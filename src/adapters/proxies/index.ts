import { setMaxListeners } from "node:events";
import { json } from "node:stream/consumers";
import type { Logger } from "pino";
import { parseGatewayId, type GatewayId } from "../../kube/gateway-id.js";
import { stringAt, type Json } from "../../lib/json.js";
import type { ProxySource } from "../../review/ports.js";
import type { Proxies } from "../../xds/proxy.js";
import type { Schema } from "../../xds/schema.js";
import { adminAt, type Admin } from "./admin.js";
import { defaultTiming, ProxyCache, type CacheTiming } from "./cache.js";
import type { PodFinder } from "./pod-watch.js";
import type { PodAccess } from "./pods.js";
import { defaultLimits, survey, type SurveyLimits } from "./survey.js";

export interface LiveProxyOptions {
  /** Asked for each reading, as Envoy Gateway may be upgraded meanwhile. */
  readonly schema: () => Schema;
  readonly log: Logger;
  /** Where to find pods and port-forward to them. Leave it out to turn port-forward off. */
  readonly cluster?: PodAccess;
  /** Watch the pods, where a command lists them each time. */
  readonly watch?: boolean;
  /** Admin ports by gateway. A gateway that is listed here is never read by port-forward. */
  readonly urls?: ReadonlyMap<GatewayId, readonly URL[]>;
  readonly timing?: Partial<CacheTiming>;
  readonly limits?: Partial<SurveyLimits>;
}

export interface LiveProxies extends ProxySource {
  /** Like `current`, but it waits for a reading that begins after the call. */
  fresh(gateway: GatewayId, signal: AbortSignal): Promise<Proxies>;
  close(): void;
}

/** A gateway that has no running pod, or that there is no way to read, has no proxies and no problems. */
export function liveProxies({ schema, log, cluster, watch, urls, timing, limits }: LiveProxyOptions): LiveProxies {
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  let find: PodFinder | undefined;
  const adminsOf = async (gateway: GatewayId): Promise<readonly Admin[]> => {
    const configured = urls?.get(gateway);
    if (configured || !cluster) return configured?.map(adminAt) ?? [];
    // URLs alone should not cost the second that the Kubernetes client takes to load.
    const [{ podsOf }, { listedPods, watchedPods }] = await Promise.all([
      import("./pods.js"),
      import("./pod-watch.js"),
    ]);
    find ??= watch ? watchedPods(cluster.api, log, stop.signal) : listedPods(cluster.api);
    return podsOf(gateway, cluster, find);
  };
  const surveyor = { adminsOf, log, limits: { ...defaultLimits, ...limits }, signal: stop.signal };
  const cache = new ProxyCache((gateway, earlier) => survey(gateway, { ...surveyor, schema: schema() }, earlier), {
    ...defaultTiming,
    ...timing,
  });
  return {
    current: (gateway, signal) => cache.current(gateway, signal),
    fresh: (gateway, signal) => cache.fresh(gateway, signal),
    close() {
      cache.close();
      stop.abort();
    },
  };
}

/** The minor version of the first of these proxies to answer, if any does. */
export function envoyVersionAt(urls: readonly URL[]): Promise<string | undefined> {
  const limits = { bytes: defaultLimits.bytes, signal: AbortSignal.timeout(3_000) };
  const versionAt = async (url: URL): Promise<string | undefined> => {
    const info = (await json(adminAt(url).get("/server_info", limits))) as Json;
    return /\/(\d+\.\d+)\./.exec(stringAt(info, "version") ?? "")?.[1];
  };
  return Promise.any(urls.map(versionAt)).catch(() => undefined);
}

/** Reads the values of a flag of the form `GATEWAY=URL`. */
export function adminUrls(values: readonly string[]): Map<GatewayId, URL[]> {
  const urls = new Map<GatewayId, URL[]>();
  for (const value of values) {
    const [, gateway, url = ""] = /^([^=]+)=(https?:\/\/.+)$/.exec(value) ?? [];
    // The value is not quoted, since it may hold a password.
    if (!gateway || !URL.canParse(url))
      throw new Error("an admin URL must be given as GATEWAY=URL, such as shop/edge=http://localhost:19000");
    const id = parseGatewayId(gateway);
    urls.set(id, [...(urls.get(id) ?? []), new URL(url)]);
  }
  return urls;
}
