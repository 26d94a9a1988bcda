import { request as httpRequest } from "node:http";
import { isIP, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import type { Identity } from "../../adapters/twin/identity.js";
import { authorityOf, type Request } from "../../traffic/request/request.js";
import { unknown, type Observation } from "./probe.js";
import { headerValues, maxHeaderSize } from "./stub-server.js";

/** Longer than a route's default timeout and a stub's longest delay. */
const timeoutMs = 70_000;

const keptBodyBytes = 2 ** 20;

/** Sends one request in HTTP/1.1 on a new connection, with only the headers given. It takes any server certificate. */
export function exchange(socket: Socket, request: Request, body?: string, client?: Identity): Promise<Observation> {
  const { scheme, hostname, method, path } = request;
  const connection =
    scheme === "https"
      ? connectTls({
          socket,
          servername: isIP(hostname.replace(/^\[|\]$/g, "")) ? undefined : hostname,
          rejectUnauthorized: false,
          ALPNProtocols: ["http/1.1"],
          cert: client?.certificate,
          key: client?.key,
        })
      : socket;
  const headers: Record<string, string[]> = Object.create(null) as Record<string, string[]>;
  for (const [name, value] of request.headers) (headers[name.toLowerCase()] ??= []).push(value);
  const host = headers.host?.[0] ?? authorityOf(request);
  const length = body !== undefined && !headers["transfer-encoding"] && { "content-length": Buffer.byteLength(body) };
  let timer: NodeJS.Timeout | undefined;
  return new Promise<Observation>((resolve) => {
    const closed = (error: Error & { code?: string }): void =>
      resolve({ kind: "closed", reason: error.code ?? error.message });
    timer = setTimeout(() => resolve(unknown(`Envoy gave no answer in ${timeoutMs / 1000} s`)), timeoutMs);
    const options = { method, path, maxHeaderSize, headers: { ...length, ...headers, host } };
    httpRequest({ ...options, createConnection: () => connection }, (response) => {
      let kept = Buffer.alloc(0);
      const answer = { status: response.statusCode ?? 0, headers: headerValues(response.headers) };
      response
        .on("data", (chunk: Buffer) => void (kept.length < keptBodyBytes && (kept = Buffer.concat([kept, chunk]))))
        .on("error", closed)
        .on("end", () => resolve({ kind: "answered", ...answer, body: kept.toString() }));
    })
      .on("connect", ({ statusCode = 0, headers }) =>
        resolve({ kind: "answered", status: statusCode, headers: headerValues(headers), body: "" }),
      )
      .on("error", closed)
      .end(body);
    connection.resume();
  }).finally(() => {
    clearTimeout(timer);
    connection.destroy();
    socket.destroy();
  });
}
