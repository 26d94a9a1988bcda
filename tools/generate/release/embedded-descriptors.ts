import type { Buffer } from "node:buffer";
import { fromBinary } from "@bufbuild/protobuf";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import { FileDescriptorProtoSchema, type FileDescriptorProto } from "@bufbuild/protobuf/wkt";

const { name, package: scope, options, syntax, edition, publicDependency } = FileDescriptorProtoSchema.field;
const tagOf = ({ number }: { number: number }): number => (number << 3) | WireType.LengthDelimited;

/** Where the name that ends at `end` begins, counting its tag and its length of one or two bytes. */
function startOf(binary: Buffer, end: number): number | undefined {
  for (let start = end - 1; start >= 0 && end - start < 256; start--) {
    const length = end - start;
    const prefix = length < 128 ? [tagOf(name), length] : [tagOf(name), (length & 0x7f) | 0x80, length >> 7];
    if (prefix.every((byte, index) => binary[start - prefix.length + index] === byte)) return start - prefix.length;
    if (!/[\w./-]/.test(String.fromCharCode(binary[start - 1] ?? 0))) return undefined;
  }
  return undefined;
}

/** Nothing marks the end of a descriptor, but protoc writes its fields in order, and the last is one of three. */
function lengthOf(bytes: Uint8Array): number {
  const reader = new BinaryReader(bytes);
  const varints = [publicDependency.number, edition.number];
  for (let last = 0; ;) {
    const end = reader.pos;
    const tag = bytes[end] ?? 0;
    const number = tag >> 3;
    const wireType = varints.includes(number) ? WireType.Varint : WireType.LengthDelimited;
    const mayFollow =
      last < options.number
        ? number >= Math.max(last, 1) && number <= syntax.number
        : last === syntax.number
          ? number === edition.number && bytes[end - 1] === "s".charCodeAt(0)
          : number === syntax.number || (number === publicDependency.number && last <= number);
    if (!mayFollow || last === edition.number || (tag & 7) !== Number(wireType)) return end;
    reader.skip(reader.tag()[1]);
    last = number;
  }
}

/** The descriptors that protoc's generated code, in Go or C++, has linked into a program, by file name. */
export function embeddedDescriptors(binary: Buffer): Map<string, FileDescriptorProto> {
  const files = new Map<string, FileDescriptorProto>();
  const marker = `.proto${String.fromCharCode(tagOf(scope))}`;
  for (let at = binary.indexOf(marker); at >= 0; at = binary.indexOf(marker, at + 1)) {
    const start = startOf(binary, at + ".proto".length);
    if (start === undefined) continue;
    const rest = binary.subarray(start);
    const file = fromBinary(FileDescriptorProtoSchema, rest.subarray(0, lengthOf(rest)));
    files.set(file.name, file);
  }
  return files;
}
