import type { DescField } from "@bufbuild/protobuf";
import { sizeAbove } from "../../envoy/values/regex.js";
import { defineCodes } from "../../lib/code.js";
import { listAt, numberAt, type Json } from "../../lib/json.js";
import { durationNanos } from "../../xds/duration.js";
import { nameOfField, type Difference } from "../difference.js";
import { violationsAmong, type Rule, type Violation } from "../rule.js";

const codes = defineCodes({
  PW619: {
    severity: "error",
    category: "guardrail",
    rule: "bounds",
    title: "value can stall or exhaust the proxy",
    detail:
      "A wait that holds up every cluster, a very short interval, or a very large buffer, table, count or regular expression.",
  },
});

/** Fields go by the form of their names, so that those of any extension and of a newer Envoy are bounded too. */
interface Bound {
  readonly fields: RegExp;
  readonly least?: number;
  readonly most?: number;
  readonly unit?: "s" | " bytes";
  /** Whether 0 switches the limit off. */
  readonly zeroIsEndless?: boolean;
  readonly harm: string;
}

const mebibyte = 2 ** 20;

const bounds: readonly Bound[] = [
  {
    // A cluster warms until its first check ends, and Envoy takes no other cluster meanwhile.
    fields: /^HealthCheck\.(timeout|initial_jitter)$|\.initial_fetch_timeout$/,
    most: 15,
    unit: "s",
    harm: "hold up every other cluster of the proxy",
  },
  {
    fields:
      /^(?!TokenBucket|BandwidthLimit|\w*Back[Oo]ff)\w+\.(\w*interval|\w+_refresh_rate|\w+_update_period|cache_duration|\w+_refetch_duration)$/,
    least: 0.1,
    unit: "s",
    harm: "keep the proxy's threads busy",
  },
  {
    fields: /\.\w*buffer_limit(_bytes)?$|\.max_(request|response)_bytes$|\.response_buffer_size$/,
    most: 128 * mebibyte,
    unit: " bytes",
    zeroIsEndless: true,
    harm: "use up the proxy's memory",
  },
  {
    fields: /_window_size$|\.hpack_table_size$/,
    most: 256 * mebibyte,
    unit: " bytes",
    harm: "use up the proxy's memory",
  },
  {
    fields: /\.(minimum_ring_size|table_size|max_dynamic_descriptors|max_headers_count)$|^Thresholds\.max_/,
    most: mebibyte,
    harm: "use up the proxy's memory",
  },
  {
    fields:
      /\.(num_retries|choice_count|\w+_max_attempts|max_internal_redirects|initial_requests|request_mirror_policies|health_checks)$/,
    most: 32,
    harm: "multiply the proxy's work for each request",
  },
];

function amountOf(value: Json | undefined, field: DescField): number | undefined {
  const nanos = field.message?.name === "Duration" ? durationNanos(value) : undefined;
  return nanos === undefined ? numberAt(value) : Number(nanos) / 1e9;
}

/** Matching can take the program's size times the text's length: 18,000 instructions held a worker for 5 s on a 50 kB path. */
const mostInstructions = 2000;

function regexViolation(pattern: string): Violation | undefined {
  const size = sizeAbove(mostInstructions, pattern);
  const cause = `a regular expression of ${size} instructions can keep the proxy's threads busy`;
  const fix = `keep it at or below ${mostInstructions}, as by smaller counts in {…}`;
  return size === undefined ? undefined : { code: codes.PW619, cause, fix };
}

export function boundViolation({ trail, holders, after }: Difference): Violation | undefined {
  if (after === undefined) return undefined;
  if (typeof after === "string" && nameOfField(trail.at(-1)) === "RegexMatcher.regex") return regexViolation(after);
  for (const [depth, field] of trail.entries()) {
    const isList = field.fieldKind === "list";
    const name = nameOfField(field);
    const bound = (isList || depth === trail.length - 1) && bounds.find(({ fields }) => fields.test(name));
    if (!bound) continue;
    const { least = -Infinity, most = Infinity, unit = "", zeroIsEndless, harm } = bound;
    const amount = isList ? listAt(holders[depth]?.after, field.name).length : amountOf(after, field);
    if (amount === undefined || (amount >= least && amount <= most && !(zeroIsEndless && amount === 0))) continue;
    const fix = `keep it ${amount < least ? `at ${least}${unit} or more` : `${zeroIsEndless ? "between 1 and" : "at or below"} ${most}${unit}`}`;
    return { code: codes.PW619, cause: `${name} of ${amount}${unit} can ${harm}`, fix };
  }
  return undefined;
}

export const boundsRule: Rule = {
  codes,
  enabledBy: "restricted",
  judgesValueAlone: true,
  edit: ({ differences }) => violationsAmong(differences, boundViolation),
};
