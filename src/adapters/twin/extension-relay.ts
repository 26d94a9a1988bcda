import { isIPv6 } from "node:net";
import { Client, credentials, Server, ServerCredentials, type handleUnaryCall } from "@grpc/grpc-js";
import { numberAt, objectAt, stringAt, type JsonObject } from "../../lib/json.js";
import { asIs } from "./discovery/wire.js";
import { hooksBeforePatches } from "./settings.js";

const callTimeoutMs = 5000;
const anySize = { "grpc.max_receive_message_length": -1, "grpc.max_send_message_length": -1 };

/** Envoy Gateway reads a reply without a resource as "no change". */
const unchanged = Buffer.alloc(0);

/** GetExtensionServerAddress in Envoy Gateway. */
function addressOf(service: JsonObject | undefined): string {
  const socket = stringAt(service, "unix", "path");
  if (socket) return `unix://${socket}`;
  const endpoint = objectAt(service, "fqdn") ?? objectAt(service, "ip") ?? service;
  const host = stringAt(endpoint, "hostname") ?? stringAt(endpoint, "address") ?? stringAt(endpoint, "host") ?? "";
  return `${isIPv6(host) ? `[${host}]` : host}:${numberAt(endpoint, "port") ?? 80}`;
}

export interface RelayOptions {
  /** The gRPC address to listen on. */
  readonly listen: string;
  /** Calls that hold this text are about our private Gateway, and stay here. */
  readonly privateName: string;
  readonly onFailure: (reason: string) => void;
}

/**
 * Stands between the twin and one extension server. Envoy Gateway sets no deadline on its calls, and one that failed
 * would hold back the sentinels too. So the twin always gets a reply, and failures are reported beside it.
 */
export async function relayExtensionServer(settings: JsonObject, options: RelayOptions): Promise<() => void> {
  const service = objectAt(settings, "service");
  // The authority that the controller trusts is in a Secret, so ours are Node's (NODE_EXTRA_CA_CERTS).
  const security = objectAt(service, "tls") ? credentials.createSsl() : credentials.createInsecure();
  const client = new Client(addressOf(service), security, { ...anySize, "grpc.max_reconnect_backoff_ms": 2000 });
  const server = new Server(anySize);

  for (const hook of hooksBeforePatches(settings)) {
    const method = `/envoygateway.extension.EnvoyGatewayExtension/Post${hook}Modify`;
    const forward: handleUnaryCall<Buffer, Buffer> = ({ request }, reply) => {
      if (request.includes(options.privateName)) return reply(null, unchanged);
      const deadline = Date.now() + callTimeoutMs;
      client.makeUnaryRequest(method, asIs, asIs, request, { deadline }, (error, response) => {
        if (error) options.onFailure(error.message);
        reply(null, response ?? unchanged);
      });
    };
    server.register(method, forward, asIs, asIs, "unary");
  }
  await new Promise<void>((resolve, reject) =>
    server.bindAsync(options.listen, ServerCredentials.createInsecure(), (error) =>
      error ? reject(error) : resolve(),
    ),
  );
  return () => {
    server.forceShutdown();
    client.close();
  };
}
