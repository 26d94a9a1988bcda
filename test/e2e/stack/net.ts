import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { createServer, type Server, type Socket } from "node:net";
import { text } from "node:stream/consumers";
import { stoppable } from "./cleanup.js";

// Below the ephemeral range, so that no outgoing connection takes a port while its server restarts.
let nextPort = 20_000;

export async function freePort(): Promise<number> {
  const port = nextPort++;
  const probe = createServer().listen(port);
  try {
    await once(probe, "listening");
  } catch {
    return freePort();
  }
  await once(probe.close(), "close");
  return port;
}

/** Serves on a free port until stopped. Stopping cuts open connections. */
export async function listen(server: Server, host: string) {
  const port = await freePort();
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => sockets.add(socket.on("close", () => sockets.delete(socket))));
  await once(server.listen(port, host), "listening");
  const stop = stoppable(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { port, stop };
}

/** One HTTP or HTTPS request, on a new connection unless `agent` is given. Redirects are not followed. */
export async function request(url: string, { body, ...options }: https.RequestOptions & { body?: string } = {}) {
  const client = url.startsWith("https:") ? https : http;
  const sent = client.request(url, { agent: false, signal: AbortSignal.timeout(60_000), ...options }).end(body);
  const [response] = (await once(sent, "response")) as [http.IncomingMessage];
  return { status: response.statusCode!, headers: response.headers, body: await text(response) };
}
