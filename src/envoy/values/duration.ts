import { stringAt, type Json, type Path } from "../../lib/json.js";
import { must, type Check } from "../compose.js";
import type { Rule } from "../rule.js";

/** Envoy keeps durations as 64-bit nanoseconds (validateDuration in source/common/protobuf/utility.cc). */
const longestSeconds = 9_223_372_035;

/** Whole milliseconds, rounded towards zero as Envoy does. */
export function milliseconds(duration: string): number {
  const [seconds = "0", fraction = ""] = duration.slice(0, -1).split(".");
  return Number(seconds + fraction.padEnd(3, "0").slice(0, 3));
}

export function millisecondsAt(value: Json | undefined, ...path: Path): number | undefined {
  const duration = stringAt(value, ...path);
  return duration === undefined ? undefined : milliseconds(duration);
}

export const durationInRange: Check<string> = (duration, { report }) => {
  if (parseFloat(duration) < 0) report("PW209", [], `the duration ${duration} is negative`, "use 0s or more");
  else if (parseInt(duration) > longestSeconds)
    report("PW209", [], `the duration ${duration} is longer than Envoy can hold`, `use ${longestSeconds}s or less`);
};

export const atLeastMilliseconds = (least: number, what: string): Check<string> =>
  must((duration) => milliseconds(duration) >= least, `${what} is under ${least} ms`, `use ${least / 1000}s or more`);

/** For the messages that have a `base_interval` and a `max_interval`. Envoy rounds both up to `floor` milliseconds. */
export const backOffInOrder =
  (floor = 0): Rule =>
  (backOff, { report }) => {
    const [base, max] = [millisecondsAt(backOff, "base_interval"), millisecondsAt(backOff, "max_interval")];
    if (base !== undefined && max !== undefined && Math.max(max, floor) < base)
      report("PW217", ["max_interval"], "max_interval is below base_interval", "raise it, or leave it out");
  };
