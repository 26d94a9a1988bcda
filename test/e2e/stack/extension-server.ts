import { promisify } from "node:util";
import { BinaryReader, BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { stoppable } from "./cleanup.js";
import { freePort } from "./net.js";

// Field numbers are those of Envoy Gateway's proto/extension/service.proto, and of Envoy's Listener and Cluster.
function fieldsOf(message: Uint8Array, number: number) {
  const reader = new BinaryReader(message);
  const found: Uint8Array[] = [];
  while (reader.pos < reader.len) {
    const [field, type] = reader.tag();
    if (field === number) found.push(reader.bytes());
    else reader.skip(type);
  }
  return found;
}

const field = (number: number, ...content: Uint8Array[]) =>
  new BinaryWriter().tag(number, WireType.LengthDelimited).bytes(Buffer.concat(content)).finish();

const uint32Value = (value: number) => new BinaryWriter().tag(1, WireType.Varint).uint32(value).finish();

/**
 * An extension server that sets every listener's `per_connection_buffer_limit_bytes` before patches run, and adds a
 * cluster after them. `settings` has Envoy Gateway call it.
 */
export async function startExtensionServer({ bufferLimit, cluster }: { bufferLimit: number; cluster: string }) {
  const hooks = {
    // Of two values for one field, a protobuf parser keeps the last.
    PostHTTPListenerModify: (request) => [field(1, ...fieldsOf(request, 1), field(5, uint32Value(bufferLimit)))],
    PostTranslateModify: (request) => [
      ...[...fieldsOf(request, 2), field(1, Buffer.from(cluster))].map((each) => field(1, each)),
      ...fieldsOf(request, 3).map((secret) => field(2, secret)),
    ],
  };
  const server = new Server();
  const requests: Buffer[] = [];
  const raw = (bytes: Buffer) => bytes;
  for (const [name, hook] of Object.entries(hooks)) {
    const answer = ({ request }, done) => {
      requests.push(request);
      done(null, Buffer.concat(hook(request)));
    };
    server.register(`/envoygateway.extension.EnvoyGatewayExtension/${name}`, answer, raw, raw, "unary");
  }
  const port = await freePort();
  await promisify(server.bindAsync.bind(server))(`127.0.0.1:${port}`, ServerCredentials.createInsecure());
  const extensionManager = {
    hooks: { xdsTranslator: { post: ["HTTPListener", "Translation"] } },
    service: { ip: { address: "127.0.0.1", port } },
  };
  return { settings: { extensionManager }, requests, stop: stoppable(() => server.forceShutdown()) };
}
