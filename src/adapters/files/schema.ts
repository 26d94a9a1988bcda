import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { Schema } from "../../xds/schema.js";
import { packageFile } from "../package.js";
import { InputError } from "./text.js";

const bundledRelease = "v1.9.0";
let bundled: Schema | undefined;

/** The bundled schema, or that of a descriptor set which is named for its release, as the generator writes it. */
export function loadSchema(file?: string): Schema {
  if (file === undefined) {
    const data = packageFile(`src/xds/data/envoy-gateway-${bundledRelease}.binpb`);
    return (bundled ??= new Schema(readFileSync(data), bundledRelease));
  }
  const version = /v\d+\.\d+\.\d+/.exec(basename(file))?.[0];
  if (!version)
    throw new InputError(`${file}: name the descriptor set for its release, such as envoy-gateway-v1.10.0.binpb`);
  try {
    const schema = new Schema(readFileSync(file), version);
    // Decoded in full, so that a damaged file fails now rather than in some review.
    schema.messageNames();
    schema.resource("Listener");
    return schema;
  } catch (cause) {
    throw new InputError(`${file}: it cannot be read as Envoy's descriptors (${String(cause)})`, { cause });
  }
}
