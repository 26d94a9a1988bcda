import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import https from "node:https";
import type { Logger } from "pino";
import type { KubeApi } from "../../adapters/cluster/api.js";
import { sleep } from "../../lib/deadline.js";
import { numberAt, objectsAt, stringsAt, valueAt } from "../../lib/json.js";

const endpointSlices = { apiVersion: "discovery.k8s.io/v1", plural: "endpointslices" };

export interface Peer {
  readonly host: string;
  readonly port: number;
}

/** The ready endpoints of the replicas' Service. This replica may be among them. */
export const peersBehind =
  (api: Pick<KubeApi, "list">, namespace: string, service: string) => async (): Promise<Peer[]> => {
    const slices = await api.list(endpointSlices, {
      namespace,
      labelSelector: `kubernetes.io/service-name=${service}`,
    });
    return slices.flatMap((slice) =>
      objectsAt(slice, "endpoints")
        .filter((endpoint) => valueAt(endpoint, "conditions", "ready") !== false)
        .flatMap((endpoint) => stringsAt(endpoint, "addresses"))
        .map((host) => ({ host, port: numberAt(slice, "ports", 0, "port") ?? 443 })),
    );
  };

/** Like the kubelet's probes, it verifies no certificate: it sends nothing, and the API server gave the address. */
export async function hasTwin(peer: Peer): Promise<boolean> {
  const options = { ...peer, path: "/readyz?twin", rejectUnauthorized: false, signal: AbortSignal.timeout(2000) };
  const request = https.get(options);
  try {
    const [response] = (await once(request, "response")) as [IncomingMessage];
    return response.statusCode === 200;
  } catch {
    return false;
  } finally {
    request.on("error", () => undefined).destroy();
  }
}

export interface GiveWayOptions {
  readonly twinReady: () => boolean;
  readonly peers: () => Promise<readonly Peer[]>;
  readonly hasTwin: (peer: Peer) => Promise<boolean>;
  readonly log: Pick<Logger, "info" | "warn">;
  readonly pollMs?: number;
}

/**
 * Tells a replica whose twin is down whether a ready one has a twin, and so gives better verdicts. A replica that has a
 * twin never gives way, so one always stays.
 */
export class GiveWay {
  readonly #stop = new AbortController();
  readonly #polling: Promise<void>;
  #betterPeer = false;

  constructor(private readonly options: GiveWayOptions) {
    this.#polling = this.#poll();
  }

  get active(): boolean {
    return this.#betterPeer && !this.options.twinReady();
  }

  close(): Promise<void> {
    this.#stop.abort();
    return this.#polling;
  }

  async #poll(): Promise<void> {
    const { twinReady, peers, hasTwin, log, pollMs = 2000 } = this.options;
    for (const { signal } = this.#stop; !signal.aborted; await sleep(pollMs, signal)) {
      const others = twinReady() ? [] : await peers().catch(() => []);
      const betterPeer = (await Promise.all(others.map(hasTwin))).includes(true);
      if (betterPeer && !this.#betterPeer)
        log.warn("the twin is not translating, so this replica gives way to another");
      if (!betterPeer && this.#betterPeer) log.info("no longer giving way");
      this.#betterPeer = betterPeer;
    }
  }
}
