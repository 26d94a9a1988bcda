import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { memoisedWith } from "../../lib/memo.js";
import { Extensions, type Extension, type StockBuild } from "../../release/build.js";
import type { Crds } from "../../release/crds.js";
import type { Release } from "../../release/release.js";
import { compareVersions, minorsBetween, nearest } from "../../release/version.js";
import { Schema } from "../../xds/schema.js";
import { packageFile } from "../package.js";
import { InputError } from "./text.js";

interface Bundled {
  readonly gateway: string;
  readonly envoy: string;
}

const readData = (name: string): Buffer => readFileSync(packageFile(`src/release/data/${name}`));
const readJson = (name: string): unknown => JSON.parse(readData(name).toString());

/** Computes each value when it is first asked for: a command seldom needs more than one release. */
function onDemand<V>(compute: (key: string) => V): (key: string) => V {
  const values = new Map<string, V>();
  return (key) => values.get(key) ?? (values.set(key, compute(key)).get(key) as V);
}

const index = readJson("releases.json") as { assumed: string; releases: [Bundled, ...Bundled[]] };

/** The versions that the bundled data was generated from, oldest first. */
export const bundledVersions: readonly string[] = index.releases.map(({ gateway }) => gateway);

const schemaOf = onDemand((version) => new Schema(readData(`envoy-gateway-${version}.binpb`), version));
const crdsOf = onDemand((version) => readJson(`crds-${version}.json`) as Crds);

const stockBuildOf = onDemand((version): StockBuild => {
  const data = readJson(`envoy-${version}.json`) as Record<"unlinkedFiles" | "absentMembers", string[]> & {
    extensions: Extension[];
  };
  return {
    version,
    extensions: new Extensions(data.extensions),
    unlinkedFiles: new Set(data.unlinkedFiles),
    absentMembers: new Set(data.absentMembers),
  };
});

const stockBuild = (version: string): StockBuild =>
  stockBuildOf(nearest(index.releases, ({ envoy }) => envoy, version).envoy);

/** Each minor release of Envoy Gateway has so far taken the next one of Envoy. */
const envoyOf = (version: string, { gateway, envoy }: Bundled): string =>
  `1.${minorsBetween("1.0", envoy) + minorsBetween(gateway, version)}`;

/** The release that deploys this version of Envoy by default. */
export function releaseDeploying(version: string): string {
  const { gateway, envoy } = nearest(index.releases, (known) => known.envoy, version);
  return `v1.${Math.max(0, minorsBetween("1.0", gateway) + minorsBetween(envoy, version))}`;
}

const releaseOf = onDemand((version): Release => {
  const bundled = nearest(index.releases, (known) => known.gateway, version);
  const { gateway } = bundled;
  return {
    version,
    bundled: gateway,
    envoy: envoyOf(version, bundled),
    stockBuild,
    get schema() {
      return schemaOf(gateway);
    },
    get crds() {
      return crdsOf(gateway);
    },
  };
});

/** The release of a version such as `v1.10` or `v1.9.1`; always the same object. Without one, the assumed release. */
export function loadRelease(version = index.assumed): Release {
  const [, minor, patch] = /^v?(\d+\.\d+)(\.\d+)?$/.exec(version) ?? [];
  if (minor === undefined) throw new InputError(`"${version}" is no release of Envoy Gateway: write it like v1.10`);
  if (patch !== undefined) return releaseOf(`v${minor}${patch}`);
  return releaseOf(bundledVersions.find((known) => compareVersions(known, minor) === 0) ?? `v${minor}.0`);
}

/** The release with a schema from outside, unless its own is nearer: one can be mounted ahead of the upgrade that needs it. */
export const withSchema = memoisedWith((release: Release, schema: Schema): Release => {
  const distance = (version: string): number => Math.abs(minorsBetween(version, release.version));
  return distance(schema.version) <= distance(release.bundled) ? { ...release, schema } : release;
});

/** The schema in a descriptor set that is named for its release, as the generator writes it. */
export function readSchema(file: string): Schema {
  const version = /v\d+\.\d+(\.\d+)?/.exec(basename(file))?.[0];
  if (!version)
    throw new InputError(`${file}: name the descriptor set for its release, such as envoy-gateway-v1.11.0.binpb`);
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
