import { stringAt } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import { namesOf } from "./backends.js";
import type { Answered, Expectation, HeaderValues, Observation, Probe } from "./probe.js";

function headerMismatches(
  where: string,
  found: HeaderValues,
  wanted: HeaderValues = {},
  absent: readonly string[] = [],
): string[] {
  const expected = [...Object.entries(wanted), ...absent.map((name) => [name, undefined] as const)];
  return expected.flatMap(([name, value]) => {
    const actual = stringAt(found, name);
    if (actual === value) return [];
    const want = value === undefined ? `no header ${name}` : `header ${name}: ${quoted(value)}`;
    return `expected ${want}${where}, but ${actual === undefined ? "it is missing" : `it is ${quoted(actual)}`}`;
  });
}

function backendMismatches({ arrival }: Answered, expect: Expectation): string[] {
  const { backend, path, backendHeaders, withoutBackendHeaders } = expect;
  if (backend === "none") return arrival ? [`expected no backend, but it reached ${arrival.backend}`] : [];
  if ((backend ?? path ?? backendHeaders ?? withoutBackendHeaders) === undefined) return [];
  if (!arrival) return [`expected it to reach ${backend ?? "a backend"}, but it reached none`];
  return [
    ...(backend === undefined || namesOf(arrival).includes(backend)
      ? []
      : [`expected it to reach ${backend}, but it reached ${arrival.backend}`]),
    ...(path === undefined || path === arrival.path
      ? []
      : [`expected the backend to see ${quoted(path)}, but it saw ${quoted(arrival.path ?? "")}`]),
    ...headerMismatches(" at the backend", arrival.headers, backendHeaders, withoutBackendHeaders),
  ];
}

function mismatches(seen: Observation, expect: Expectation): string[] {
  if (seen.kind !== "answered")
    return expect.closed ? [] : [`expected an answer, but the connection was closed (${seen.reason})`];
  const { status, body } = expect;
  const got = `${seen.status}${seen.body && !seen.arrival ? ` ${quoted(seen.body)}` : ""}`;
  if (expect.closed) return [`expected the connection to be closed, but got ${got}`];
  return [
    ...(status === undefined || status === seen.status ? [] : [`expected status ${status}, but got ${got}`]),
    ...headerMismatches("", seen.headers, expect.headers, expect.withoutHeaders),
    ...(body === undefined || seen.body.includes(body)
      ? []
      : [`expected a body with ${quoted(body)}, but got ${quoted(seen.body)}`]),
    ...backendMismatches(seen, expect),
  ];
}

/** Where what became of a request's repeats is not what it expects. */
export function failuresOf({ expect, repeat }: Probe, seen: readonly Observation[]): string[] {
  for (const each of seen) if (each.kind === "unknown") return [`cannot be answered: ${each.reason}`];
  const all = seen.map((each) => mismatches(each, expect));
  const met = all.filter((found) => found.length === 0).length;
  const first = all.findIndex((found) => found.length > 0);
  if (met >= (expect.atLeast ?? repeat)) return [];
  const tally = repeat > 1 ? ` (at repeat ${first + 1}; ${met} of ${repeat} were as expected)` : "";
  return (all[first] ?? []).map((text) => text + tally);
}
