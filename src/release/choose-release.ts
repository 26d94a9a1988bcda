import { minorOf } from "./version.js";

/** What can show the release, the best witness first. */
const sources = ["controller", "twin", "snapshot", "flag", "descriptors", "proxy"] as const;

/** The version that each witness gives. A proxy's comes last, as an EnvoyProxy may name any Envoy. */
export type ReleaseSigns = Readonly<Partial<Record<(typeof sources)[number], string>>>;

export interface ReleaseChoice {
  readonly version: string;
  readonly source: keyof ReleaseSigns | "assumed";
  /** What the user should know of the choice, if anything. */
  readonly note?: string;
}

const witnesses: ReleaseSigns = { controller: "the controller", twin: "the twin", snapshot: "the snapshot" };

export function chooseRelease(signs: ReleaseSigns, assumed: string): ReleaseChoice {
  for (const source of sources) {
    const version = signs[source];
    // A build of the main branch calls itself v0.0.0.
    if (version === undefined || version === "v0.0.0") continue;
    if (signs.flag === undefined || minorOf(signs.flag) === minorOf(version)) return { version, source };
    const note = `--release ${minorOf(signs.flag)} was not used, as ${witnesses[source]} is of Envoy Gateway ${version}`;
    return { version, source, note };
  }
  const note = `Envoy Gateway ${assumed} was assumed, as nothing given shows the release. If yours is another, give --release`;
  return { version: assumed, source: "assumed", note };
}
