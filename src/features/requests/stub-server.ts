import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import * as http2 from "node:http2";
import type { Server, Socket } from "node:net";
import type { Identity } from "../../adapters/twin/identity.js";
import type { Stub } from "./backends.js";
import { grpcAnswer } from "./grpc-answers.js";
import type { Arrival, HeaderValues, StubAnswer } from "./probe.js";

export const headerValues = (headers: IncomingHttpHeaders): HeaderValues =>
  Object.fromEntries(
    Object.entries(headers)
      .map(([name, value = ""]) => [name === ":authority" ? "host" : name, [value].flat().join(", ")] as const)
      .filter(([name]) => !name.startsWith(":")),
  );

/** Envoy's own limit on a message's headers can be raised to this. */
export const maxHeaderSize = 2 ** 23;

const tlsHandshake = 0x16;

type Incoming = IncomingMessage | http2.Http2ServerRequest;
type Outgoing = ServerResponse | http2.Http2ServerResponse;

function reply(request: Incoming, response: Outgoing, answer: StubAnswer, isService: boolean): void {
  const { status = 200, headers = {}, body = "" } = answer;
  if (isService && request.headers["content-type"]?.startsWith("application/grpc")) {
    const message = grpcAnswer(request.url ?? "", answer);
    response.setHeader("content-type", "application/grpc");
    response.addTrailers({ "grpc-status": message ? "0" : "14" });
    response.end(message ?? "");
    return;
  }
  response.statusCode = status;
  // HTTP/2 forbids these, and Node throws on them.
  const isAllowed = (name: string): boolean =>
    request.httpVersionMajor < 2 ||
    !/^(connection|keep-alive|proxy-connection|te|transfer-encoding|upgrade)$/.test(name);
  for (const [name, value] of Object.entries(headers)) if (isAllowed(name)) response.setHeader(name, value);
  response.end(body);
}

/**
 * Answers for every backend on `server`, in HTTP/1.1 or HTTP/2, with or without TLS. The address that Envoy called tells
 * which backend it meant. The function returned drops the connections.
 */
export function serveStubs(
  server: Server,
  stubs: ReadonlyMap<string, Stub>,
  { certificate: cert, key }: Identity,
  answerTo: (stub: Stub, arrival: Arrival) => StubAnswer,
): () => void {
  function handle(request: Incoming, response: Outgoing): void {
    const stub = stubs.get(request.socket.localAddress ?? "");
    if (!stub) return void response.destroy();
    const answer = answerTo(stub, { ...stub, path: request.url, headers: headerValues(request.headers) });
    request.resume().on("end", () => {
      const timer = setTimeout(() => reply(request, response, answer, !stub.isRouted), answer.delayMs ?? 0);
      response.on("close", () => clearTimeout(timer));
    });
  }
  const plain = createServer({ maxHeaderSize, keepAliveTimeout: 0 }, handle);
  const cleartext2 = http2.createServer(handle);
  const secure = http2.createSecureServer({ cert, key, allowHTTP1: true }, handle);
  const open = new Set<Socket>();
  server.on("connection", (socket) => {
    open.add(socket.on("close", () => open.delete(socket)).on("error", () => socket.destroy()));
    socket.setNoDelay().once("readable", () => {
      const first = socket.read() as Buffer | null;
      if (!first) return;
      socket.unshift(first);
      const speaker = first[0] === tlsHandshake ? secure : first.includes("PRI * HTTP/2") ? cleartext2 : plain;
      speaker.emit("connection", socket);
    });
  });
  return () => open.forEach((socket) => socket.destroy());
}
