import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import type { Express } from "express";
import type { Logger } from "pino";
import { hasCode } from "../adapters/files/disk.js";
import type { Certificates, ServingPair } from "./certificates/source.js";
import { defaultLimits } from "./limits.js";
import { messageClassesOf } from "./message-classes.js";

export interface ListenOptions {
  /** Every address when undefined. */
  readonly host?: string;
  readonly port: number;
  readonly certificates: Certificates;
  /** PEM of the CAs that client certificates are verified against. */
  readonly clientCa?: string;
  readonly log: Logger;
  readonly arrivalMs?: number;
}

export interface Listener {
  readonly address: AddressInfo;
  /** Goes on serving, but ends each connection after its next request. A pool then moves away without a failed call. */
  drain(): void;
  /** Accepts nothing more, and finishes what is in flight. */
  close(): Promise<void>;
}

/** The API server keeps an idle connection for 90 s and does not retry a POST, so it must be the one to close. */
const keepAliveTimeout = 120_000;
/** No webhook call lasts longer. */
const longestRequestMs = 30_000;

export async function listen(app: Express, options: ListenOptions): Promise<Listener> {
  const { host, port, certificates, clientCa, log, arrivalMs = defaultLimits.arrivalMs } = options;
  const contextOf = ({ cert, key }: ServingPair) => ({ cert, key, ca: clientCa, minVersion: "TLSv1.2" as const });
  let draining = false;

  const settings = {
    ...contextOf(certificates.current()),
    ...messageClassesOf(app),
    requestCert: clientCa !== undefined,
    rejectUnauthorized: false,
    keepAliveTimeout,
    handshakeTimeout: arrivalMs,
    headersTimeout: arrivalMs,
    requestTimeout: arrivalMs,
    connectionsCheckingInterval: arrivalMs / 10,
  };
  const server = createServer(settings, (request, response) => {
    if (draining) response.setHeader("connection", "close");
    app(request, response);
  });
  certificates.onChange((pair) => server.setSecureContext(contextOf(pair)));
  await once(server.listen({ host, port }), "listening").catch((cause: unknown) => {
    if (!hasCode(cause, "EADDRINUSE")) throw cause;
    throw new Error(`port ${port} is in use. Fix: choose another with --port`, { cause });
  });
  server.on("error", (err) => log.error({ err }, "could not accept a connection"));

  return {
    address: server.address() as AddressInfo,
    drain: () => void (draining = true),
    async close() {
      // A connection that was busy when the server closed would otherwise idle for the whole keep-alive.
      const sweep = setInterval(() => server.closeIdleConnections(), 100);
      const cutOff = setTimeout(() => server.closeAllConnections(), longestRequestMs);
      await once(server.close(), "close");
      clearInterval(sweep);
      clearTimeout(cutOff);
    },
  };
}
