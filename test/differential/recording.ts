import { readFileSync, writeFileSync } from "node:fs";
import { brotliCompressSync, brotliDecompressSync } from "node:zlib";
import type { JsonObject } from "../../src/lib/json.js";
import type { ResourceType } from "../../src/xds/resource.js";

/** What the real programs did with one policy. */
export type Outcome =
  /** How many listeners Envoy replaced or removed, which drains them, and how many it updated in place. */
  | { readonly kind: "applied"; readonly replaced: number; readonly inPlace: number }
  | {
      readonly kind: "gateway-rejects" | "envoy-rejects" | "envoy-crashes" | "envoy-stalls" | "breaks-config-dump";
      readonly reason: string;
    };

export interface Case {
  readonly number: number;
  readonly policy: JsonObject;
  readonly outcome: Outcome;
  /** The resources that Envoy Gateway then served differently. `resource` is absent for one that was gone. */
  readonly changes: readonly { type: ResourceType; name: string; resource?: JsonObject }[];
}

/** All that is needed to judge the cases of one world again without the real programs. */
export interface WorldRecording {
  readonly name: string;
  readonly gateway: string;
  readonly objects: readonly JsonObject[];
  readonly base: Record<ResourceType, JsonObject[]>;
  /** The bootstrap section of the proxy's config dump. */
  readonly bootstrapDump: JsonObject;
  readonly cases: readonly Case[];
}

export interface Recording {
  readonly version: 2;
  /** The version of the Envoy Gateway that ran. */
  readonly release: string;
  readonly seed: number;
  readonly worlds: readonly WorldRecording[];
}

/** A file whose name ends in `.br` is compressed. */
export function readRecording(file: string): Recording {
  const bytes = readFileSync(file);
  return JSON.parse((file.endsWith(".br") ? brotliDecompressSync(bytes) : bytes).toString());
}

export function writeRecording(file: string, recording: Recording): void {
  const text = JSON.stringify(recording);
  writeFileSync(file, file.endsWith(".br") ? brotliCompressSync(text) : text);
}
