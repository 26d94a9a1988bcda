import { createServer, type IncomingMessage, type Server } from "node:http";
import { text } from "node:stream/consumers";
import type { EnvoyAnswer, EnvoyIdentity, RealEnvoy } from "../../../review/ports.js";

/** On the pod's loopback, where only a port-forward through the API server reaches it. */
export const runnerPort = 9901;

/** Each run takes memory in proportion to its config, and they share one container's limit. */
const runsAtOnce = 2;
const mostBytes = 32 * 1024 * 1024;

/** Offers an Envoy over HTTP: `GET` asks for its identity, and `POST` has the body validated. */
export function runnerFor(envoy: RealEnvoy): Server {
  const waiting: (() => void)[] = [];
  let free = runsAtOnce;

  async function answer(request: IncomingMessage, signal: AbortSignal): Promise<EnvoyAnswer | EnvoyIdentity> {
    if (request.method !== "POST") return envoy.identify(signal);
    if (!(Number(request.headers["content-length"]) <= mostBytes))
      return { kind: "unavailable", reason: `the config is larger than ${mostBytes / 2 ** 20} MiB` };
    if (free-- <= 0) await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      signal.throwIfAborted();
      return await envoy.validate(await text(request), signal);
    } finally {
      free++;
      waiting.shift()?.();
    }
  }

  return createServer((request, response) => {
    const abandoned = new AbortController();
    response.on("close", () => abandoned.abort());
    answer(request, abandoned.signal).then(
      (result) => response.end(JSON.stringify(result)),
      () => response.destroy(),
    );
  });
}
