import { inRange } from "../../release/version.js";
import type { Schema } from "../../xds/schema.js";

/** How the version of the ojg library that a release pins differs from the others (its CHANGELOG.md). */
export interface Dialect {
  /** Before v1.28.3, a negative end of a slice is inclusive, and a start past the end is the last position. */
  readonly clampsSlices: boolean;
  /**
   * v1.28.8 moved towards RFC 9535: `&&` binds tighter than `||` and `!` tighter than both, lists and objects compare
   * by value, `match` takes the whole string, and any white space may stand between tokens.
   */
  readonly standard: boolean;
}

const ojg_1_28_2: Dialect = { clampsSlices: true, standard: false };
const ojg_1_28_4: Dialect = { clampsSlices: false, standard: false };
const ojg_1_28_9: Dialect = { clampsSlices: false, standard: true };

export function dialectOf({ version }: Pick<Schema, "version">): Dialect {
  if (inRange(version, { before: "v1.9" })) return ojg_1_28_2;
  return inRange(version, { before: "v1.10" }) ? ojg_1_28_4 : ojg_1_28_9;
}
