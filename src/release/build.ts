import type { DescMessage } from "@bufbuild/protobuf";
import { memoised } from "../lib/memo.js";
import { compareVersions, minorOf } from "./version.js";

export interface Extension {
  readonly category: string;
  readonly name: string;
  /** The config types that select it. */
  readonly types: readonly string[];
}

/** The extensions of one Envoy binary. */
export class Extensions {
  readonly #byType = new Map<string, Extension[]>();
  readonly #names = new Set<string>();

  constructor(readonly all: readonly Extension[]) {
    for (const extension of all) {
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

/** An official Envoy image, as tools/generate/release read it from the binary. */
export interface StockBuild {
  readonly version: string;
  readonly extensions: Extensions;
  /** The protobuf files that some release's schema has and the binary does not. */
  readonly unlinkedFiles: ReadonlySet<string>;
  /** Likewise, the full names of fields and enum values. */
  readonly absentMembers: ReadonlySet<string>;
}

/** The Envoy that a gateway runs. */
export interface Build {
  /** The minor version, such as `1.39`. */
  readonly version: string;
  /** The stock build of that version, or else of the nearest one. */
  readonly stock: StockBuild;
  /** The extensions that it is known to have. */
  readonly extensions: Extensions;
  /** Those that it may have besides, where only the name of its image is known. */
  readonly unlisted: "none" | "contrib" | "any";
}

/** Whether it is a later Envoy than any whose rules are known. */
export const isNewerThanKnown = memoised(
  ({ version, stock }: Build): boolean => compareVersions(version, minorOf(stock.version)) > 0,
);

/** Whether a type that selects none of the known extensions may select another. */
export const mayHaveExtension = ({ unlisted }: Build, type: DescMessage | undefined): boolean =>
  unlisted === "any" || (unlisted === "contrib" && (type?.file.proto.name.startsWith("contrib/") ?? true));

/** Whether the binary is sure to lack a type. A bootstrap lists extensions and not types, so only stock can tell. */
export const lacksType = (build: Build, type: DescMessage): boolean =>
  build.extensions === build.stock.extensions &&
  !isNewerThanKnown(build) &&
  !mayHaveExtension(build, type) &&
  build.stock.unlinkedFiles.has(type.file.proto.name);
