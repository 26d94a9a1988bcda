import type { Schema } from "../xds/schema.js";
import type { StockBuild } from "./build.js";
import type { Crds } from "./crds.js";
import { minorsBetween } from "./version.js";

/**
 * All that depends on the release of Envoy Gateway. Two can be used side by side. What differs in code rather than in
 * data is decided from `version`, with `inRange`.
 */
export interface Release {
  /** The version that runs, such as `v1.9.1`. It may be one that patchwarden has no data for. */
  readonly version: string;
  /** The version that the bundled data was generated from: the same minor version, or else the nearest. */
  readonly bundled: string;
  /** Memos are keyed by this object, which all the patch versions of a release share. */
  readonly schema: Schema;
  readonly crds: Crds;
  /** The minor version of the Envoy that it deploys by default, such as `1.39`. */
  readonly envoy: string;
  /** The official build of any version of Envoy, or else of the nearest one that is bundled. */
  readonly stockBuild: (envoy: string) => StockBuild;
}

/** Whether it may have CRD fields and rules that patchwarden has no data for. */
export const isNewerThanBundled = ({ version, bundled }: Release): boolean => minorsBetween(bundled, version) > 0;
