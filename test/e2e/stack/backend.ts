import { createServer } from "node:http";
import { listen } from "./net.js";
import { nodeAddress } from "./tools.js";

/**
 * An HTTP server that proxies can reach. It answers with the `path` and `headers` that it got, as JSON.
 * `/stream` begins an answer and never ends it.
 */
export async function startBackend() {
  const address = nodeAddress();
  const server = createServer(({ url, headers }, response) => {
    if (url === "/stream") response.write("open\n");
    else response.setHeader("content-type", "application/json").end(JSON.stringify({ path: url, headers }));
  });
  // Closing an idle connection would race with a proxy that is about to reuse it.
  server.keepAliveTimeout = 0;
  const { port, stop } = await listen(server, address);
  return {
    address,
    port,
    stop,
    /** A Service and its EndpointSlice, which lead here. */
    service: (namespace: string, name: string, servicePort = 80) => [
      {
        apiVersion: "v1",
        kind: "Service",
        metadata: { name, namespace },
        spec: { ports: [{ name: "http", port: servicePort, targetPort: port }] },
      },
      {
        apiVersion: "discovery.k8s.io/v1",
        kind: "EndpointSlice",
        metadata: { name: `${name}-1`, namespace, labels: { "kubernetes.io/service-name": name } },
        addressType: "IPv4",
        ports: [{ name: "http", port }],
        endpoints: [{ addresses: [address], conditions: { ready: true } }],
      },
    ],
  };
}
