import type { DescMessage } from "@bufbuild/protobuf";
import { listAt, objectsAt, stringAt, stringsAt, valueAt, type Json, type JsonObject } from "../lib/json.js";
import stock from "../release/data/envoy-1.39.3.json" with { type: "json" };

export interface Extension {
  readonly category: string;
  readonly name: string;
  /** The config types that select it. */
  readonly types: readonly string[];
}

/** The extensions that one Envoy binary has. */
export class Build {
  readonly #byType = new Map<string, Extension[]>();
  readonly #names = new Set<string>();

  constructor(readonly extensions: readonly Extension[]) {
    for (const extension of extensions) {
      this.#names.add(`${extension.category} ${extension.name}`);
      for (const type of extension.types) this.#byType.set(type, [...this.withType(type), extension]);
    }
  }

  withType(type: string): readonly Extension[] {
    return this.#byType.get(type) ?? [];
  }

  find(category: string, type: string): Extension | undefined {
    return this.withType(type).find((extension) => extension.category === category);
  }

  hasName(category: string, name: string): boolean {
    return this.#names.has(`${category} ${name}`);
  }
}

/** The image that Envoy Gateway deploys, as tools/generate/stock-build.ts read it. */
export const stockBuild = new Build(
  Object.entries<Record<string, string[]>>(stock.extensions).flatMap(([category, named]) =>
    Object.entries(named).map(([name, types]) => ({ category, name, types })),
  ),
);

const builds = new WeakMap<JsonObject, Build>();

function reportedBuild(bootstrap: JsonObject): Build {
  const extensions = objectsAt(bootstrap, "node", "extensions")
    .filter((extension) => extension.disabled !== true)
    .map((extension) => ({
      category: stringAt(extension, "category") ?? "",
      name: stringAt(extension, "name") ?? "",
      types: stringsAt(extension, "type_urls"),
    }));
  const isStock =
    extensions.length === stockBuild.extensions.length &&
    extensions.every(({ category, name }) => stockBuild.hasName(category, name));
  return isStock || extensions.length === 0 ? stockBuild : new Build(extensions);
}

/** What the bootstrap lists, or else the stock image. */
export function buildOf(bootstrap: JsonObject | undefined): Build {
  if (!bootstrap) return stockBuild;
  const build = builds.get(bootstrap) ?? reportedBuild(bootstrap);
  builds.set(bootstrap, build);
  return build;
}

const unlinkedFiles = new Set(stock.unlinkedFiles);

/** Whether the binary is sure to lack a type. A bootstrap lists extensions and not types, so only stock can tell. */
export const lacksType = (build: Build, type: DescMessage): boolean =>
  build === stockBuild && unlinkedFiles.has(type.file.proto.name);

/** A runtime key as the bootstrap's static layers set it, whether written with dots or nested. */
export const runtimeValue = (bootstrap: JsonObject | undefined, key: string): Json | undefined =>
  listAt(bootstrap, "layered_runtime", "layers")
    .map((layer) => valueAt(layer, "static_layer", key) ?? valueAt(layer, "static_layer", ...key.split(".")))
    .findLast((value) => value !== undefined);
