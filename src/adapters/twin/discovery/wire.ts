import { BinaryReader, BinaryWriter, WireType } from "@bufbuild/protobuf/wire";

/** Takes one length-delimited field out of a protobuf message, without decoding anything. */
export function splitField(message: Uint8Array, field: number): { values: Uint8Array[]; rest: Uint8Array[] } {
  const reader = new BinaryReader(message);
  const values: Uint8Array[] = [];
  const rest: Uint8Array[] = [];
  while (reader.pos < reader.len) {
    const start = reader.pos;
    const [number, type] = reader.tag();
    if (number === field) {
      values.push(reader.bytes());
    } else {
      reader.skip(type);
      rest.push(message.subarray(start, reader.pos));
    }
  }
  return { values, rest };
}

const textField = (message: Uint8Array, field: number): string =>
  Buffer.concat(splitField(message, field).values).toString();

export interface Node {
  readonly id: string;
  /** The gateway whose config is asked for. */
  readonly cluster: string;
}

/** An envoy.service.discovery.v3.DiscoveryRequest for every resource of a type. */
export function discoveryRequest(node: Node, typeUrl: string, version = "", nonce = ""): Buffer {
  const writer = new BinaryWriter();
  const text = (field: number, value: string): BinaryWriter =>
    writer.tag(field, WireType.LengthDelimited).string(value);
  text(1, version).tag(2, WireType.LengthDelimited).fork();
  text(1, node.id);
  text(2, node.cluster).join();
  text(4, typeUrl);
  return Buffer.from(text(5, nonce).finish());
}

export interface DiscoveryResponse {
  readonly version: string;
  readonly typeUrl: string;
  readonly nonce: string;
  /** Each without its Any wrapper. */
  readonly resources: readonly Uint8Array[];
}

export function discoveryResponse(message: Uint8Array): DiscoveryResponse {
  const { values, rest } = splitField(message, 2);
  const envelope = Buffer.concat(rest);
  return {
    version: textField(envelope, 1),
    typeUrl: textField(envelope, 4),
    nonce: textField(envelope, 5),
    resources: values.flatMap((any) => splitField(any, 2).values),
  };
}

/** The serializer of a gRPC client or server that works on bytes. */
export const asIs = (bytes: Buffer): Buffer => bytes;
