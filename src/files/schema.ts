import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { Schema } from "../xds/schema.js";

const bundled = new URL("../../src/xds/data/envoy-gateway-v1.9.0.binpb", import.meta.url);

/** A descriptor set is named for its release, as the generator writes it. */
export function loadSchema(file?: string): Schema {
  const version = /v\d+\.\d+\.\d+/.exec(basename(file ?? bundled.pathname))?.[0];
  if (!version)
    throw new Error(`${file}: name the descriptor set for its release, such as envoy-gateway-v1.10.0.binpb`);
  return new Schema(readFileSync(file ?? bundled), version);
}
