import { createServer } from "node:https";
import { connect } from "node:net";
import { WebSocketServer, type WebSocket } from "ws";
import type { ApiServer } from "./api-server.js";
import { selfSigned } from "./certificate.js";
import { listen } from "./net.js";
import { nodeAddress } from "./tools.js";

export const nodeName = "node";

const [dataChannel, errorChannel] = [0, 1];
const protocol = "v4.channel.k8s.io";

/**
 * The kubelet's side of a WebSocket port-forward (k8s.io/kubelet, pkg/cri/streaming/portforward/websocket.go): each
 * message starts with its channel, and the first on each channel holds the port, as two little-endian bytes.
 */
export function forward(socket: WebSocket, host: string, port: number) {
  const send = (channel: number, data: Buffer) => socket.send(Buffer.concat([Buffer.of(channel), data]));
  for (const channel of [dataChannel, errorChannel]) send(channel, Buffer.of(port & 0xff, port >> 8));
  const upstream = connect(port, host)
    .on("data", (data) => send(dataChannel, data))
    .on("error", ({ message }) => send(errorChannel, Buffer.from(`error forwarding port ${port} to pod: ${message}`)))
    .on("close", () => socket.close());
  socket
    .on("message", (message: Buffer) => message[0] === dataChannel && upstream.write(message.subarray(1)))
    .on("error", () => upstream.destroy())
    .on("close", () => upstream.destroy());
}

export const portForwardServer = () =>
  new WebSocketServer({ noServer: true, handleProtocols: (offered) => offered.has(protocol) && protocol });

/** Stands in for the kubelet in one thing: it answers the port-forwards that the API server passes on. */
export async function startKubelet(api: ApiServer) {
  const sockets = portForwardServer();
  const server = createServer(selfSigned(nodeName), (_request, response) => response.writeHead(404).end());
  server.on("upgrade", async (request, connection, head) => {
    connection.on("error", () => connection.destroy());
    const { pathname, searchParams } = new URL(request.url!, "https://kubelet");
    const [, namespace, name] = /^\/portForward\/([^/]+)\/([^/]+)$/.exec(pathname) ?? [];
    try {
      const { status } = await api.call("GET", `/api/v1/namespaces/${namespace}/pods/${name}`);
      const port = Number(searchParams.get("port"));
      sockets.handleUpgrade(request, connection, head, (socket) => forward(socket, status.podIP, port));
    } catch {
      connection.end("HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n");
    }
  });
  const { port, stop } = await listen(server, nodeAddress());
  await api.call("POST", "/api/v1/nodes", {
    metadata: { name: nodeName },
    status: {
      addresses: [{ type: "InternalIP", address: nodeAddress() }],
      daemonEndpoints: { kubeletEndpoint: { Port: port } },
    },
  });
  return { stop };
}
