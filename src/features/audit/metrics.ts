import type { Tally } from "./auditor.js";

/** The server's registry of metrics that are read when they are scraped. */
export interface Readings {
  gauge(name: string, help: string, read: () => number | boolean | undefined): void;
  counter(name: string, help: string, read: () => number): void;
  byGateway(name: string, help: string, read: () => Iterable<readonly [string, number | undefined]>): void;
}

export interface Progress {
  leading: boolean;
  passes: number;
  errors: number;
  /** Milliseconds since the epoch. */
  passedAt?: number;
  /** Empty on a replica that does not lead. */
  tallies: ReadonlyMap<string, Tally>;
}

const byGateway: readonly (readonly [name: string, member: keyof Tally, help: string])[] = [
  ["audit_failing_policies", "failing", "Stored policies that would be denied, or that a proxy rejects."],
  [
    "audit_failing_objects",
    "failingObjects",
    "Other objects for which Envoy refuses config, or Envoy Gateway publishes none.",
  ],
  ["audit_unresolved_policies", "unresolved", "Stored policies that wait for their target."],
  ["audit_break_glass_policies", "breakGlass", "Stored policies with the break-glass annotation."],
  ["audit_unmet_requirements", "unmet", "Findings that the config lacks what a guardrail requires."],
  ["proxy_rejections", "rejections", "Resources that Envoy now refuses, summed over pods."],
  ["unreadable_proxies", "unreadable", "Proxies that could not be read, or 1 if they could not be listed."],
  ["stale_draining_listeners", "staleDrains", "Draining listeners that lack what a patch sets, summed over pods."],
  ["last_good_timestamp_seconds", "lastGood", "When the last known good state was recorded."],
];

export function registerMetrics(readings: Readings, progress: Readonly<Progress>): void {
  readings.gauge("audit_leader", "Whether this replica runs the audit.", () => progress.leading);
  readings.gauge(
    "audit_last_pass_timestamp_seconds",
    "When the last pass ended.",
    () => (progress.passedAt ?? 0) / 1000,
  );
  readings.counter("audit_passes_total", "Passes over all gateways.", () => progress.passes);
  readings.counter("audit_errors_total", "Steps of a pass that failed.", () => progress.errors);
  for (const [name, member, help] of byGateway)
    readings.byGateway(name, help, () => [...progress.tallies].map(([gateway, tally]) => [gateway, tally[member]]));
}
