import { readFileSync } from "node:fs";
import { basename } from "node:path";
import type { Crds } from "../../release/crds.js";
import type { Release } from "../../release/release.js";
import { compareVersions, nearest } from "../../release/version.js";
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

const releaseOf = onDemand((version): Release => {
  const { gateway, envoy } = nearest(index.releases, (known) => known.gateway, version);
  return {
    version,
    bundled: gateway,
    envoy,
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

/** The schema in a descriptor set that is named for its release, as the generator writes it. */
export function readSchema(file: string): Schema {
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
