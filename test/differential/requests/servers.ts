import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { listen, nodeAddress } from "../../e2e/stack/index.js";
import { serverCertificate } from "./credentials.js";

const echo = (service: string) => (request, response) =>
  response.writeHead(200, { "x-service": service, "x-path": request.url, "x-host": request.headers.host ?? "" }).end();

/** Denies, or breaks down, when a header asks it to. */
function authorise({ headers, socket }, response) {
  if (headers["x-auth"] === "break") socket.destroy();
  else response.writeHead(headers["x-auth"] === "deny" ? 403 : 200).end();
}

/** Echo backends and an auth server. Gives the port of each, by the name of its Service. */
export async function startServers(): Promise<Record<string, number>> {
  const servers = {
    ...Object.fromEntries(["red", "green", "blue"].map((name) => [name, createServer(echo(name))])),
    secure: createTlsServer(serverCertificate, echo("secure")),
    auth: createServer(authorise),
  };
  const ports = {};
  for (const [name, server] of Object.entries(servers)) {
    server.keepAliveTimeout = 0;
    ports[name] = (await listen(server, nodeAddress())).port;
  }
  return ports;
}
