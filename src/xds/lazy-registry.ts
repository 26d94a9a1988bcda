import { Buffer } from "node:buffer";
import {
  createFileRegistry,
  createRegistry,
  fromBinary,
  type DescFile,
  type FileRegistry,
  type Registry,
} from "@bufbuild/protobuf";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import { FileDescriptorProtoSchema, type DescriptorProto, type FileDescriptorProto } from "@bufbuild/protobuf/wkt";

/** The length-delimited fields of an encoded message, by number. */
function* fieldsIn(bytes: Uint8Array): Generator<[number, Uint8Array], undefined> {
  const reader = new BinaryReader(bytes);
  while (reader.pos < reader.len) {
    const [number, wireType] = reader.tag();
    if (wireType === WireType.LengthDelimited) yield [number, reader.bytes()];
    else reader.skip(wireType);
  }
}

const text = (bytes: Uint8Array = new Uint8Array()): string => Buffer.from(bytes).toString();

/** The name of an encoded FileDescriptorProto, and the full names of its top-level types. */
function contentsOf(file: Uint8Array): { name: string; types: string[] } {
  const { name, package: scope, messageType, enumType, extension } = FileDescriptorProtoSchema.field;
  const contents = { name: "", types: new Array<string>() };
  let prefix = "";
  for (const [number, bytes] of fieldsIn(file)) {
    if (number === name.number) contents.name = text(bytes);
    else if (number === scope.number) prefix = `${text(bytes)}.`;
    else if (number === messageType.number || number === enumType.number || number === extension.number)
      contents.types.push(prefix + text(fieldsIn(bytes).next().value?.[1]));
  }
  return contents;
}

/** The types that fields have and that extensions extend, each with its leading dot. */
const typesUsed = (scope: FileDescriptorProto | DescriptorProto): string[] => [
  ...scope.extension.flatMap(({ typeName, extendee }) => [typeName, extendee]),
  ...("field" in scope ? scope.field.map(({ typeName }) => typeName) : []),
  ...("field" in scope ? scope.nestedType : scope.messageType).flatMap(typesUsed),
];

/**
 * A registry over a binary FileDescriptorSet that decodes a file when one of its types is first asked for. A review
 * needs few of Envoy's files, and decoding them all would be half of a cold `check`.
 */
export function lazyRegistry(descriptors: Uint8Array): FileRegistry {
  const encoded = new Map<string, Uint8Array>();
  const homes = new Map<string, string>();
  for (const [, file] of fieldsIn(descriptors)) {
    const { name, types } = contentsOf(file);
    encoded.set(name, file);
    for (const type of types) homes.set(type, name);
  }

  function homeOf(typeName: string): string | undefined {
    let scope = "";
    for (const part of typeName.split(".", 16)) {
      const home = homes.get((scope += part));
      if (home) return home;
      scope += ".";
    }
    return undefined;
  }

  const decoded = new Map<string, FileRegistry>();
  function load(name = ""): FileRegistry | undefined {
    const bytes = encoded.get(name);
    if (!bytes || decoded.has(name)) return decoded.get(name);
    const file = fromBinary(FileDescriptorProtoSchema, bytes);
    // Many imports only supply options, and Go's registry leaves some needed ones out.
    const used = new Set(typesUsed(file).map((type) => homeOf(type.slice(1)) ?? name));
    file.dependency = [...used].filter((other) => other !== name);
    file.publicDependency = [];
    return decoded.set(name, createFileRegistry(file, imported)).get(name);
  }
  const getFile = (name: string): DescFile | undefined => load(name)?.getFile(name);

  /** Without its own imports, which the library would go through once for each path to them. */
  function imported(name: string): DescFile | undefined {
    const file = getFile(name);
    return file && { ...file, dependencies: [] };
  }

  const known = new Map<string, FileRegistry>();
  function holder(typeName: string): FileRegistry | undefined {
    const registry = known.get(typeName) ?? load(homeOf(typeName));
    if (registry?.get(typeName)) known.set(typeName, registry);
    return registry;
  }

  const files = (): DescFile[] => [...encoded.keys()].flatMap((name) => getFile(name) ?? []);
  let whole: Registry | undefined;
  const all = (): Registry => (whole ??= createRegistry(...files()));
  return {
    kind: "registry",
    getFile,
    get: (typeName) => holder(typeName)?.get(typeName),
    getMessage: (typeName) => holder(typeName)?.getMessage(typeName),
    getEnum: (typeName) => holder(typeName)?.getEnum(typeName),
    getExtension: (typeName) => holder(typeName)?.getExtension(typeName),
    getService: (typeName) => all().getService(typeName),
    getExtensionFor: (extendee, number) => all().getExtensionFor(extendee, number),
    [Symbol.iterator]: () => all()[Symbol.iterator](),
    get files() {
      return files();
    },
  };
}
