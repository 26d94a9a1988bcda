import { inRange, type VersionRange } from "../release/version.js";
import { all, type Check } from "./compose.js";

/** Applies checks only to the versions of Envoy in a range, such as `{ since: "1.40" }`. */
export const inEnvoy =
  <T>(range: VersionRange, ...checks: Check<T>[]): Check<T> =>
  (value, context) => {
    if (inRange(context.build.version, range)) all(...checks)(value, context);
  };
