import { readFileSync } from "node:fs";
import { create, toBinary } from "@bufbuild/protobuf";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import { embeddedDescriptors } from "./embedded-descriptors.js";

/**
 * The protobuf files that an `envoy-gateway` binary links, which are the types that its protojson resolves. Left out are
 * a few compressed ones of the etcd client, which no patch has a use for.
 */
export function descriptorSetOf(binary: string): Uint8Array {
  const linked = embeddedDescriptors(readFileSync(binary));
  const ordered = new Map();
  const add = (name: string) => {
    if (ordered.has(name)) return;
    const file = linked.get(name)!;
    // An import that only supplies options need not be linked.
    const dependency = file.dependency.filter((other) => linked.has(other));
    dependency.forEach(add);
    ordered.set(name, Object.assign(file, { dependency, publicDependency: [], service: [], options: undefined }));
  };
  [...linked.keys()].sort().forEach(add);
  return toBinary(FileDescriptorSetSchema, create(FileDescriptorSetSchema, { file: [...ordered.values()] }));
}
