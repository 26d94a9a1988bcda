/** The numbers of a version such as `v1.10.0` or `1.39`. */
const numbersOf = (version: string): number[] => version.replace(/^v/, "").split(".").map(Number);

/** Compares as many numbers as both versions have, so `v1.9.1` equals `v1.9`. */
export function compareVersions(one: string, other: string): number {
  const theirs = numbersOf(other);
  return numbersOf(one).reduce((order, mine, index) => order || mine - (theirs[index] ?? mine), 0);
}

/** `v1.10` for `v1.10.2`. */
export const minorOf = (version: string): string => version.split(".", 2).join(".");

function minorCount(version: string): number {
  const [major = 0, minor = 0] = numbersOf(version);
  return major * 1000 + minor;
}

/** How many minor releases `to` is ahead of `from`. Another major release is far from any. */
export const minorsBetween = (from: string, to: string): number => minorCount(to) - minorCount(from);

/** The versions in which something holds: from `since` on, and before `before`. */
export interface VersionRange {
  readonly since?: string;
  readonly before?: string;
}

export const inRange = (version: string, { since, before }: VersionRange): boolean =>
  (since === undefined || compareVersions(version, since) >= 0) &&
  (before === undefined || compareVersions(version, before) < 0);

/** Of a non-empty list in ascending order, the newest that is no newer than `version`'s minor, or else the oldest. */
export const nearest = <T>(known: readonly [T, ...T[]], versionOf: (item: T) => string, version: string): T =>
  known.findLast((item) => compareVersions(versionOf(item), minorOf(version)) <= 0) ?? known[0];

/** What `envoy --version` prints, such as `6eb0d2d9/1.39.3-contrib/Clean/RELEASE/BoringSSL`. */
export function printedBuild(printed: string): { commit: string; version: string; labels: string[]; tls: string } {
  const [commit = "", labelled = "", , , tls = ""] = printed.split("/");
  const [version = "", ...labels] = labelled.split("-");
  return { commit, version, labels, tls };
}
